"""What size of picture a model can take, and how it points at one."""

import math
from dataclasses import dataclass
from typing import Literal

PATCH = 28


def image_tokens(width: int, height: int) -> int:
    return math.ceil(width / PATCH) * math.ceil(height / PATCH)


@dataclass(frozen=True)
class Vision:
    max_edge: int = 2000
    """Providers refuse longer sides once a request holds many images."""
    max_tokens: int = 4784
    coordinates: Literal["pixels", "thousandths"] = "pixels"

    def fit(self, width: int, height: int) -> tuple[int, int]:
        """The largest size of this shape that is within the limits, never enlarged."""
        longest = max(width, height)
        for edge in range(min(longest, self.max_edge), 0, -1):
            size = max(1, round(width * edge / longest)), max(1, round(height * edge / longest))
            if image_tokens(*size) <= self.max_tokens:
                return size
        return 1, 1
