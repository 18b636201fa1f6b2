"""One job: a fresh machine, the task's set-up, the shipped loop, then scoring."""

import time
import traceback
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from longdesk.agent import api
from longdesk.agent.jobs.osworld.lacking import lacking
from longdesk.agent.jobs.results.result import JobResult, Stage
from longdesk.agent.jobs.results.trajectory import write_trajectory
from longdesk.agent.jobs.running import prerequisites
from longdesk.agent.jobs.running.baseline import Baseline
from longdesk.agent.jobs.running.job import Job, Monitor
from longdesk.agent.jobs.running.machines import fresh_machine, scratch_folder
from longdesk.agent.jobs.running.placing import options_on
from longdesk.agent.jobs.running.suites import ROOT_SEES_ALL, suite_of
from longdesk.agent.jobs.tasks.evaluator import Evaluator, EvaluatorError, Score, TaskInputs, Unfit
from longdesk.agent.journal import Entry, events
from longdesk.agent.live.companion import companion
from longdesk.agent.loop import Loop
from longdesk.agent.loop.control import Operator
from longdesk.agent.loop.metering import Cost, Meter
from longdesk.agent.runner import run_to_end
from longdesk.agent.runs import Run, job_machines
from longdesk.agent.runs.unattended import NO_ANSWER, limited
from longdesk.agent.settings import RunOptions
from longdesk.agent.views.summary import RunSummary
from longdesk.core.errors import LongdeskError, Stopped
from longdesk.core.text import one_line
from longdesk.core.usage import Usage
from longdesk.vm.machines import parse_machine
from longdesk.vm.machines.machine import Machine

CLOSING_TOOLS = ("decide", "verdict", "finish")
NOT_APPROVED = "No. Nobody is here to approve a step that cannot be undone."


def run_job(job: Job, folder: Path, monitor: Monitor) -> JobResult:
    """Leaves the trajectory and logs in `folder`. What goes wrong is told in the result."""
    folder.mkdir(parents=True, exist_ok=True)
    attempt = Attempt(job, folder, monitor)
    result = attempt.result
    with attempt.held:
        try:
            attempt.suite.make(attempt)
        except Stopped:
            result.state = "unfinished"
        except Exception as error:  # noqa: BLE001  (one job's fault must not end the batch)
            (folder / "error.log").write_text(traceback.format_exc(), "utf-8", "replace")
            cause = str(error) if isinstance(error, LongdeskError | OSError) else repr(error)
            stage: Stage = "check" if isinstance(error, Unfit) else attempt.stage
            result.state, result.stage, result.error = "error", stage, one_line(cause, 600)
            if attempt.monitor.should_stop():  # Being cut off is no fault of the job's.
                result.state, result.stage, result.error = "unfinished", None, ""
        attempt.keep_trajectory()
    return result


