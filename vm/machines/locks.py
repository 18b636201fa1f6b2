"""Waiting for what another process holds, such as an image that it is building."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress

from filelock import BaseFileLock, Timeout


def acquired(lock: BaseFileLock, meanwhile: Callable[[], None]) -> AbstractContextManager[object]:
    """`meanwhile` is polled, and gives up by raising."""
    while True:
        with suppress(Timeout):
            return lock.acquire(timeout=0.2)
        meanwhile()
