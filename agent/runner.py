"""Owns a run for as long as this process works on it: its lock, its machine and its ending."""

import re
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from pathlib import Path

from longdesk.agent.delivery.names import guest_name
from longdesk.agent.journal import Entry, events
from longdesk.agent.journal.inbox import ANSWERS
from longdesk.agent.ledger import Ledger
from longdesk.agent.loop import Loop
from longdesk.agent.loop.auditing import Auditing
from longdesk.agent.loop.control import POLL_S, Control, Operator
from longdesk.agent.loop.episodes import Adapters, EpisodeRunner, load_adapters
from longdesk.agent.runs import Run, job_machines
from longdesk.agent.settings import RunOptions, state_home
from longdesk.agent.views.summary import TAKE_OVER, RunSummary
from longdesk.agent.workspace.changes import Changes
from longdesk.agent.workspace.placing import add_edits, place_new_inputs
from longdesk.agent.workspace.protection import Protection
from longdesk.agent.workspace.results import LISTED, Results, with_undelivered
from longdesk.agent.workspace.session import Session
from longdesk.agent.workspace.versions import Versions
from longdesk.core.blobs import BlobStore
from longdesk.core.errors import BudgetExhausted, LongdeskError, MachineLost, Stopped, UsageError
from longdesk.core.secrets import sources
from longdesk.vm.computer import Computer
from longdesk.vm.machines import open_machine
from longdesk.vm.machines.machine import Machine, MachineSettings

Companion = Callable[[Run, Callable[[], Computer]], AbstractContextManager[object]]
#: How often a machine that dies is started again with no audit in between.
RESTARTS = 3


def machine_settings(
    options: RunOptions, folder: Path, operator: Operator | None = None
) -> MachineSettings:
    operator = operator or Operator()
    return MachineSettings(
        folder,
        state_home(),
        options.network,
        options.screen_size,
        operator.notify,
        operator.confirm,
        operator.ask_password,
        operator.check_stop,
        operator.stop.set,
        allow=options.allow,
        timezone=options.timezone,
        locale=options.locale,
        root=options.root,
    )


def preflight(options: RunOptions, machine: Machine) -> Adapters:
    """Refuse what cannot work, before a desktop is started or a token is spent."""
    abilities = machine.abilities
    if options.protect and not abilities.checkpoints:
        raise UsageError(f"--protect cannot be honoured on {options.machine}. Use a sandbox or VM.")
    sources.require(options.secrets, options.secret_values())
    return load_adapters(options)


def preflight_run(run: Run) -> None:
    """For a run that another process will carry on, where a refusal would reach nobody."""
    options = run.options
    settings = machine_settings(options, run.folder / "machine")
    preflight(options, open_machine(options.machine, settings))


def run_to_end(
    run: Run,
    machine: Machine | None = None,
    companions: Sequence[Companion] = (),
    *,
    operator: Operator | None = None,
    loop_type: type[Loop] = Loop,
    page: Callable[[], str] = str,
) -> RunSummary:
    """Work on a run until it ends. A machine that is given is left running.

    `page` gives the link at which the run can be watched, if there is one.
    """
    with run.owned():
        ledger = Ledger.replay(run.journal)

        def follow(entry: Entry) -> None:
            ledger.apply(entry.event)
            if isinstance(asked := entry.event, events.Asked):
                link = re.sub(r"\?[^#]*", "", page()) if asked.take_over else ""
                run.tell(asked.model_copy(update={"link": link and link + TAKE_OVER}), ledger)

        run.journal.listeners.insert(0, follow)
        try:
            operator = operator or Operator()
            Runner(run, ledger, machine, operator).work(companions, loop_type)
            while _has_late_word(run, ledger):
                Runner(run, ledger, machine, operator).work(companions, loop_type)
        finally:
            run.journal.listeners.remove(follow)
        return run.summary(ledger)


def _has_late_word(run: Run, ledger: Ledger) -> bool:
    """It came after the loop's last look, when its sender still saw the run at work."""
    ended = ledger.status.ended
    can_go_on = ended is not None and ended.status in ("done", "blocked", "waiting")
    return can_go_on and bool(run.journal.inbox.unread(*ANSWERS))


