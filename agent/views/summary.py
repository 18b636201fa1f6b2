"""What a run comes to, as `--json`, the API and the reports give it."""

from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from longdesk.agent.journal import Journal
from longdesk.agent.journal.events import (
    Configured,
    EndReason,
    FinalStatus,
    Originals,
    RefusedHost,
    Undelivered,
)
from longdesk.agent.ledger import Ledger
from longdesk.agent.ledger.records import Record, Rewording, Status
from longdesk.agent.settings import RunOptions
from longdesk.agent.views.routine import RoutineView, routine_of, routine_rows
from longdesk.agent.views.rows import RowView
from longdesk.core.role import RoleName
from longdesk.core.usage import Usage

RunStatus = FinalStatus | Literal["queued", "running", "interrupted"]
TAKE_OVER = "/take-over"
"""Ends the link to a run's page, to have it hand over the screen."""


class Exit(NamedTuple):
    exit_code: int
    meaning: str


EXITS = {
    "done": Exit(0, "A closing audit found everything met, and the results are delivered."),
    "failed": Exit(1, "The model, the machine or the disk failed, or a result was undelivered."),
    "blocked": Exit(3, "It cannot go on, and `reason` says why."),
    "waiting": Exit(4, "It has a question, and there is no terminal to ask at."),
    "exhausted": Exit(5, "One of its budgets is spent."),
    "stopped": Exit(130, "You pressed Ctrl-C or ran `longdesk stop`."),
}


class RecordView(BaseModel):
    id: str
    kind: Literal["requirement", "artifact", "fact", "violation"]
    text: str
    status: Status | Literal["withdrawn"]
    """A violation is `pending` while it stands, and `completed` once undone or accepted."""
    note: str
    """What the auditor saw, what made it untrusted, or why it was withdrawn."""
    evidence: tuple[str, ...]
    path: str
    event: bool
    rewordings: list[Rewording]

    @classmethod
    def of(cls, record: Record) -> "RecordView":
        return cls(
            **record.model_dump(include={"id", "kind", "text", "path", "event", "rewordings"}),
            status="withdrawn" if record.withdrawn else record.status,
            note=record.withdrawn or record.note,
            evidence=record.proof.observations,
        )


class RunSummary(BaseModel):
    """What `--json` prints for a run, and what the Python functions return."""

    id: str
    status: RunStatus
    """A run whose process died is `interrupted`."""
    reason: EndReason | None
    """Why it is blocked. `conflict` means that a file of yours is in the way."""
    task: str
    reply: str
    """The answer, or the question that waits, or why the run ended."""
    choices: tuple[str, ...]
    """Likely answers to the question that waits."""
    approval: bool
    """Only the user may say yes to the question that waits: to `hosts`, or else to a contract."""
    question: int = 0
    """Names the question that nobody has answered yet, for an answer to give."""
    hosts: tuple[str, ...] = ()
    """A yes to the question that waits opens these for the rest of the run."""
    take_over: bool = False
    """The question that waits needs the user at the machine's screen."""
    screen_only: bool = False
    """No file or process could be reached, so the evidence is pictures and there are no outputs."""
    data: Any = None
    """The verified answer, by the run's output schema. It is null unless the run is done."""
    allowed: tuple[str, ...] = ()
    """The hosts that the machine may reach."""
    refused: list[RefusedHost] = []
    """The latest hosts that it tried in vain, but for any whose name holds a secret."""
    paused: bool
    created: float
    rounds: int
    outputs: str
    """The folder that holds the results."""
    undelivered: tuple[Undelivered, ...] = ()
    """The results that could not be put there."""
    originals: Originals = "current"
    """`to_apply` means that `longdesk apply` has changes to carry back."""
    records: list[RecordView]
    usage: dict[RoleName, Usage]
    cost_usd: float | None
    """It is null if a price is unknown."""
    routine: RoutineView | None = None
    rows: list[RowView] = []
    """What became of each row of the tables that a routine went through."""

    @property
    def exit_code(self) -> int:
        return EXITS.get(self.status, EXITS["failed"]).exit_code


def summary_of(
    journal: Journal,
    ledger: Ledger,
    status: RunStatus,
    *,
    created: float,
    outputs: Path,
    question: int,
) -> RunSummary:
    ended, id = ledger.status.ended, journal.folder.name
    asked = ledger.agenda.question if status == "waiting" else None
    verdict = ledger.final_audit.verdict if status == "done" and ledger.final_audit else None
    return RunSummary(
        id=id,
        status=status,
        reason=ended.reason if ended else None,
        task=ledger.task,
        reply=ended.reply if ended else asked.question if asked else "",
        choices=asked.choices if asked else (),
        approval=bool(asked and asked.approval),
        question=question,
        hosts=asked.hosts if asked else (),
        take_over=bool(asked and asked.take_over),
        screen_only=bool(ledger.machine and not ledger.machine.shell),
        data=verdict.data if verdict else None,
        allowed=ledger.allowed,
        refused=ledger.reach.refused,
        paused=ledger.status.paused and status == "running",
        created=created,
        rounds=len(ledger.rounds),
        outputs=str(outputs),
        undelivered=ended.undelivered if ended else (),
        originals=ended.originals if ended else "current",
        records=[RecordView.of(record) for record in list(ledger.records.values())],
        usage=dict(ledger.spending.usage),
        cost_usd=ledger.spending.total.cost_usd,
        routine=routine_of(id, ledger),
        rows=[] if status == "running" else routine_rows(journal, ledger),
    )


def stored_options(journal: Journal) -> RunOptions:
    (last,) = journal.latest("configured")
    assert isinstance(last.event, Configured)
    return RunOptions.model_validate(last.event.options)
