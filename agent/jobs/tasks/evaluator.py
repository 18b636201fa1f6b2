"""How a task is set up and scored. An evaluator stays on the host, out of every role's reach."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, Field

from longdesk.agent.jobs.tasks.task import Task
from longdesk.core.errors import LongdeskError
from longdesk.vm.computer import Computer


class EvaluatorError(LongdeskError):
    """The task could not be set up or scored, which is not the same as scoring 0."""


class Part(BaseModel):
    name: str
    score: float = Field(allow_inf_nan=False)
    weight: float = Field(default=1.0, allow_inf_nan=False)
    note: str = ""
    """Why it fell short."""


class Score(BaseModel):
    value: float = Field(ge=0, le=1)
    parts: list[Part] = Field(default_factory=list)


@dataclass(frozen=True)
class TaskInputs:
    task: Task
    cache: Path
    """The task's own folder in upstream's cache layout, downloads included. Only to be read."""
    scratch: Path
    """An empty private folder that lasts from set-up to scoring."""
    password: str = "password"
    """Stands for `{CLIENT_PASSWORD}`."""


class Evaluator(ABC):
    """Each call is given the computer, because a rollback during the run replaces it."""

    version: str
    """Who scores, as recorded with every result."""
    instruction: str | None = None
    """Known after set-up, for a task that computes its own."""

    @abstractmethod
    def set_up(self, computer: Computer) -> None:
        """Raise `EvaluatorError` if the task's starting state cannot be made."""

    @abstractmethod
    def score(self, computer: Computer, *, gave_up: bool) -> Score:
        """`gave_up` is OSWorld's `FAIL`: the run said that the task is infeasible."""

    def close(self) -> None:  # noqa: B027
        """Release what was held between set-up and scoring."""
