"""One job as one of Harbor's trials, whose agent is the job's own run."""

import asyncio
import secrets
import threading
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from harbor.models.agent.context import AgentContext
from harbor.models.trial.config import TrialConfig
from harbor.trial.trial import Trial

from longdesk.agent.harbor.agent import Longdesk
from longdesk.agent.harbor.container import Container
from longdesk.agent.harbor.machine import ContainerMachine
from longdesk.agent.jobs.running.attempt import Attempt
from longdesk.agent.jobs.tasks.evaluator import EvaluatorError, Score
from longdesk.agent.loop.control import Operator
from longdesk.agent.runner import machine_settings
from longdesk.core.errors import Stopped
from longdesk.core.text import one_line

STARTING = threading.Lock()


class JobAgent(Longdesk):
    attempt: Attempt
    fault: Exception | None = None

    def _operator(self) -> Operator:
        return self.attempt.operator

    def _work(
        self, instruction: str, container: Container, operator: Operator, context: AgentContext
    ) -> None:
        attempt = self.attempt
        assert self._installation
        settings = machine_settings(attempt.options, attempt.folder, operator)
        machine = ContainerMachine(container, self._installation, settings)
        try:
            attempt.carry_out(instruction, machine)
        except Exception as error:
            timed_out = self.out_of_time and not attempt.monitor.should_stop()
            if not (timed_out and isinstance(error, Stopped)):
                self.fault = error
                raise
            attempt.stage, attempt.result.status = "scoring", "exhausted"
        finally:
            machine.discard()
            for run in attempt.runs:
                self._report(run, context)


def run_trial(attempt: Attempt) -> None:
    attempt.stage, attempt.result.machine = "machine", "harbor"
    attempt.result.evaluator = f"harbor {version('harbor')}"
    with STARTING:
        running = asyncio.run_coroutine_threadsafe(_trial(attempt), _event_loop())
    trial = running.result()
    if trial.agent.fault:
        raise trial.agent.fault
    failure, verified = trial.result.exception_info, trial.result.verifier_result
    if verified is None:
        cause = failure.exception_message if failure else "it gave no reward"
        raise EvaluatorError(f"Harbor's trial failed: {one_line(cause[-500:], 500)}")
    if (reward := (verified.rewards or {}).get("reward")) is None or not 0 <= reward <= 1:
        raise EvaluatorError(f"The verifier gave {verified.rewards}, and no reward from 0 to 1.")
    if reward == 0 and _tests_never_ran(trial.task.paths.test_path, trial.paths.verifier_dir):
        raise EvaluatorError(
            "The verifier's tests never ran, as when it cannot download pytest. See "
            f"{trial.paths.test_stdout_path}."
        )
    attempt.scored(Score(value=reward))


async def _trial(attempt: Attempt) -> Any:
    job, limit = attempt.job, attempt.job.settings.extras.get("time_limit")
    name = f"{__name__}:{JobAgent.__name__}"
    config = {
        "task": {"path": job.task.file.parent},
        "trials_dir": attempt.folder.absolute(),
        "trial_name": f"trial-{secrets.token_hex(4)}",  # It also names the container.
        "agent": {"import_path": name, "override_timeout_sec": limit},
        "verifier": {"override_timeout_sec": limit},
    }
    trial = await Trial.create(TrialConfig.model_validate(config))
    trial.agent.attempt, trial.agent.run_options = attempt, attempt.options
    running = asyncio.create_task(trial.run())
    while not (running.done() or attempt.monitor.should_stop()):
        await asyncio.wait([running], timeout=0.1)
    if running.cancel():
        await asyncio.wait([running])  # Harbor removes the container.
        raise Stopped
    running.result()
    return trial


def _tests_never_ran(script: Path, logs: Path) -> bool:
    """Terminal-Bench's scripts write 0 whatever failed. pytest's report shows that it got there."""
    reports = script.is_file() and b"/logs/verifier/ctrf.json" in script.read_bytes()
    return reports and not (logs / "ctrf.json").exists()


@cache
def _event_loop() -> asyncio.AbstractEventLoop:
    """One for all trials, since they share Harbor's locks on its builds."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop
