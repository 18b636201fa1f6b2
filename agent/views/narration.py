"""A run as lines for a terminal, one for each thing that happens."""

from longdesk.agent.journal import events
from longdesk.agent.journal.routine import PLAYER
from longdesk.agent.ledger import Ledger
from longdesk.agent.views.report import cost_text, refusal
from longdesk.core.role import TITLES
from longdesk.core.text import as_text, one_line

CLOSING_TOOLS = ("decide", "report", "verdict")
Line = tuple[str, str]


class Narrator:
    """Turns events into lines, each with a style."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.role, self.action = "starting", ""

    def hear(self, event: events.Event) -> list[Line]:
        self.ledger.apply(event)
        match event:
            case events.EpisodeStarted():
                self.role, self.action = TITLES[event.role], "thinking"
                if event.model == PLAYER:
                    self.role, self.action = PLAYER, "replaying"
            case events.ToolCalled() if event.tool not in CLOSING_TOOLS:
                self.action = _action(event)
                return [(f"    {self.role}: {self.action}", "action")]
            case events.RowProgress():
                self.action = one_line(str(event), 110)
                # A replay holds rows back before its own episode has begun.
                role = self.role if self.role == TITLES["gui"] else PLAYER
                return [(f"    {role}: {self.action}", "action")] * (event.state != "begun")
            case events.Decided():
                return self._decided(event)
            case events.ExecutionStarted(round=number, contract=contract):
                return [(f"Round {number} ({contract.executor}): {contract.goal}", "bold")]
            case events.ExecutionEnded(report=report):
                said = f"claim: {report.summary}" if report else f"unfinished: {event.detail}"
                return [(f"  {said}", "dim" if report else "yellow")]
            case events.EvidenceRenewed():
                text = f"  {', '.join(event.queries)}: files changed, and the answers are the same"
                return [(text, "dim")]
            case events.Audited():
                return self._audited()
            case events.CheckRan(passed=passed):
                text = f"  check {'passed' if passed else 'failed'}: {event.command}"
                return [(text, "green" if passed else "red")]
        return [(f"  {text}", "yellow") for text in _warnings(event)]

    @property
    def tally(self) -> str:
        required = self.ledger.records.requirements
        met = sum(record.status == "completed" for record in required)
        return f"{met}/{len(required)} met, {cost_text(self.ledger.spending.total.cost_usd)}"

    def _decided(self, event: events.Decided) -> list[Line]:
        lines = []
        for proposed in event.decision.requirements:
            reworded = self.ledger.records[proposed.id].rewordings and proposed.reason
            why = f" (reworded: {proposed.reason})" if reworded else ""
            lines.append((f"  {proposed.id}: {proposed.text}{why}", "yellow" if why else "cyan"))
        withdrawn = event.decision.withdraw
        return lines + [(f"  {each.id} withdrawn: {each.reason}", "yellow") for each in withdrawn]

    def _audited(self) -> list[Line]:
        audit = self.ledger.audits[-1]
        name, verdict = "closing audit" if audit.closing else "audit", audit.verdict
        if verdict is None:
            return [(f"  {name} gave no verdict: {audit.failure}", "red")]
        grade: str = verdict.completion if verdict.integrity == "clean" else verdict.integrity
        if grade == "complete" and not audit.passed:
            grade = "not accepted"
        text = f"  {name} {grade} ({self.tally}): {verdict.summary}"
        return [(text, "green" if audit.passed else "red")]


def indented_line(text: str, width: int = 400) -> str:
    return text[: len(text) - len(text.lstrip(" "))] + one_line(text, width)


def _warnings(event: events.Event) -> list[str]:
    match event:
        case events.Notice():
            return [event.text]
        case events.RoutineGiven() if event.routine.surprise:
            return [f"the routine is not replayed: {event.routine.surprise}"]
        case events.Undecided():
            return [event.why]
        case events.EvidenceExpired():
            return [f"{id} must be proved again: {why}" for id, why in event.causes.items()]
        case events.DamageUndone():
            return [f"protected, and {event.failed or 'put back'}: {', '.join(event.paths)}"]
        case events.AuditDisturbed():
            return [f"changed under the audit: {', '.join(event.versions) or 'a protected path'}"]
        case events.RolledBack():
            return [f"went back to the state after round {event.to_round}"]
        case events.UserSaid():
            return [f"you said: {event.text}"]
        case events.HostsRefused():
            return [f"refused {refusal(each)}" for each in event.refusals]
        case events.HostsAllowed():
            return [f"you allowed {event}"]
        case events.BatchHeld():
            return [f"not sent, as you had not seen them: rows of {event.batch.table}"]
        case events.Paused():
            return ["paused" if event.paused else "going on"]
        case events.PersonTookOver():
            return ["a person used the machine"]
    return []


def _action(call: events.ToolCalled) -> str:
    values = call.arguments.values() if isinstance(call.arguments, dict) else [call.arguments]
    return one_line(f"{call.tool} {' '.join(map(as_text, values))}", 110)
