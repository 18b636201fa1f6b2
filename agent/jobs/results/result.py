"""What came of one attempt at one task."""

from typing import Literal

from pydantic import BaseModel, Field

from longdesk.agent.jobs.tasks.evaluator import ROUNDING, Part
from longdesk.core.usage import Usage

Stage = Literal["check", "machine", "set-up", "run", "scoring", "worker"]


class JobResult(BaseModel):
    domain: str
    id: str
    repeat: int = 1
    state: Literal["scored", "error", "unfinished"]
    """An error at the stage `check` is a refusal. An unfinished job was stopped or cut off."""
    score: float | None = None
    partial_scores: list[Part] = Field(default_factory=list)
    pass_mark: float = 1.0
    stage: Stage | None = None
    """Where the error arose."""
    error: str = ""
    evaluator: str = ""
    """Whose code scored it, and its version."""
    machine: str = ""
    run: str = ""
    """The id that `longdesk show` takes."""
    earlier_runs: list[str] = Field(default_factory=list)
    """Of the phases before the last."""
    status: str = ""
    """How the run ended, in its own opinion."""
    reason: str | None = None
    reply: str = ""
    rounds: int = 0
    usage: dict[str, Usage] = Field(default_factory=dict)
    """By role."""
    seconds: float = 0.0
    """Of the run alone, without the machine's start, set-up and scoring."""

    @property
    def name(self) -> str:
        return f"{self.domain}/{self.id}"

    @property
    def passed(self) -> bool:
        return self.score is not None and self.score >= self.pass_mark - ROUNDING

    @property
    def refused(self) -> bool:
        """The task could not run here, which says nothing of the agent."""
        return self.state == "error" and self.stage == "check"

    @property
    def counts(self) -> bool:
        return self.state != "unfinished" and not self.refused

    @property
    def false_done(self) -> bool:
        return self.status == "done" and self.score == 0

    @property
    def total_usage(self) -> Usage:
        return sum(self.usage.values(), Usage())
