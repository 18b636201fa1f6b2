"""One line of the ledger, and how it came to stand as it does."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from longdesk.core.audit import Fingerprint

Status = Literal["pending", "completed", "blocked", "untrusted"]


class Proof(BaseModel):
    model_config = ConfigDict(frozen=True)

    observations: tuple[str, ...] = ()
    fingerprints: tuple[Fingerprint, ...] = ()
    fleeting: bool = False
    """It rests partly on a screen or a command, so the next execution ends it."""


class Standing(BaseModel):
    model_config = ConfigDict(frozen=True)

    round: int = 0
    status: Status = "pending"
    proof: Proof = Proof()
    """For a record that is not completed: what was last seen of it."""
    note: str = ""


class Rewording(BaseModel):
    earlier: str
    reason: str


class Record(BaseModel):
    id: str
    kind: Literal["requirement", "artifact", "fact", "violation"]
    text: str
    path: str = ""
    """Of an artifact."""
    event: bool = False
    withdrawn: str = ""
    """The manager's reason."""
    rewordings: list[Rewording] = Field(default_factory=list)
    history: list[Standing] = Field(default_factory=lambda: [Standing()])
    """Since it got its present words. The last entry is how it stands now."""

    @property
    def status(self) -> Status:
        return self.history[-1].status

    @property
    def proof(self) -> Proof:
        return self.history[-1].proof

    @property
    def note(self) -> str:
        return self.history[-1].note

    @property
    def happened(self) -> bool:
        """A proved event stays proved, whatever becomes of its traces."""
        return self.event and self.status == "completed"

    @property
    def can_expire(self) -> bool:
        return self.status == "completed" and not self.event and self.kind != "violation"

    @property
    def ever_proved(self) -> bool:
        return any(standing.status == "completed" for standing in self.history)

    def set(self, round: int, status: Status, note: str = "", proof: Proof | None = None) -> None:
        proof = self.proof if proof is None else proof
        self.history.append(Standing(round=round, status=status, proof=proof, note=note))

    def as_of(self, round: int) -> Standing | None:
        return next((then for then in reversed(self.history) if then.round <= round), None)
