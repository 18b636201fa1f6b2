"""A task's steps and checks, read and validated before any machine starts."""

import ast
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, Field, ValidationError

from longdesk.agent.jobs.builtin.context import Parameters, beside
from longdesk.agent.jobs.builtin.getters import GETTERS, Getter
from longdesk.agent.jobs.builtin.metrics import METRICS
from longdesk.agent.jobs.builtin.steps import STEPS, Step
from longdesk.agent.jobs.tasks import task as written
from longdesk.agent.jobs.tasks.evaluator import EvaluatorError
from longdesk.agent.jobs.tasks.task import Task
from longdesk.core.files import files_in

INFEASIBLE = "infeasible"
IN_PYTHON = re.compile(r"(.+\.py):(\w+)")
Model = TypeVar("Model", bound=BaseModel)


class Aggregation(BaseModel):
    """These keys of the evaluator make one score of its checks."""

    conj: Literal["and", "or", "avg", "sum"] = "and"
    """`avg` is the mean, and so is `and` unless a check is 0. `or` is the best. `sum` ends at 1."""
    weights: list[Annotated[float, Field(ge=0, allow_inf_nan=False)]] | None = None
    """A check of weight 0 earns nothing, and the task scores 0 if it fails."""
    names: list[str] | None = None
    """These label the partial scores in the results."""


@dataclass(frozen=True)
class Check:
    name: str
    weight: float
    """0 makes it a guard: it earns nothing, and the task scores 0 if it fails."""
    function: str
    script: Path | None
    getters: list[Getter]
    options: dict[str, Any]


@dataclass(frozen=True)
class Plan:
    config: list[Step]
    postconfig: list[Step]
    checks: list[Check]
    conj: str
    local_files: list[Path]
    web_app: Path | None


def unsupported(task: Task) -> list[str]:
    """What only OSWorld's own evaluators have."""
    if task.evaluator is None:
        return ["task classes"]
    getters, metrics = task.getters, task.evaluator.metrics
    lacks = [f"the step {step.type}" for step in task.steps if step.type not in STEPS]
    lacks += ["until" for step in task.steps if "until" in step.parameters]
    lacks += [f"the getter {g.get('type')}" for g in getters if str(g.get("type")) not in GETTERS]
    lacks += [key for getter in getters for key in ("multi", "time_suffix") if key in getter]
    lacks += [
        f"the metric {name}"
        for name in metrics
        if name not in (*METRICS, INFEASIBLE) and not IN_PYTHON.fullmatch(name)
    ]
    return list(dict.fromkeys(lacks))


def problems(task: Task) -> list[str]:
    """What is wrong in the way that a supported task is written."""
    try:
        plan_of(task)
    except EvaluatorError as error:
        return [str(error)]
    return []


def local_files(task: Task) -> list[Path]:
    """The files beside the task file that it needs."""
    return [] if problems(task) else plan_of(task).local_files


def plan_of(task: Task) -> Plan:
    if (lacks := unsupported(task)) or task.evaluator is None:
        raise EvaluatorError(f"The built-in scorer lacks {', '.join(lacks)}.")
    for step in task.steps:
        _refuse_other_keys(step, f"The step {step.type}")
    _refuse_other_keys(task.evaluator, "The evaluator", *Aggregation.model_fields)
    config, postconfig = (
        [_valid(STEPS[step.type], step.parameters, f"The step {step.type}") for step in steps]
        for steps in (task.config, task.evaluator.postconfig)
    )
    checks = _checks(task, task.evaluator)
    scripts = [check.script for check in checks if check.script]
    uploaded = _files(task, [*config, *postconfig])
    if shown := {task.file.resolve(), *scripts} & set(uploaded):
        raise EvaluatorError(f"{min(shown).name} would be uploaded, and show the agent its checks.")
    compared = _files(task, [getter for check in checks for getter in check.getters])
    app = beside(task, str(name)) if (name := (task.model_extra or {}).get("web_app")) else None
    if app and not (app / "server.py").is_file():
        raise EvaluatorError(f"The web_app {name} has no server.py.")
    needed = sorted({*scripts, *uploaded, *compared, *(files_in(app) if app else ())})
    return Plan(config, postconfig, checks, task.evaluator.conj, needed, app)


def _refuse_other_keys(part: written.Extensible, subject: str, *known: str) -> None:
    """A misspelt one would change a score without a word. One that starts with _ is a note."""
    for key in part.model_extra or ():
        if key not in known and not key.startswith("_"):
            raise EvaluatorError(f"{subject} takes no key {key}.")


def _checks(task: Task, evaluator: written.EvaluatorConfig) -> list[Check]:
    aggregation = _valid(Aggregation, evaluator.model_dump(), "The evaluator")
    count = len(evaluator.metrics)

    def each(key: str, value: Any) -> list[Any]:
        """One value stands for all checks."""
        if isinstance(value, list) and len(value) != count:
            raise EvaluatorError(f"The evaluator has {count} in func but {len(value)} in {key}.")
        return value if isinstance(value, list) else [value] * count

    checks = []
    for func, name, weight, result, expected, options in zip(
        evaluator.metrics,
        each("names", aggregation.names),
        each("weights", 1.0 if aggregation.weights is None else aggregation.weights),
        each("result", evaluator.result),
        each("expected", evaluator.expected),
        each("options", evaluator.options),
        strict=True,
    ):
        script, function = _locate(task, func)
        sides = [] if func == INFEASIBLE else [result, *([expected] if expected else [])]
        if not all(sides) or (func in METRICS and not expected):
            raise EvaluatorError(
                f"The check {func} lacks its {'expected' if result else 'result'}."
            )
        getters = [_valid(GETTERS[side["type"]], side, side["type"]) for side in sides]
        label = name or (function.replace("_", " ") if script else function)
        checks.append(Check(label, weight, function, script, getters, options or {}))
    if not any(check.weight for check in checks):
        raise EvaluatorError("The evaluator has no check with a weight above 0.")
    return checks


def _locate(task: Task, func: str) -> tuple[Path | None, str]:
    if not (match := IN_PYTHON.fullmatch(func)):
        return None, func
    script, function = beside(task, match[1]), match[2]
    try:
        body = ast.parse(script.read_bytes(), script.name).body
    except (SyntaxError, ValueError, OSError) as error:
        raise EvaluatorError(f"{script} is not Python: {error}.") from error
    if function not in (node.name for node in body if isinstance(node, ast.FunctionDef)):
        raise EvaluatorError(f"{script} defines no function {function}.")
    return script, function


def _files(task: Task, users: list[Parameters]) -> list[Path]:
    names = dict.fromkeys(name for user in users for name in user.local_paths())
    return [file for name in names for file in files_in(beside(task, name))]


def _valid(model: type[Model], fields: dict[str, Any], subject: str) -> Model:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        problem = error.errors()[0]
        raise EvaluatorError(f"{subject}: {problem['loc'][0]}: {problem['msg']}.") from error
