"""How a task is set up and scored. An evaluator stays on the host, out of every role's reach."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, Field

from longdesk.agent.jobs.tasks.task import Task
from longdesk.agent.loop.metering import Cost
from longdesk.agent.runs import Run
from longdesk.core.errors import LongdeskError
from longdesk.core.usage import Usage
from longdesk.vm.computer import Computer

ROUNDING = 1e-9  # Weights that add up to 1 rarely do so exactly.


class EvaluatorError(LongdeskError):
    """The task could not be set up or scored, which is not the same as scoring 0."""


class Unfit(EvaluatorError):
    """Found only on its machine: a score would say nothing of the agent. The job is refused."""


class Part(BaseModel):
    name: str
    score: float = Field(allow_inf_nan=False)
    weight: float = Field(default=1.0, allow_inf_nan=False)
    note: str = ""
    """Why it fell short."""


class Score(BaseModel):
    value: float = Field(ge=0, le=1)
    parts: list[Part] = Field(default_factory=list)
    pass_mark: float = 1.0


@dataclass(frozen=True)
class TaskInputs:
    task: Task
    cache: Path
    """The task's own folder in upstream's cache layout, downloads included. Only to be read."""
    scratch: Path
    """An empty private folder that lasts from set-up to scoring."""
    password: str = "password"
    """Stands for `{CLIENT_PASSWORD}`."""
    folder: Path = Path()
    """The job's results, where logs go."""
    runs: Sequence[Run] = ()
    """The job's runs so far, one for each phase. It grows as they start."""
    check_stop: Callable[[], None] = lambda: None
    spent: Callable[[Cost, Usage], None] = lambda cost, usage: None
    """To be told what a judge or a simulated user costs, which counts against the batch's cap."""


class Evaluator(ABC):
    """Each call is given the computer, because a rollback during the run replaces it."""

    version: str
    """Who scores, as recorded with every result."""
    instruction: str | None = None
    """Known after set-up, for a task that computes its own."""
    lasting = False
    """What it scores is outside the machine, so the run is given no checkpoint to go back to."""

    @abstractmethod
    def set_up(self, computer: Computer) -> None:
        """Raise `EvaluatorError` if the task's starting state cannot be made."""

    def answer(self, question: str) -> str | None:
        """A simulated user's reply, asked for on another thread. None leaves it to the task."""
        return None

    def next_phase(self, computer: Computer, *, gave_up: bool) -> str | None:
        """Asked after each run. An instruction starts another on the same machine."""
        return None

    @abstractmethod
    def score(self, computer: Computer, *, gave_up: bool) -> Score:
        """`gave_up` is OSWorld's `FAIL`: the run said that the task is infeasible."""

    def close(self) -> None:  # noqa: B027
        """Release what was held between set-up and scoring."""
