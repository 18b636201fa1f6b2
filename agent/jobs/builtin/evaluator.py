"""Takes a task's steps, runs its checks and weighs them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from typing import Any

from longdesk.agent.jobs.builtin import scripts
from longdesk.agent.jobs.builtin.context import Context
from longdesk.agent.jobs.builtin.getters import WEB_APP_STATE
from longdesk.agent.jobs.builtin.metrics import METRICS
from longdesk.agent.jobs.builtin.plan import INFEASIBLE, Check, plan_of
from longdesk.agent.jobs.builtin.scripts import Mark
from longdesk.agent.jobs.builtin.steps import CommandFailed
from longdesk.agent.jobs.osworld.lacking import Lookout
from longdesk.agent.jobs.tasks.evaluator import Evaluator, EvaluatorError, Part, Score, TaskInputs
from longdesk.agent.jobs.web.app import App
from longdesk.core.errors import ToolError
from longdesk.vm.computer import Computer


class BuiltinEvaluator(Evaluator):
    def __init__(self, inputs: TaskInputs) -> None:
        self.version = f"longdesk {version('longdesk')}"
        self._inputs, self._lookout = inputs, Lookout()
        self._plan = plan_of(inputs.task)
        self._app = None
        if folder := self._plan.web_app:
            self._app, self.lasting = App(folder, inputs.scratch, inputs.scratch / "app.log"), True

    def set_up(self, computer: Computer) -> None:
        if any(check.script for check in self._plan.checks):
            scripts.check_host()
        if self._app:
            self._app.open(computer, self._inputs.check_stop)
        with self._working_on(computer) as context:
            for step in self._plan.config:
                step.take(context)
        self._lookout.instruction = self._inputs.task.instruction

    def score(self, computer: Computer, *, gave_up: bool) -> Score:
        checks = self._plan.checks
        if gave_up and not any(check.function == INFEASIBLE for check in checks):
            return Score(value=0)
        with self._working_on(computer) as context:
            for step in self._plan.postconfig:
                with suppress(CommandFailed):
                    step.take(context)
            if self._app:
                (self._inputs.scratch / WEB_APP_STATE).write_bytes(self._app.state())
            getters = {repr(getter): getter for check in checks for getter in check.getters}
            values = {key: getter.get(context) for key, getter in getters.items()}
        calls = [(check, [values[repr(getter)] for getter in check.getters]) for check in checks]
        from_scripts = iter(scripts.run([call for call in calls if call[0].script]))
        parts = []
        for check, arguments in calls:
            mark = next(from_scripts) if check.script else _mark(check, arguments, gave_up)
            parts.append(Part(name=check.name, weight=check.weight, **mark.model_dump()))
        return Score(value=combined(parts, self._plan.conj), parts=parts)

    def close(self) -> None:
        if self._app:
            self._app.close()

    @contextmanager
    def _working_on(self, computer: Computer) -> Iterator[Context]:
        try:
            yield Context(self._inputs, computer, self._lookout)
        except ToolError as error:
            raise EvaluatorError(str(error)) from error


def _mark(check: Check, arguments: list[Any], gave_up: bool) -> Mark:
    if check.function == INFEASIBLE:
        return Mark(score=gave_up, note="" if gave_up else "the run did not say so")
    try:
        return Mark(score=METRICS[check.function](*arguments, **check.options))
    except FileNotFoundError:
        return Mark(score=0, note="the file is missing")
    except (LookupError, TypeError, ValueError, AttributeError, OSError, re.error) as error:
        raise EvaluatorError(f"The check {check.name} is written wrongly: {error!r}") from error


def combined(parts: list[Part], conj: str) -> float:
    if any(part.score < 1 for part in parts if not part.weight):
        return 0.0
    counted = [part for part in parts if part.weight]
    earned = sum(part.score * part.weight for part in counted)
    match conj:
        case "or":
            return max(part.score for part in counted)
        case "sum":
            return min(earned, 1.0)
        case "and" if not all(part.score for part in counted):
            return 0.0
    return earned / sum(part.weight for part in counted)
