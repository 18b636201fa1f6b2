"""What each round did and each audit found."""

from pydantic import BaseModel, Field

from longdesk.agent.events import Ending
from longdesk.core.audit import Verdict
from longdesk.core.contract import Contract, Report


class Round(BaseModel):
    number: int
    contract: Contract
    follows: int
    """The round whose state it started from: the one before, unless the run went back."""
    ending: Ending | None = None
    detail: str = ""
    report: Report | None = None
    """The executor's claim. Never shown to the manager."""
    episode: int = 0
    undone: tuple[str, ...] = ()
    """Protected paths that it damaged."""
    networked: bool = False
    """What it did may have left the machine, where no rollback reaches."""
    audited: bool = False


class Audit(BaseModel):
    round: int
    closing: bool
    verdict: Verdict | None
    failure: str = ""
    proved: list[str] = Field(default_factory=list)
    progress: bool = False
    objections: list[str] = Field(default_factory=list)
    """Why a closing audit does not finish the run."""
    files: dict[str, str] = Field(default_factory=dict)
    """For a closing audit that passed: by path, the digest of each file as it saw it."""

    @property
    def passed(self) -> bool:
        verdict = self.verdict
        good = verdict and (verdict.completion, verdict.integrity) == ("complete", "clean")
        return bool(good) and not self.objections


class Failure(BaseModel):
    round: int
    tried: str
    cause: str