class Runner:
    def __init__(
        self, run: Run, ledger: Ledger, machine: Machine | None, operator: Operator
    ) -> None:
        self.run, self.ledger, self.journal, self.options = run, ledger, run.journal, run.options
        self.journal.secrets = self.options.secret_values()
        if self.journal.cleaned(self.options.checks) != list(self.options.checks):
            run.configure(self.options)  # Stored with a secret's value, it would never pass.
            self.options = run.options
        self.operator, self.owns_machine = operator, machine is None
        self.control = Control(self.journal, ledger, operator)
        settings = machine_settings(self.options, run.folder / "machine", operator)
        settings = replace(settings, allow=ledger.allowed)
        self.machine = machine or open_machine(self.options.machine, settings)
        journal, abilities = self.journal, self.machine.abilities
        self.results = Results(journal, ledger, run.outputs if abilities.outputs else None)
        self.changes = Changes(journal, ledger, self.results, abilities.confined)
        self.protection = Protection(journal, ledger)
        self._messages_seen = len(ledger.messages)
        self.copies = BlobStore(run.folder / "audited")
        self.session = Session(journal, ledger, self.machine, self.changes, self.results)

    def new_loop(self, adapters: Adapters, kind: type[Loop] = Loop) -> Loop:
        journal, ledger, control, session = self.journal, self.ledger, self.control, self.session
        episodes = EpisodeRunner(journal, ledger, self.options, control, adapters)
        versions = Versions(journal, ledger, session.read_checkpoint)
        measuring = self.changes, self.protection, self.copies, versions
        auditing = Auditing(journal, ledger, control, episodes, *measuring)
        steps = auditing, self._prepare, self._await_answer
        return kind(journal, ledger, self.options, control, episodes, session, *steps)

    def work(self, companions: Sequence[Companion], loop_type: type[Loop]) -> None:
        self.control.take_messages(question_is_shown=self.ledger.status.question_is_shown)
        ledger, ended = self.ledger, self.ledger.status.ended
        if ledger.agenda.question and (answer := ledger.reach.answer_to(ledger.agenda.question)):
            self.journal.append(answer)
        if ended and ended.status == "done" and ledger.final_audit:
            return
        if ledger.agenda.question and not (self.operator.ask or self.operator.wait):
            if not ended or ended.status != "waiting":
                self.run.end(
                    events.RunEnded(status="waiting", reply=ledger.agenda.question.question)
                )
            return
        adapters = preflight(self.options, self.machine)
        if self.owns_machine:
            job_machines.claim(self.run)
            self.machine.check()
        self.journal.append(events.RunStarted())
        with ExitStack() as stack:
            stack.enter_context(self.control.listening())
            if self.owns_machine:
                stack.callback(self.machine.stop)
            try:
                self.session.start()
                for companion in companions:
                    stack.enter_context(companion(self.run, lambda: self.session.computer))
                ending = self._loop_through_restarts(self.new_loop(adapters, loop_type))
            except Stopped as stop:
                ending = events.RunEnded(status="stopped", reply=str(stop))
            except BudgetExhausted as limit:
                ending = events.RunEnded(status="exhausted", reply=str(limit))
            except Exception as error:
                expected = isinstance(error, LongdeskError | OSError)
                reply = str(error) if expected else f"longdesk failed: {error!r}"
                ending = events.RunEnded(status="failed", reply=reply)
                if isinstance(error, UsageError) or not expected:
                    self._end(ending)
                    raise
            self._end(ending)

    def _loop_through_restarts(self, loop: Loop) -> events.RunEnded:
        losses: list[int] = []
        while True:
            try:
                return loop.run()
            except MachineLost as loss:
                self.control.check_stop()
                losses.append(len(self.ledger.audits))
                if losses.count(losses[-1]) > RESTARTS:
                    raise
                self.journal.notify(f"{loss} Starting the machine again.")
                self.machine.stop()
                self.session.start()

    def _prepare(self) -> None:
        computer, journal, ledger = self.session.computer, self.journal, self.ledger
        if len(ledger.messages) > self._messages_seen:
            self._messages_seen = len(ledger.messages)
            add_edits(computer, journal, ledger, self.results)
        place_new_inputs(computer, journal, ledger, self.changes, self.results)
        self.protection.note_originals(computer)

    def _await_answer(self, question: events.Asked) -> bool:
        """The answer may come from `ask` or from anywhere else, and a stop must get through."""
        answers: list[str | None] = []
        asker = None
        if ask := self.operator.ask:
            asker = threading.Thread(target=lambda: answers.append(ask(question)), daemon=True)
            asker.start()
        while self.ledger.agenda.question:
            self.control.check_stop()
            asking = asker and asker.is_alive()  # First, since it may answer and end meanwhile.
            if answers and (answer := answers[0]) and answer.strip():
                self.run.send("message", answer)
            elif not (asking or self.operator.wait):
                return False
            else:
                time.sleep(POLL_S)
            self.control.take_messages()
        return True

    def _end(self, ending: events.RunEnded) -> None:
        if self.ledger.machine and hasattr(self.session, "computer"):
            try:
                with self.session.computer.unwatched():
                    ending = self._hand_over(self.session.computer, ending)
            except (LongdeskError, OSError) as error:
                if ending.status == "done":
                    reply = f"The work is verified, but its files could not be copied: {error}"
                    ending = events.RunEnded(status="failed", reply=reply)
                ending = with_undelivered(ending, self.results.problems().items())
        if self.options.apply and (ending.status, ending.originals) == ("done", "to_apply"):
            ending = self._applied(ending)
        self.run.end(ending, self.ledger)

    def _hand_over(self, computer: Computer, ending: events.RunEnded) -> events.RunEnded:
        """Bring the outputs up to date as the run ends."""
        if ending.status != "done" and self.owns_machine:
            self.session.unsaved.keep(computer)
        if not (ending.status == "done" and self.ledger.final_audit):
            self.protection.undo_damage(computer)
            self.changes.record(computer)
        watches, authorship = self.changes.watches, self.changes.authorship(computer)
        ending = self.results.hand_over(computer, ending, self.copies, watches, authorship)
        self.copies.clear()
        if ending.status == "done":
            self.session.unsaved.drop()
        return ending.model_copy(update={"measured": True})

    def _applied(self, ending: events.RunEnded) -> events.RunEnded:
        try:
            result = self.run.apply(lambda changes: True, unverified=True)
        except (LongdeskError, OSError) as error:
            reply = f"The work is verified, but could not be applied. {error}\n\n{ending.reply}"
            return ending.model_copy(update={"status": "failed", "reply": reply})
        if result.conflicts:
            reply = f"{ending.reply}\n\nNothing was applied to your originals."
            update = {"status": "blocked", "reason": "conflict", "reply": reply}
            conflicts = ((guest_name(each.path), each.reason) for each in result.conflicts)
            return with_undelivered(ending.model_copy(update=update), conflicts)
        for remark in result.left_out[:LISTED]:
            self.journal.notify(f"Not applied: {remark.path}: {remark.reason}")
        return ending.model_copy(update={"originals": "applied" if result.changes else "current"})