class Attempt:
    def __init__(self, job: Job, folder: Path, monitor: Monitor) -> None:
        self.job, self.folder, self.monitor = job, folder, monitor
        self.suite = suite_of(job.task)
        self.result = job.result(state="unfinished")
        self.stage: Stage = "set-up"
        self.held = ExitStack()
        """What lasts until the job ends."""
        self.operator = Operator(ask=self._answer, should_stop=monitor.should_stop)
        self.runs: list[Run] = []
        self._evaluator: Evaluator | None = None
        self._limited_answer = limited(self._tasks_answer)
        self._closing = False
        self._gone = "it belonged to the suite"
        """Why a run that is not given its machine cannot be resumed."""
        self._users_fault: Exception | None = None
        self._needs = self.suite.needs(job.task, job.settings)
        machine = options_on(job.machine, [self._needs], job.settings) if job.machine else {}
        stated = self.suite.options(job.task) | job.settings.options | machine
        # So that resuming the run cannot open the named VM of which the job had a clone.
        if twin := parse_machine(stated.get("machine", "sandbox")).throwaway_twin():
            stated["machine"] = twin.text
        options, allowance = RunOptions.model_validate(stated), job.allowance_usd
        self._short_of_money = allowance is not None and allowance < options.max_cost
        self.options = options.changed(max_cost=allowance) if self._short_of_money else options
        self._meter = Meter(self.options)

    @property
    def gave_up(self) -> bool:
        return (self.result.status, self.result.reason) == ("blocked", "infeasible")

    def on_fresh_machine(self) -> None:
        job, check_stop = self.job, self.operator.check_stop
        scratch = self.held.enter_context(scratch_folder())
        (private := scratch / "evaluator").mkdir()
        given = self.folder, self.runs, check_stop, self._pay_judge
        inputs = TaskInputs(job.task, job.cache, private, job.settings.password, *given)
        self._evaluator = evaluator = self.suite.evaluator(job, inputs)
        self.held.callback(evaluator.close)
        self.result.evaluator, self.result.machine = evaluator.version, self.options.machine

        self.stage = "machine"
        machine = self.held.enter_context(fresh_machine(self.options, scratch, self.operator))
        computer = machine.start()
        if evaluator.lasting:
            machine.abilities = replace(machine.abilities, checkpoints=False)
            self._gone = "its web app ran only as long as the job"
            self.held.callback(evaluator.close)  # Also before the machine that it talks to goes.
        elif not job.settings.kept_gb:
            self._gone = "it ran on a cluster, or with --keep-machines 0"
        else:
            self._gone = "a later phase has it, or the batch was killed"
            self.held.callback(self._leave_to_its_run, machine)
        with computer.watch(check_stop):
            self.stage = "check"
            if evaluator.lasting and machine.abilities.root:
                raise EvaluatorError(ROOT_SEES_ALL)
            if job.settings.checked:
                needs = self._needs
                absent, root = lacking(computer, needs.programs), machine.abilities.root
                if found := prerequisites.unmet_on(self.options, needs, absent, root=root):
                    raise EvaluatorError("; ".join(found))
            self.stage = "set-up"
            evaluator.set_up(computer)

        instruction: str | None = evaluator.instruction or job.task.instruction
        while instruction:
            self.carry_out(instruction, machine)
            computer = machine.start()
            with computer.watch(check_stop):
                instruction = evaluator.next_phase(computer, gave_up=self.gave_up)
        with computer.watch(check_stop):
            self.scored(evaluator.score(computer, gave_up=self.gave_up))

    def carry_out(self, instruction: str, machine: Machine) -> None:
        """One run. Returns if the state that it left is to be scored, however it ended."""
        result, began = self.result, time.monotonic()
        # Phases share the job's cap. One that finds it spent is not run.
        if (left := self.options.max_cost - self._meter.usd) <= 0:
            result.status, result.reason = "exhausted", None
        else:
            self.stage, self._limited_answer = "run", limited(self._tasks_answer)
            options = self.options.model_copy(update={"max_cost": left})
            run = self.held.enter_context(api.new_run(instruction, options))
            result.earlier_runs, result.run = [each.id for each in self.runs], run.id
            self.runs.append(run)
            job_machines.withhold(run, self._gone)
            run.journal.listeners.append(self._hear)
            self.monitor.started(run.id)
            loop = Baseline if self.job.settings.baseline else Loop
            try:
                run_to_end(run, machine, [companion], operator=self.operator, loop_type=loop)
            finally:
                self._note(summary := run.summary(), time.monotonic() - began)
            if self._users_fault:
                raise self._users_fault
            if summary.status == "failed" and not summary.undelivered:  # Scoring needs no outputs.
                raise LongdeskError(summary.reply)
        capped = self._short_of_money and self._meter.usd >= self.options.max_cost
        if result.status == "stopped" or (result.status == "exhausted" and capped):
            raise Stopped
        self.stage = "scoring"

    def scored(self, score: Score) -> None:
        self.result.state = "scored"
        self.result.score, self.result.partial_scores = score.value, score.parts
        self.result.pass_mark = score.pass_mark

    def keep_trajectory(self) -> None:
        for phase, run in enumerate(self.runs[:-1], 1):
            (folder := self.folder / f"phase-{phase}").mkdir(exist_ok=True)
            write_trajectory(run.journal, folder, None, 0)
        for run in self.runs[-1:]:
            ending = "FAIL" if self.gave_up else "DONE" if self.result.status == "done" else None
            write_trajectory(run.journal, self.folder, ending, self.result.score or 0)

    def _leave_to_its_run(self, machine: Machine) -> None:
        with suppress(LongdeskError, OSError):  # This must not cost the job its score.
            machine.stop()
            for run in self.runs[-1:]:
                passed, room = self.result.passed, self.job.settings.kept_gb * 10**9
                apart = machine.before_move(run.folder / "machine")
                job_machines.give(run, machine.settings.folder, apart, passed=passed, room=room)

    def _note(self, summary: RunSummary, seconds: float) -> None:
        result = self.result
        result.status, result.reason, result.reply = summary.status, summary.reason, summary.reply
        for role, used in summary.usage.items():
            name = "baseline" if self.job.settings.baseline else role
            result.usage[name] = result.usage.get(name, Usage()) + used
        result.rounds += summary.rounds
        result.seconds += seconds

    def _pay_judge(self, cost: Cost, usage: Usage) -> None:
        self.result.usage["judge"] = self.result.usage.get("judge", Usage()) + usage
        self.monitor.spent(cost)

    def _answer(self, asked: events.Asked) -> str | None:
        if asked.approval and not asked.hosts and self.job.settings.approve:
            return "yes"  # Each costs a round, so these need no limit of their own.
        try:
            return self._limited_answer(asked)
        except Exception as error:  # noqa: BLE001  (raised again once the run has ended)
            self._users_fault = error
            return None

    def _tasks_answer(self, asked: events.Asked) -> str:
        if asked.approval:
            return NOT_APPROVED
        simulated = self._evaluator.answer(asked.question) if self._evaluator else None
        return simulated or self.job.task.answer(asked.question) or NO_ANSWER

    def _hear(self, entry: Entry) -> None:
        """The batch's cap is applied just before a request, so that a paid reply is used."""
        if cost := self._meter.hear(entry.event):
            self.monitor.spent(cost)
        match entry.event:
            case events.ToolCalled(tool=tool):
                self._closing = tool in CLOSING_TOOLS
            case events.ToolReturned() if self._closing:
                pass
            case events.EpisodeStarted() | events.ToolReturned() if self.monitor.capped():
                self.operator.stop.set()
