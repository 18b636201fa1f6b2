"""Everything that can be written in a journal. Stored runs hold these, so change them with care."""

from typing import Any, Literal

from pydantic import Field

from longdesk.agent.journal.decision import BlockedReason, Decision
from longdesk.agent.journal.episodes import ARGUMENTS as ARGUMENTS
from longdesk.agent.journal.episodes import Ending as Ending
from longdesk.agent.journal.episodes import EpisodeFinished as EpisodeFinished
from longdesk.agent.journal.episodes import EpisodeStarted as EpisodeStarted
from longdesk.agent.journal.episodes import ModelReplied as ModelReplied
from longdesk.agent.journal.episodes import ToolCalled as ToolCalled
from longdesk.agent.journal.episodes import ToolOutput as ToolOutput
from longdesk.agent.journal.episodes import ToolReturned as ToolReturned
from longdesk.agent.journal.event import Event as Event
from longdesk.agent.journal.event import Frozen as Frozen
from longdesk.agent.journal.questions import Approved as Approved
from longdesk.agent.journal.questions import Asked as Asked
from longdesk.agent.journal.questions import Batch as Batch
from longdesk.agent.journal.questions import BatchHeld as BatchHeld
from longdesk.agent.journal.questions import HostsAllowed as HostsAllowed
from longdesk.agent.journal.questions import HostsRefused as HostsRefused
from longdesk.agent.journal.questions import RefusedHost as RefusedHost
from longdesk.agent.journal.routine import BoundRoutine
from longdesk.core.audit import Computation, Fingerprint, Observation, Verdict
from longdesk.core.contract import Contract, Report

FinalStatus = Literal["done", "failed", "blocked", "waiting", "exhausted", "stopped"]
EndReason = BlockedReason | Literal["conflict"]
Originals = Literal["current", "to_apply", "applied"]
"""Whether the run has changed its copies of the inputs, and whether the originals have followed."""


class RunCreated(Event):
    kind: Literal["run_created"] = "run_created"
    task: str


class Configured(Event):
    """The options in force from here on."""

    kind: Literal["configured"] = "configured"
    options: dict[str, Any]


class Queued(Event):
    """The run is the daemon's to carry on."""

    kind: Literal["queued"] = "queued"


class RunStarted(Event):
    """A process took the run, for the first time or again."""

    kind: Literal["run_started"] = "run_started"


class MachineStarted(Event):
    kind: Literal["machine_started"] = "machine_started"
    description: str
    home: str
    screen: bool
    checkpoints: bool
    shell: bool = True
    """Without one, neither files nor processes can be reached."""
    can_allow: bool = False
    """Hosts can be opened to it one by one."""
    windows: tuple[str, ...] = ()
    """The titles of those that were already open."""
    unsaved: tuple[str, ...] = ()
    """What became of each piece of work that was unsaved when the machine last stopped."""
    clock: float = 0.0
    """The guest's own time."""
    disk: Literal["", "own", "lent"] = ""
    new_disk: bool = False
    """The disk that the run had is gone, as a job's is."""
    lost_checkpoints: tuple[int, ...] = ()
    changed_meanwhile: tuple[str, ...] = ()
    """Some of the run's files that something else changed while it was not running."""


class InputsAdded(Event):
    kind: Literal["inputs_added"] = "inputs_added"
    archive: str
    """A tar file in the blob store."""
    manifest: str = ""
    """A blob that says where the originals are, and what they held."""
    outside_links: dict[str, str] = Field(default_factory=dict)
    """By their names in the archive, the links that lead to no input, and where they do lead."""
    over: dict[str, str] = Field(default_factory=dict)
    """For the user's edits: by its name in the archive, the guest's file that each replaces."""


class InputsDelivered(Event):
    kind: Literal["inputs_delivered"] = "inputs_delivered"
    archive: str
    listing: str
    placed: dict[str, str] = Field(default_factory=dict)
    """By its name in the archive, where each input is on the guest."""


class Protected(Event):
    """The state in which protected paths must stay."""

    kind: Literal["protected"] = "protected"
    root: str
    manifest: str
    """A blob that lists every entry under the root."""


class UserSaid(Event):
    kind: Literal["user_said"] = "user_said"
    text: str


class Paused(Event):
    kind: Literal["paused"] = "paused"
    paused: bool


class PersonTookOver(Event):
    kind: Literal["person_took_over"] = "person_took_over"


class Decided(Event):
    kind: Literal["decided"] = "decided"
    decision: Decision


class Undecided(Event):
    """The manager's episode ended without a decision that the rules allow."""

    kind: Literal["undecided"] = "undecided"
    why: str


class Checkpointed(Event):
    kind: Literal["checkpointed"] = "checkpointed"
    after_round: int
    going_back: bool = False
    """A restore begins now, and must be finished whatever happens."""


class RolledBack(Event):
    kind: Literal["rolled_back"] = "rolled_back"
    to_round: int
    lasting: tuple[str, ...] | None = None
    """The records that going back leaves as they are. With None, those are the proved events."""

    @property
    def cause(self) -> str:
        return f"the run went back to the state after round {self.to_round}"


class ExecutionStarted(Event):
    kind: Literal["execution_started"] = "execution_started"
    round: int
    contract: Contract


class ExecutionEnded(Event):
    kind: Literal["execution_ended"] = "execution_ended"
    ending: Ending
    detail: str = ""
    report: Report | None = None


