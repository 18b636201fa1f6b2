"""Sets a task up and scores it with upstream's own controllers, getters and metrics."""

import json
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from longdesk.agent.jobs.judging.model import JudgeModel
from longdesk.agent.jobs.osworld import classes
from longdesk.agent.jobs.osworld.actions import GuestActions
from longdesk.agent.jobs.osworld.confined import WORK, EvaluatorProcess, UpstreamCode
from longdesk.agent.jobs.osworld.lacking import Lookout
from longdesk.agent.jobs.osworld.server import GuestServer
from longdesk.agent.jobs.tasks.evaluator import (
    ROUNDING,
    Evaluator,
    EvaluatorError,
    Part,
    Score,
    TaskInputs,
)
from longdesk.agent.jobs.tasks.task import Task
from longdesk.core.text import one_line
from longdesk.vm.computer import Computer
from longdesk.vm.isolation.jail import bind

LIMIT_S = 1800
ASSETS = "/assets"


class UpstreamEvaluator(Evaluator):
    def __init__(
        self,
        inputs: TaskInputs,
        code: UpstreamCode,
        log: Path,
        *,
        network: bool = False,
        check_stop: Callable[[], None] = lambda: None,
        judge: JudgeModel | None = None,
        assets: str = "",
    ) -> None:
        self.version = code.version
        self._inputs, self._check_stop = inputs, check_stop
        task, work = inputs.task, inputs.scratch / "evaluators"
        # A copy, because getters write beside the reference files, and metrics run guest text.
        _copy(inputs.cache, work / "cache" / task.id)
        _copy_uploads(task, code.checkout, work)
        self._class_file = _copy_class(task, work) if task.is_class else None
        self._log, self._lookout = log, Lookout()
        variables = classes.service_variables(task)
        variables |= {"OSWORLD_FILE_BASE_URL": ASSETS} if assets else {}
        mounts = bind(Path(assets).resolve(), ASSETS) if assets else []
        self._process = EvaluatorProcess(
            code, work, log, network=network, judge=judge, mounts=mounts, variables=variables
        )

    def set_up(self, computer: Computer) -> None:
        guest = GuestActions(computer)
        guest.let_office_save_unasked()
        instruction = self._call(
            computer,
            "set_up",
            task=self._inputs.task.as_written(),
            class_file=self._class_file,
            screen=guest.screen_size(),
            password=self._inputs.password,
            slowness=computer.slowness,
        )
        self.instruction = self._lookout.instruction = str(instruction)

    def answer(self, question: str) -> str | None:
        said = self._process.call(
            "answer", seconds=LIMIT_S, check=self._check_stop, question=question
        )
        return said and str(said)

    def next_phase(self, computer: Computer, *, gave_up: bool) -> str | None:
        instruction = self._class_file and self._call(computer, "next_phase", gave_up=gave_up)
        return instruction and str(instruction)

    def score(self, computer: Computer, *, gave_up: bool) -> Score:
        value = self._call(computer, "score", gave_up=gave_up)
        if isinstance(value, dict):
            self._log.with_name("evaluation.json").write_text(json.dumps(value, indent=2))
        return read_score(value)

    def close(self) -> None:
        self._process.close()

    def _call(self, computer: Computer, name: str, **arguments: Any) -> Any:
        with GuestServer(GuestActions(computer, self._lookout), self._process.listeners) as server:

            def check() -> None:
                self._check_stop()
                if server.faults:
                    raise server.faults[0]

            try:
                seconds = LIMIT_S * computer.slowness
                value = self._process.call(name, seconds=seconds, check=check, **arguments)
            except EvaluatorError as error:
                raise EvaluatorError(f"{server.refusal} {error}".strip()) from error
            finally:
                check()
            server.guest.settle()
            return value


def read_score(value: Any) -> Score:
    """From a number, or from OSWorld 2.0's dictionary with `score` and `partial_scores`."""
    try:
        told = value if isinstance(value, dict) else {"score": value}
        if "score" in told:
            score, parts = float(told["score"]), []
            with suppress(TypeError, ValueError):  # Upstream only stores them, in any shape.
                parts = _parts(told)
        else:
            parts = _parts(told)
            score = sum(p.score * p.weight for p in parts) / sum(p.weight for p in parts)
        return Score(value=1.0 if abs(score - 1) < ROUNDING else score, parts=parts)
    except (TypeError, ValueError, ZeroDivisionError) as error:
        raise EvaluatorError(
            f"The evaluator gave {one_line(repr(value))}, which is no score from 0 to 1."
        ) from error


def _parts(told: dict[str, Any]) -> list[Part]:
    partial = told.get("partial_scores") or {}
    named = partial.items() if isinstance(partial, dict) else enumerate(partial, 1)
    return [
        Part.model_validate(
            {"name": str(part.get("id", name)), **part}
            if isinstance(part, dict)
            else {"name": str(name), "score": part}
        )
        for name, part in named
    ]


def _copy(source: Path, target: Path) -> None:
    """Without modes, so that a read-only cache makes a writable copy."""
    target.mkdir(parents=True, exist_ok=True)
    for path in source.iterdir() if source.is_dir() else ():
        if path.is_dir():
            _copy(path, target / path.name)
        else:
            shutil.copyfile(path, target / path.name)


def _copy_uploads(task: Task, checkout: Path | None, work: Path) -> None:
    """To where the same relative path finds them inside."""
    for name in map(Path, task.uploads):
        if name.is_absolute() or ".." in name.parts:
            raise EvaluatorError(f"{name} is outside the task's folder, so it is not uploaded.")
        if not (checkout and name.parts[0] == "evaluation_examples"):
            (work / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(task.file.parent / name, work / name)


def _copy_class(task: Task, work: Path) -> str:
    """With the modules beside it, and a folder of the same name if it has one."""
    folder = work / "task"
    _copy(task.file.with_suffix(""), folder / task.file.stem)
    for module in task.file.parent.glob("*.py"):
        shutil.copyfile(module, folder / module.name)
    return f"{WORK}/task/{task.file.name}"
