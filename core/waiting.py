"""Waiting for something that can only be polled."""

import time
from collections.abc import Callable


def wait_until(condition: Callable[[], object], limit_s: float, every_s: float) -> bool:
    """False if it still does not hold at the limit."""
    deadline = time.monotonic() + limit_s
    while not condition():
        if time.monotonic() >= deadline:
            return False
        time.sleep(every_s)
    return True
