"""Times calls on a small and a large input, and prints the two side by side."""

import os
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil


def _of_children() -> float:
    total = sum(os.times()[2:4])
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += sum(child.cpu_times()[:4])
    return total


class Figures:
    """Processor time is that of this process and all below it, so other work counts for little."""

    def __init__(self) -> None:
        self.processor_ms: dict[str, list[float]] = defaultdict(list)
        self.wall_ms: dict[str, list[float]] = defaultdict(list)

    @contextmanager
    def timed(self, name: str) -> Iterator[None]:
        children, own, began = _of_children(), time.process_time(), time.perf_counter()
        yield
        wall, own = time.perf_counter() - began, time.process_time() - own
        self.wall_ms[name].append(1000 * wall)
        self.processor_ms[name].append(1000 * (own + _of_children() - children))


def print_beside(small: Figures, large: Figures) -> None:
    """The worst first."""
    print(f"{'Milliseconds, first / again':62}{'processor time':>32}{'wall time':>32}")
    print(" " * 62 + f"{'small':>16}{'large':>16}" * 2)
    columns = small.processor_ms, large.processor_ms, small.wall_ms, large.wall_ms
    for name in sorted(large.processor_ms, key=lambda name: -max(large.processor_ms[name])):
        cells = (" / ".join(f"{ms:,.0f}" for ms in column[name]) for column in columns)
        print(f"{name:62}" + "".join(f"{cell:>16}" for cell in cells))
