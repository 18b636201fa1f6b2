"""A routine with one run's inputs, values and date filled in. A resume needs no file."""

import json
from typing import Any, Literal

from pydantic import Field

from longdesk.agent.journal.decision import Requirement
from longdesk.core.bearings import Bearings, Noted
from longdesk.core.query import Query
from longdesk.core.role import ExecutorName

PLAYER = "routine"
"""Stands for the model in an episode that has none."""

USUAL_HOME = "/home/user"
"""The one that a routine is bound to, before its machine is known."""


class BoundStep(Noted):
    executor: ExecutorName
    part: int = 0
    """Steps of one part share a shell, as they did their round."""
    id: str = ""
    """In the routine's outline."""
    goal: str = ""
    """Its part's."""
    tool: str = ""
    """Without one, the step needs judgement and goes to that executor."""
    arguments: dict[str, Any] = Field(default_factory=dict)
    purpose: str = ""
    """What that executor is to do."""
    expect: Bearings = Bearings()
    irreversible: bool = False
    shown: bool = False
    """Its record goes to the auditor."""

    def for_an_executor(self, goal: str) -> "BoundStep":
        """With nothing of how it was done."""
        kept = self.model_dump(include={"executor", "part", "id", "irreversible"})
        return BoundStep(**kept, goal=goal, purpose=goal)

    @property
    def in_words(self) -> str:
        """With the control's name for a point or a reference, which mean nothing by now."""
        if not self.tool:
            return f"For an executor: {self.purpose}"
        given = {name: it for name, it in self.arguments.items() if "coordinate" not in name}
        text = json.dumps(given, ensure_ascii=False) if given else ""
        aims = [aim for aim in self.expect.aims if aim.name and aim.name not in text]
        names = ", ".join(f"{aim.role} {aim.name!r}" for aim in aims)
        return " ".join(filter(None, [self.tool, text, names and f"on {names}"]))


class BoundRoutine(Noted):
    name: str
    version: int = 1
    source: str = ""
    """The file's text, from which a repair makes the next version."""
    task: str
    requirements: tuple[Requirement, ...]
    steps: tuple[BoundStep, ...]
    boundaries: tuple[str, ...] = ()
    evidence_paths: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    queries: tuple[Query, ...] = ()
    makes: tuple[str, ...] = ()
    """Files that its steps expect not to be there yet, and would otherwise add to."""
    values: dict[str, str] = Field(default_factory=dict)
    """What stood for each of the file's placeholders."""
    outline: str = ""
    """Its task and steps with their placeholders, as its review is shown them."""
    to_review: tuple[str, ...] = ()
    """The ids in that of all that a model wrote after it had seen data."""
    surprise: str = ""
    """How the inputs differ from those that the steps were made for. Then none is replayed."""
    occasion: str = ""
    """If it sends without `for_each`: what, beside its inputs, tells one sending from the next."""
    resend: Literal["all"] | tuple[int, ...] = ()
    """Rows to send although they were sent before, by their numbers in the file."""

    @property
    def irreversible(self) -> bool:
        return any(step.irreversible for step in self.steps)
