"""Works on a run in the foreground, with the user at the terminal."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import NoReturn

import typer

from longdesk.agent import notices
from longdesk.agent.cli.progress import Progress
from longdesk.agent.cli.results import print_result
from longdesk.agent.journal import Entry, events
from longdesk.agent.ledger import Ledger
from longdesk.agent.loop.control import Operator
from longdesk.agent.runner import Companion, run_to_end
from longdesk.agent.runs import Run
from longdesk.agent.runs.run import Outdated
from longdesk.agent.views.summary import TAKE_OVER
from longdesk.core.processes import STOP_SIGNALS
from longdesk.core.text import printable
from longdesk.vm.computer import Computer
from longdesk.vm.machines import parse_machine

END_OF_INPUT = "Ctrl-Z and Enter" if sys.platform == "win32" else "Ctrl-D"


class Terminal:
    def __init__(self, run: Run, *, yes: bool, wait: bool = False) -> None:
        self._run, self._yes = run, yes
        self._progress = Progress(Ledger.replay(run.journal))
        self._attended = sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()
        ask = self._ask if self._attended else None
        self._operator = Operator(self._progress.say, self._confirm, self._ask_password, ask, wait)
        if wait:
            notices.leave_at_once()
        self._choices: tuple[str, ...] = ()
        self._question, self._page = 0, ""
        self._keyboard = threading.Thread(target=self._forward_lines, daemon=True)

    def work(self, *, dashboard: bool, as_json: bool) -> NoReturn:
        run = self._run
        run.journal.listeners.append(self._hear)
        try:
            companions, operator = self._companions(dashboard), self._operator
            summary = run_to_end(run, None, companions, operator=operator, page=lambda: self._page)
        finally:
            self._progress.close()
        print_result(run, summary, as_json=as_json)
        raise typer.Exit(summary.exit_code)

    def _companions(self, dashboard: bool) -> list[Companion]:
        from longdesk.agent.daemon.client import live_view
        from longdesk.agent.live.companion import companion

        @contextmanager
        def own_view(run: Run, computer: Callable[[], Computer]) -> Iterator[None]:
            with live_view(run, lasting=self._attended) as link:
                self._progress.say(f"Watch it live: {link}")
                self._page = link
                if not self._attended:
                    self._offer_screen(self._progress.question)
                yield

        return [companion, *([own_view] if dashboard else [])]

    def _hear(self, entry: Entry) -> None:
        if isinstance(entry.event, events.RunStarted):
            self._progress.say(f"Run {self._run.id}", "bold")
            for number in STOP_SIGNALS:
                if signal.getsignal(number) != signal.SIG_IGN or number == signal.SIGINT:
                    signal.signal(number, self._on_signal)
        self._progress.hear(entry.event)
        if isinstance(entry.event, events.Asked) and not self._attended:
            self._offer_screen(entry.event)

    def _offer_screen(self, asked: events.Asked | None) -> None:
        if asked and asked.take_over and (self._attended or self._operator.wait):
            where = self._page + TAKE_OVER if self._page else "open it from `longdesk serve`."
            self._progress.say(f"To take over its screen: {where}", "bold")

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        self._operator.stop.set()
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # A second Ctrl-C does not wait.

    def _confirm(self, question: str) -> bool:
        if self._yes and parse_machine(self._run.options.machine).accepts_yes_flag:
            return True
        return self._attended and typer.confirm(printable(question), err=True)

    def _ask_password(self, prompt: str) -> str | None:
        if not self._attended:
            return None
        return str(typer.prompt(printable(prompt).rstrip(": "), hide_input=True, err=True))

    def _ask(self, question: events.Asked) -> None:
        """Returns only when input has ended. Each line that is typed is sent as a message."""
        self._choices, self._question = question.choices, self._run.question()
        listed = "".join(f"\n  {n}. {choice}" for n, choice in enumerate(question.choices, 1))
        self._progress.say(f"\n{question.question}{listed}", "bold")
        self._offer_screen(question)
        self._progress.say(f"Type your answer, or {END_OF_INPUT} to answer later.", "dim")
        with suppress(RuntimeError):
            self._keyboard.start()
        self._keyboard.join()

    def _forward_lines(self) -> None:
        # Not through sys.stdin, whose lock a waiting thread would hold as the process exits.
        keyboard = open(0, "rb", buffering=0, closefd=False)  # noqa: SIM115
        while line := keyboard.read(65536):
            text = line.decode(sys.stdin.encoding, "replace").strip()
            numbered = {str(n): choice for n, choice in enumerate(self._choices, 1)}
            if text:
                answer = text if text in self._choices else numbered.get(text, text)
                question, self._question, self._choices = self._question, 0, ()
                try:
                    self._run.send("message", answer, question=question)
                except Outdated as refusal:
                    self._progress.say(str(refusal))