class Submission(Frozen):
    """A request that a page made, without passwords, cookies or headers, and its answer."""

    time: float
    method: str
    address: str
    fields: tuple[tuple[str, str], ...] = ()
    status: int | None = None
    """Of the last answer, after the redirects."""
    redirects: tuple[tuple[int, str], ...] = ()
    answer: str = ""
    failure: str = ""

    @property
    def identity(self) -> tuple[float, str]:
        return self.time, self.address


class Submitted(Event):
    """One that is told again, now with its answer, takes its own place."""

    kind: Literal["submitted"] = "submitted"
    entries: tuple[Submission, ...] = ()
    dropped: int = 0
    """How many the guest had forgotten before they were fetched."""
    cursor: str
    """How far the guest's record has been read."""


class FileChange(Frozen):
    path: str
    """A folder's ends with a slash."""
    change: Literal["created", "modified", "deleted", "renamed"]
    old_path: str = ""
    size: int = 0
    time: float = 0.0
    edited: bool = False
    """It was renamed, and its content is not what it was."""


class FilesChanged(Event):
    """Measured on the machine, never reported by a model."""

    kind: Literal["files_changed"] = "files_changed"
    changes: tuple[FileChange, ...]
    unsure: tuple[FileChange, ...] = ()
    """On the user's own machine, changes to earlier files that may be another program's."""


class DamageUndone(Event):
    kind: Literal["damage_undone"] = "damage_undone"
    paths: tuple[str, ...]
    failed: str = ""
    """Why the damage could not be undone, if so."""

    @property
    def harm(self) -> str:
        return f"Protected paths were damaged: {', '.join(self.paths[:10])}"

    @property
    def outcome(self) -> str:
        return self.failed or "undone by the harness"


class EvidenceExpired(Event):
    kind: Literal["evidence_expired"] = "evidence_expired"
    causes: dict[str, str]
    """By record id."""


class EvidenceRenewed(Event):
    """Files that queries read have changed, and the queries still give the same answers."""

    kind: Literal["evidence_renewed"] = "evidence_renewed"
    queries: dict[str, tuple[Computation, ...]]
    """By record id, all that it rests on."""


class CheckRan(Event):
    kind: Literal["check_ran"] = "check_ran"
    command: str
    passed: bool
    output: str


class AuditStarted(Event):
    kind: Literal["audit_started"] = "audit_started"
    closing: bool


class Observed(Event):
    kind: Literal["observed"] = "observed"
    observation: Observation


class AuditDisturbed(Event):
    """Something that the audit relied on changed under it, so it counts for nothing."""

    kind: Literal["audit_disturbed"] = "audit_disturbed"
    versions: dict[str, tuple[str, ...]]
    """By path, the digests of what it held before and after."""
    volatile: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """By path, the keys of the entries that were rewritten rather than added."""


class Audited(Event):
    kind: Literal["audited"] = "audited"
    verdict: Verdict | None
    failure: str = ""
    """Why there is no verdict."""
    live: dict[str, Fingerprint] = Field(default_factory=dict)
    """By observation, what is remembered instead of a file that a program keeps rewriting."""
    unsettled: dict[str, str] = Field(default_factory=dict)
    """The results that may still change, and why."""


class RowProgress(Event):
    """A row of `for_each`. One that was begun and never ended may or may not be done."""

    kind: Literal["row_progress"] = "row_progress"
    episode: int
    table: str
    job: str
    """A digest of the table's path."""
    row: int
    """Its number in the file."""
    key: str
    """A digest of its content."""
    position: int
    total: int
    state: Literal["begun", "done", "stopped", "failed", "skipped"]
    """`failed` before anything was sent, or `stopped` by a surprise after that."""
    note: str = ""
    likeness: str = ""
    """Digests by which another run knows it."""
    site: str = ""
    """Where it goes."""

    def __str__(self) -> str:
        place = f"{self.table.rpartition('/')[2]}: {self.position} of {self.total}"
        return f"{place} {self.state}{f': {self.note}' if self.note else ''}"


class RoutineGiven(Event):
    """The run is a replay."""

    kind: Literal["routine_given"] = "routine_given"
    routine: BoundRoutine


class RoutineStep(Event):
    """One that is `surprised` without having `begun` has done nothing."""

    kind: Literal["routine_step"] = "routine_step"
    number: int
    total: int
    state: Literal["begun", "done", "surprised"]
    note: str = ""


class TableRead(Event):
    """In a routine's run, the rows that `for_each` is to go through."""

    kind: Literal["table_read"] = "table_read"
    table: str
    job: str
    digest: str
    """A blob with their cells."""


class Notice(Event):
    """Something that the user should see, such as a retry."""

    kind: Literal["notice"] = "notice"
    text: str


class Undelivered(Frozen):
    path: str
    reason: str


class RunEnded(Event):
    kind: Literal["run_ended"] = "run_ended"
    status: FinalStatus
    reply: str
    reason: EndReason | None = None
    undelivered: tuple[Undelivered, ...] = ()
    originals: Originals = "current"
    verified: bool = False
    """A closing audit passed and its results were delivered, whatever then stood in the way."""
    measured: bool = False
    """The guest's files were scanned at the very end, so later changes are not the run's."""


KINDS = {kind.model_fields["kind"].default: kind for kind in Event.__subclasses__()}
