"""WebArena-Infinity: each app has a server, a list of tasks, and a verifier for each task."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

from pydantic import ValidationError

from longdesk.agent.jobs.running.job import Job, JobSettings
from longdesk.agent.jobs.running.suites import Needs
from longdesk.agent.jobs.tasks.evaluator import Evaluator, Part, Score, TaskInputs, Unfit
from longdesk.agent.jobs.tasks.loading import ListedTask, first_problem, read_json
from longdesk.agent.jobs.tasks.task import Task
from longdesk.agent.jobs.web.app import App
from longdesk.agent.jobs.web.site import WHERE
from longdesk.agent.jobs.web.suite import WebSuite
from longdesk.core.errors import UsageError
from longdesk.vm.computer import Computer

TASKS = "real-tasks.json"


class AppTask(Task):
    """Its `file` is the list that holds it."""

    suite: ClassVar[str] = "webarena-infinity"
    verify: str
    digest: str = ""
    """Of its verifier, so that a changed one is noticed on resuming."""


class Infinity(WebSuite):
    """WebArena-Infinity. Each folder with a `server.py` and a `real-tasks.json` is a domain.

    You can also give one app's folder, or another of its lists, such as `function-tasks.json`. A
    verifier that raises scores 0, as upstream has it. The app lies outside the machine, so its job
    has no checkpoints.
    """

    name = AppTask.suite
    usual_turns = 20

    def holds(self, source: Path) -> bool:
        return bool(_lists_in(source))

    def tasks(self, source: Path | None) -> Iterator[ListedTask]:
        if not (lists := source and _lists_in(source.resolve())):
            raise UsageError(
                "Give the path of your copy of WebArena-Infinity, or of one app's folder in it."
            )
        for file in lists:
            try:
                if not isinstance(listed := read_json(file), list):
                    raise UsageError(f"{file} is not a list of tasks.")
            except UsageError as error:  # One broken app must not keep the others from running.
                yield ListedTask(file.parent.name, file.stem, None, str(error))
                continue
            yield from (_listed(file, number, it) for number, it in enumerate(listed, 1))

    def options(self, task: Task) -> dict[str, Any]:
        return {"timezone": "UTC", "locale": "en_US"}

    def needs(self, task: Task, settings: JobSettings) -> Needs:
        assert isinstance(task, AppTask)
        found = list(super().needs(task, settings).obstacles)
        if not settings.own_python:
            try:
                compile((task.file.parent / task.verify).read_bytes(), task.verify, "exec")
            except (SyntaxError, ValueError) as error:
                found.append(f"its verifier needs another Python (--evaluator-python): {error}")
        return Needs(obstacles=tuple(found))

    def evaluator(self, job: Job, inputs: TaskInputs) -> Evaluator:
        return Verifier(inputs, job.settings.own_python)


def _lists_in(source: Path) -> list[Path]:
    patterns = (f"{place}{TASKS}" for place in ("", "*/", "apps/*/"))
    found = [source] if source.is_file() else [it for each in patterns for it in source.glob(each)]
    lists = (it for it in found if it.match("*tasks.json"))
    return sorted(it for it in lists if it.with_name("server.py").exists())


def _listed(file: Path, number: int, fields: Any) -> ListedTask:
    app = file.parent
    try:
        task = AppTask.model_validate({**fields, "domain": app.name, "file": file})
    except (ValidationError, TypeError) as error:
        cause = first_problem(error) if isinstance(error, ValidationError) else "it is no object."
        return ListedTask(app.name, f"entry-{number}", None, f"it is not a valid task: {cause}")
    verifier = (app / task.verify).resolve()
    if not (verifier.is_relative_to(app.resolve()) and verifier.is_file()):
        return ListedTask(app.name, task.id, None, f"its app has no verifier {task.verify}")
    digest = hashlib.sha256(verifier.read_bytes()).hexdigest()
    return ListedTask(app.name, task.id, task.model_copy(update={"digest": digest}))


class Verifier(Evaluator):
    lasting = True
    version = "WebArena-Infinity's verifiers"

    def __init__(self, inputs: TaskInputs, python: Path | None) -> None:
        task = inputs.task
        assert isinstance(task, AppTask)
        self.instruction = f"{task.instruction}\n\nThis is a task in a web app. {WHERE}"
        self._check_stop, log = inputs.check_stop, inputs.folder / "evaluator.log"
        self.app = App(task.file.parent, inputs.scratch, log, python)
        self._verifier = task.verify

    def set_up(self, computer: Computer) -> None:
        self.app.open(computer, self._check_stop)
        if self.app.verdict(self._verifier)[0]:
            raise Unfit("its verifier passes the app as it begins")

    def score(self, computer: Computer, *, gave_up: bool) -> Score:
        self.app.finish()
        passed, message = self.app.verdict(self._verifier)
        return Score(value=passed, parts=[Part(name="verifier", score=passed, note=message)])

    def close(self) -> None:
        self.app.close()
