"""What only the user may allow, asked through their client's own forms."""

from typing import Annotated, Any

from mcp.server.elicitation import ElicitationResult
from mcp.server.mcpserver import Context, Elicit, Resolve
from mcp.server.mcpserver.exceptions import ToolError as McpError
from pydantic import BaseModel, Field

from longdesk.agent import api
from longdesk.agent.daemon.client import wake_daemon
from longdesk.agent.delivery.applications import ApplyResult
from longdesk.agent.delivery.preview import preview
from longdesk.agent.journal.inbox import ANSWERS
from longdesk.agent.ledger import Ledger
from longdesk.agent.loop.control import is_yes
from longdesk.agent.mcp_server.errors import explained, opened
from longdesk.agent.runs import Run
from longdesk.core.errors import UsageError

MOST_CHANGES = 30
ANSWER_ELSEWHERE = (
    "Show your user the question. They can answer on the dashboard (`longdesk serve`), or with "
    "`longdesk resume {id} --message yes`. Never run that for them. Then call follow_task."
)


class Request(BaseModel):
    """A run's request for approval."""

    number: int
    """Among all its questions, since two steps can be asked for in the same words."""
    question: str


class Consent(BaseModel):
    allow: bool = Field(title="Allow this")


def _waiting_request(run: str) -> Request:
    with opened(run) as found:
        return _request_of(found)


WaitingRequest = Annotated[Request, Resolve(_waiting_request)]


def _ask_the_user(run: str, request: WaitingRequest, context: Context[Any, Any]) -> Elicit[Consent]:
    """The client shows this to its user, and its model has no say in the answer."""
    _check_can_ask(context, ANSWER_ELSEWHERE.format(id=run))
    return Elicit(f"longdesk, question {request.number}: {request.question}", Consent)


def _check_can_ask(context: Context[Any, Any], instead: str) -> None:
    abilities = context.client_capabilities
    if abilities is None or abilities.elicitation is None:
        raise McpError(f"This client cannot ask its user. {instead}")


class Offer(BaseModel):
    """The changes that the user is asked about."""

    text: str
    digest: str

    @classmethod
    def of(cls, result: ApplyResult) -> "Offer":
        return cls(text="\n".join(preview(result, MOST_CHANGES)), digest=result.digest()[:12])

    def covers(self, result: ApplyResult) -> bool:
        return Offer.of(result) == self


class Permission(BaseModel):
    allow: bool = Field(title="Change these files")


def _offer(run: str, undo: bool) -> Offer:
    with explained():
        result = api.apply_task(run, undo=undo)
    if result.status != "unconfirmed":
        settle = f" Only your user can settle that, with `longdesk apply {run}`."
        lead = "Nothing was changed." + settle * bool(result.conflicts)
        raise McpError("\n".join([lead, *preview(result, MOST_CHANGES)]))
    return Offer.of(result)


WaitingOffer = Annotated[Offer, Resolve(_offer)]


def _ask_to_apply(run: str, offer: WaitingOffer, context: Context[Any, Any]) -> Elicit[Permission]:
    _check_can_ask(context, f"They can run `longdesk apply {run}`. Never run that for them.")
    return Elicit(
        f"longdesk would change your own files ({offer.digest}):\n{offer.text}", Permission
    )


StepAnswer = Annotated[ElicitationResult[Consent], Resolve(_ask_the_user)]
ApplyAnswer = Annotated[ElicitationResult[Permission], Resolve(_ask_to_apply)]


def send_unless_it_approves(run: Run, text: str, question: int | None) -> None:
    def check() -> None:
        asked = Ledger.replay(run.journal).agenda.question
        answers_the_manager = (
            asked and not asked.approval and not run.journal.inbox.unread(*ANSWERS)
        )
        if is_yes(text) and not answers_the_manager:
            raise UsageError(
                f"Nothing was sent: {text!r} would approve a step, which only your user can do. "
                "If a step waits, call request_approval."
            )

    api.send(run, "message", text, hand_over=wake_daemon, question=question, check=check)


def send_answer(run: Run, request: Request, consent: Consent) -> None:
    def check() -> None:
        if _request_of(run) != request:
            raise UsageError("Nothing was sent: another step waits by now. Call follow_task.")

    if consent.allow:
        api.send(run, "approve", hand_over=wake_daemon, check=check)
    else:
        api.send(run, "message", "no", hand_over=wake_daemon, check=check)


def _request_of(run: Run) -> Request:
    question = Ledger.replay(run.journal).agenda.question
    if not (question and question.approval) or run.journal.inbox.unread(*ANSWERS):
        raise UsageError(f"No step of run {run.id} waits for approval.")
    asked = list(run.journal.entries(kinds=["asked"]))
    return Request(number=len(asked), question=question.question)
