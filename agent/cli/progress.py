"""Shows a run as it goes: a line for each thing that happens, and on a terminal a status line."""

import json
import os
import sys
from contextlib import suppress

from rich.console import Console
from rich.text import Text

from longdesk.agent.journal import events
from longdesk.agent.ledger import Ledger
from longdesk.agent.views.report import cost_text
from longdesk.core.text import one_line, printable

ROLE_NAMES = {
    "manager": "manager",
    "gui": "GUI executor",
    "cli": "CLI executor",
    "auditor": "auditor",
}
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
                self.role, self.action = ROLE_NAMES[event.role], "thinking"
            case events.ToolCalled() if event.tool not in CLOSING_TOOLS:
                self.action = _action(event)
                return [(f"    {self.role}: {self.action}", "action")]
            case events.Decided():
                return self._decided(event)
            case events.ExecutionStarted(round=number, contract=contract):
                return [(f"Round {number} ({contract.executor}): {contract.goal}", "bold")]
            case events.ExecutionEnded(report=report):
                said = f"claim: {report.summary}" if report else f"unfinished: {event.detail}"
                return [(f"  {said}", "dim" if report else "yellow")]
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
        case events.Paused():
            return ["paused" if event.paused else "going on"]
        case events.PersonTookOver():
            return ["a person used the machine"]
    return []


def _action(call: events.ToolCalled) -> str:
    values = call.arguments.values() if isinstance(call.arguments, dict) else [call.arguments]
    words = (v if isinstance(v, str) else json.dumps(v, ensure_ascii=False) for v in values)
    return one_line(f"{call.tool} {' '.join(words)}", 110)


class Progress:
    """Writes to standard error, which leaves standard output to the result."""

    def __init__(self, ledger: Ledger) -> None:
        self._narrator = Narrator(ledger)
        self._console = Console(stderr=True, highlight=False)
        self._status = self._console.status("") if sys.stderr.isatty() else None

    def hear(self, event: events.Event) -> None:
        narrator = self._narrator
        for text, style in narrator.hear(event):
            if style != "action":
                self.say(indented_line(text), style)
            elif self._status is None:
                self.say(text)
        if self._status:
            ledger = narrator.ledger
            if ledger.status.ended or ledger.agenda.question or not ledger.machine:
                self._status.stop()
                return
            parts = (f"round {len(ledger.rounds)}", narrator.tally, narrator.role, narrator.action)
            self._status.update(Text(" · ".join(parts), no_wrap=True, overflow="ellipsis"))
            self._status.start()

    def say(self, text: str, style: str = "") -> None:
        try:
            if self._status:
                self._console.print(Text(printable(text), style))
            else:
                print(printable(text), file=sys.stderr, flush=True)
        except OSError:
            # Nobody is reading any more, which is no reason to stop the run.
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)

    def close(self) -> None:
        if self._status:
            with suppress(OSError):
                self._status.stop()
