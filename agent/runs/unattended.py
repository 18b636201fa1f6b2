"""Questions in a run that nobody attends."""

import itertools
from collections.abc import Callable

from longdesk.agent.journal.events import Asked

#: Questions that a job's run may ask before it ends as `waiting`.
MAX_QUESTIONS = 10
NO_ANSWER = (
    "I cannot tell you more. Choose for yourself where any choice would do, but guess no fact. "
    "If the work depends on one that you cannot find, say that the task cannot be done."
)


def limited(answer: Callable[[Asked], str]) -> Callable[[Asked], str | None]:
    """None ends the run as `waiting`, so that asking cannot go on for ever."""
    questions = itertools.count()
    return lambda asked: answer(asked) if next(questions) < MAX_QUESTIONS else None
