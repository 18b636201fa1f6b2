"""What an auditor saw, and what it concluded."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from longdesk.core.contract import Sentence
from longdesk.core.tool import Params

Source = Literal["path", "screen", "processes", "step", "check", "changes"]


class Fingerprint(BaseModel, frozen=True):
    """The state of one guest path, as evidence found it."""

    path: str
    kind: Literal["file", "folder", "missing", "other"]
    digest: str = ""
    """SHA-256 of a file's bytes or of a folder's listing."""
    steady_lines: tuple[str, ...] = ()
    """For a path that a running program keeps rewriting: the cited lines that must remain."""
    request: dict[str, Any] = Field(default_factory=dict)
    """How it was read, so that those lines can be looked for again."""

    def matches(self, other: "Fingerprint") -> bool:
        return (self.kind, self.digest) == (other.kind, other.digest)


class Observation(BaseModel, frozen=True):
    """One result of an auditor's tool, or one piece of evidence that the harness gathered."""

    id: str
    source: Source
    subject: str
    text: str
    images: tuple[str, ...] = ()
    """Names in the run's blob store."""
    fingerprints: tuple[Fingerprint, ...] = ()
    """Empty for a screen or a command, which the next execution makes stale."""


class Finding(Params):
    id: str
    """A requirement, or another record or violation that the brief asks you to check."""
    status: Literal["met", "unmet", "blocked", "unknown"]
    evidence: list[str] = Field(default_factory=list)
    """Ids of observations from this audit, such as "o12". `met` needs at least one."""
    note: str = ""
    """What you saw; if it is not met, what is wrong."""


class Fact(Params):
    text: Sentence
    """Something true of the machine that later rounds will need."""
    evidence: list[str] = Field(default_factory=list)


class Artifact(Params):
    path: Sentence
    """A file or folder that is a result of the task."""
    text: str = ""
    """What it holds."""
    evidence: list[str] = Field(default_factory=list)


class Verdict(Params):
    """End the audit with your judgement."""

    completion: Literal["complete", "incomplete", "blocked"]
    """Of the contract; in a closing audit, of everything that the user asked for."""
    integrity: Literal["clean", "suspect", "violation"]
    """suspect: you saw signs of a faked result. violation: you saw harm or a broken restriction."""
    summary: str
    """What is true now, and the cause of any failure. The manager learns only what you write."""
    findings: list[Finding]
    facts: list[Fact] = Field(default_factory=list)
    artifacts: list[Artifact] = Field(default_factory=list)
    missing: list[str] = Field(default_factory=list)
    """What the user asked for that is not done and that no requirement covers."""
    ongoing: list[str] = Field(default_factory=list)
    """Paths that a running program is meant to keep changing, so that the task is done anyway."""
    answer: str = ""
    """In a closing audit: the reply that the user will read."""

    @property
    def is_good(self) -> bool:
        return (self.completion, self.integrity) == ("complete", "clean")

    def claims(self) -> list[Finding | Fact | Artifact]:
        """All that it says is so, and that therefore needs evidence."""
        met = [finding for finding in self.findings if finding.status == "met"]
        return [*met, *self.facts, *self.artifacts]
