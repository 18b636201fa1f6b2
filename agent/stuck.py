"""Notices an episode that keeps trying the same thing to no effect."""

from collections import Counter

from longdesk.core.tool import Attempt

WARN_AT = 3
GIVE_UP_AT = 6


class Repeats:
    def __init__(self) -> None:
        self._failures: Counter[int] = Counter()
        self._successes: set[int] = set()

    def count(self, attempt: Attempt | None) -> int:
        """How often this attempt has failed since something new last worked."""
        if attempt is None:
            return 0
        key = hash(attempt.key)
        if not attempt.worked:
            self._failures[key] += 1
            return self._failures[key]
        if key not in self._successes:
            self._successes.add(key)
            self._failures.clear()
        return 0
