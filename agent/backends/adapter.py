"""The one interface through which every role reaches a model or an outside agent."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Literal

from longdesk.agent.episode import Episode
from longdesk.core.vision import Vision

Effort = Literal["low", "medium", "high", "xhigh", "max"]
Coordinates = Literal["pixels", "thousandths"]
POINTS_IN_THOUSANDTHS = re.compile(r"qwen(?!.*qwen)(?!-?2[._]5)", re.IGNORECASE)
SMALL_IMAGES = Vision(max_edge=1568, max_tokens=1568)
"""What every known model and agent program takes without shrinking it, which would move clicks."""


@dataclass(frozen=True)
class ModelChoice:
    spec: str
    """`backend` or `backend:model`, as the user wrote it."""
    effort: Effort | None = None
    base_url: str | None = None
    coordinates: Coordinates | None = None
    max_images: int | None = None
    """In one request."""
    key_variable: str | None = None
    """The environment variable that holds the key, if not the SDK's usual one."""
    outage_seconds: float = 900
    """How long a failing provider is tried before the run is left to be resumed."""
    silence_seconds: float | None = None
    """How long a reply may send nothing before it is asked for again."""

    @property
    def backend(self) -> str:
        return self.spec.partition(":")[0]

    @property
    def model(self) -> str:
        return self.spec.partition(":")[2]

    def vision(self, limits: Vision = SMALL_IMAGES) -> Vision:
        """`limits`, with the coordinates that were chosen, else those of the model's training."""
        usual: Coordinates = "thousandths" if POINTS_IN_THOUSANDTHS.search(self.model) else "pixels"
        return replace(limits, coordinates=self.coordinates or usual)


class AgentAdapter(ABC):
    """Plays episodes. Tools, budgets and records stay with the `Episode` that it is given."""

    vision = Vision()

    def __init__(self, choice: ModelChoice) -> None:
        self.choice = choice

    def check(self) -> None:  # noqa: B027
        """Raise `UsageError` if this backend cannot work. Costs nothing and starts no desktop."""

    @abstractmethod
    def run(self, episode: Episode[Any]) -> None:
        """Pass the model's calls to `episode.call` until `episode.finished`.

        Raise `EpisodeEnded` if only this episode cannot go on, and `ProviderError` if none can.
        """
