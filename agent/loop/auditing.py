"""Takes an audit, and takes it again if what it judged changed under it."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from longdesk.agent.journal import Journal, events
from longdesk.agent.ledger import Ledger
from longdesk.agent.loop import briefs, evidence, expiry, verdicts
from longdesk.agent.loop.control import Control
from longdesk.agent.loop.episodes import EpisodeRunner, Outcome
from longdesk.agent.loop.evidence.files import expired_records
from longdesk.agent.loop.evidence.settings import written_settings
from longdesk.agent.loop.evidence.steps import Steps
from longdesk.agent.loop.rows import row_marks
from longdesk.agent.workspace import background, submissions
from longdesk.agent.workspace.changes import Changes
from longdesk.agent.workspace.checks import run_check
from longdesk.agent.workspace.protection import Protection
from longdesk.agent.workspace.versions import Versions
from longdesk.auditors import guard
from longdesk.auditors.observer import Observer
from longdesk.auditors.role import ROLE
from longdesk.auditors.tools import AuditorTools
from longdesk.core.audit import Verdict
from longdesk.core.blobs import BlobStore
from longdesk.core.errors import ToolError
from longdesk.core.waiting import wait_until
from longdesk.documents.paths import PathReader
from longdesk.executors import progress
from longdesk.vm.computer import Computer

#: How often an audit is taken while what it judges keeps changing.
TAKES = 3
LISTED = 10
#: How long a closing audit waits for a background job that may still change a result.
JOB_PATIENCE_S = 10


@dataclass
class Auditing:
    journal: Journal
    ledger: Ledger
    control: Control
    episodes: EpisodeRunner
    changes: Changes
    protection: Protection
    copies: BlobStore
    """Keeps the files that the latest audit read."""
    versions: Versions
    _checks_may_be_stale: bool = False

    def audit(self, computer: Computer, *, closing: bool) -> None:
        """First all that needs no model, so that the auditor judges the machine as it then is."""
        if (round := self.ledger.unaudited) and round.contract.on_screen:
            with suppress(ToolError):  # An app may still be saving after the executor's last key.
                computer.desktop().settle()
            with suppress(ToolError):
                submissions.collect(self.journal, self.ledger, computer)
        self._measure(computer, quick=not closing)
        if closing:
            self._let_jobs_finish(computer)
            closing = self._checks_pass(computer)
        self.expire_evidence(computer)
        if closing or self.ledger.unaudited:
            self._take_until_undisturbed(computer, closing=closing)

    def expire_evidence(self, computer: Computer) -> None:
        for event in expiry.review(self.ledger, self._reader(computer)):
            self.journal.append(event)

    def _reader(self, computer: Computer) -> PathReader:
        vision, check = self.episodes.adapter(ROLE.name).vision, self.control.check_stop
        files, records = computer.read_only.files, evidence.records(self.ledger)
        earlier, writing = self.versions.read, self.ledger.conventions.writing
        return PathReader(files, self.copies, vision, check, earlier, records, writing)

    def _take_until_undisturbed(self, computer: Computer, *, closing: bool) -> None:
        record, ledger = self.journal.append, self.ledger
        for _ in range(TAKES):
            takeovers = self.control.takeovers
            record(events.AuditStarted(closing=closing))
            observer, outcome = self._take(computer)
            if self.control.takeovers != takeovers:
                return None  # The loop comes back to it, once the person is done.
            if (verdict := outcome.result) is None:
                return record(events.Audited(verdict=None, failure=outcome.detail))
            verdict = verdicts.with_artifacts_cited(verdict, ledger)
            cited = [id for claim in verdict.claims() for id in claim.evidence]
            asked = verdicts.all_that_is_asked(ledger)
            found = guard.disturbance(observer, cited, ledger.evidence.volatile, asked)
            damaged = self.protection.undo_damage(computer)
            finishing = closing and verdict.is_good
            changed = [each.path for each in self.changes.record(computer)] if closing else []
            for path in self._unexcused(changed if finishing else (), verdict, found):
                found.versions.setdefault(path, ())
                found.volatile.setdefault(path, ())
            if not (found.versions or damaged):
                if finishing and (changed or self._checks_may_be_stale):
                    self._run_checks(computer)  # After the last scan, so for the delivered bytes.
                unsettled = self._still_changing(computer, verdict, found) if finishing else {}
                return record(events.Audited(verdict=verdict, live=found.live, unsettled=unsettled))
            record(events.AuditDisturbed(versions=found.versions, volatile=found.volatile))
            if closing and not (closing := self._checks_pass(computer)) and not ledger.unaudited:
                return None
        moving = ", ".join(islice(found.versions, LISTED)) or "a protected path"
        record(events.Audited(verdict=None, failure=f"{moving} kept changing under the audit"))
        return None

    def _take(self, computer: Computer) -> tuple[Observer, Outcome[Verdict]]:
        journal, ledger, view = self.journal, self.ledger, computer.read_only
        self.copies.clear()
        observer = Observer(
            view,
            self._reader(computer),
            journal.blobs,
            ledger.evidence.observations + 1,
            lambda observation: journal.append(events.Observed(observation=observation)),
        )
        asked = verdicts.asked_about(ledger)
        expired = [record.id for record in expired_records(ledger) if record.id not in asked]
        tables = progress.summary(row_marks(journal))
        brief = briefs.write(
            "auditor", ledger, round=ledger.unaudited, asked=asked, expired=expired, tables=tables
        )
        jobs = self._jobs(computer) if ledger.evidence.closing else []
        steps = Steps(observer, journal, ledger)
        confined = self.changes.confined
        settings = written_settings(journal, ledger, computer.files) if confined else []
        gathered = evidence.gather(observer, ledger, steps, jobs, settings, confined)
        tools = AuditorTools(observer, gathered, steps.show)
        role = verdicts.auditor(ledger)
        return observer, self.episodes.play(
            role, brief, tools, computer, lambda verdict: verdicts.vet_verdict(verdict, ledger)
        )

    def _measure(self, computer: Computer, *, quick: bool = False) -> None:
        self.protection.undo_damage(computer)
        self.changes.record(computer, quick=quick)

    def _checks_pass(self, computer: Computer) -> bool:
        if self.ledger.options.get("checks"):
            jobs = self._jobs(computer)
            self._run_checks(computer)
            self._checks_may_be_stale = bool(self.changes.record(computer) or jobs)
        return not self.ledger.unpassed_checks

    def _run_checks(self, computer: Computer) -> None:
        for command in (commands := self.ledger.options.get("checks", ())):
            self.journal.append(run_check(computer, command, self.ledger.options["check_timeout"]))
        if commands:
            self.protection.undo_damage(computer)

    def _jobs(self, computer: Computer) -> list[background.Job]:
        rounds = self.ledger.rounds
        return background.running_jobs(computer, self.journal, rounds) if computer.has_shell else []

    def _let_jobs_finish(self, computer: Computer) -> None:
        """A short wait is cheaper than a round spent on waiting."""
        results = self.ledger.files.net.results

        def settled() -> bool:
            self.control.check_stop()
            return not background.unsettled(self._jobs(computer), results)

        if not settled():
            wait_until(settled, JOB_PATIENCE_S * computer.slowness, 0.2)
            self._measure(computer)

    def _still_changing(
        self, computer: Computer, verdict: Verdict, found: guard.Disturbance
    ) -> dict[str, str]:
        seen = (self.ledger.evidence.seen.get(id) for it in verdict.claims() for id in it.evidence)
        cited = (each for one in seen if one for each in one.fingerprints if each.kind == "file")
        unwatched = [each.path for each in cited if not self.changes.watches(each.path)]
        results = [*self.ledger.files.net.results, *unwatched]
        causes = {it.path: "it keeps growing" for it in found.live.values() if it.kind == "file"}
        causes |= background.unsettled(self._jobs(computer), results)
        return {path: causes[path] for path in self._unexcused(causes, verdict, found)}

    def _unexcused(
        self, paths: Iterable[str], verdict: Verdict, found: guard.Disturbance
    ) -> list[str]:
        moving = (it for it in paths if not verdicts.may_go_on(it, verdict, found, self.ledger))
        return list(islice(moving, LISTED))
