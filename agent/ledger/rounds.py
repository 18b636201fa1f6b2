"""What each round did and each audit found."""

from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel, Field

from longdesk.agent.events import Ending, FileChange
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


NetChanges = dict[str, Literal["created", "modified", "deleted"] | tuple[str]]
"""By path, how it differs from the start of the run. A tuple holds the name that it had then."""


def fold_changes(net: NetChanges, changes: Iterable[FileChange]) -> None:
    for change in changes:
        earlier = net.get(change.path)
        if change.change == "renamed":
            source = net.pop(change.old_path, None)
            moved = source if source == "created" or isinstance(source, tuple) else None
            net[change.path] = moved or (change.old_path,)
            if net[change.path] == (change.path,):
                net[change.path] = "modified"
        elif change.change == "deleted":
            net.pop(change.path, None)
            if earlier != "created":
                net[earlier[0] if isinstance(earlier, tuple) else change.path] = "deleted"
        elif earlier == "deleted":
            net[change.path] = "modified"
        elif earlier is None:
            net[change.path] = change.change
