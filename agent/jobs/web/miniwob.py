"""MiniWoB++: each page makes up its own instruction from a seed, and rewards the answer itself."""

import hashlib
import importlib.util
import json
import mimetypes
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import ClassVar, Literal

from pydantic import BaseModel, Field, ValidationError

from longdesk.agent.jobs.running.job import Job, JobSettings
from longdesk.agent.jobs.running.suites import Needs
from longdesk.agent.jobs.tasks.evaluator import Evaluator, Part, Score, TaskInputs
from longdesk.agent.jobs.tasks.loading import ListedTask
from longdesk.agent.jobs.tasks.task import Task
from longdesk.agent.jobs.web.site import HERE, Site
from longdesk.agent.jobs.web.suite import WebSuite
from longdesk.core.errors import UsageError
from longdesk.vm.computer import Computer
from longdesk.vm.computer.kept_browser import Request, Response

FRAMING = (
    "Do this on the page that is open in the browser. The page takes one answer, and then says "
    "only that it is over, which is all the proof that there will be."
)


class Rules(BaseModel):
    seed: int = Field(default=0, ge=0, lt=2**32)
    mode: Literal["train", "test"] = "train"
    threshold: float = Field(default=1, gt=0, le=1)

    @classmethod
    def of(cls, settings: JobSettings) -> "Rules":
        try:
            return cls.model_validate(settings.extras)
        except ValidationError as error:
            problem = error.errors()[0]
            raise UsageError(f"Bad --set {problem['loc'][0]}: {problem['msg']}.") from error


class Page(Task):
    """Its `file` is the folder `core`, beside which lies all that a page may load."""

    suite: ClassVar[str] = "miniwob"
    path: str
    digest: str


class MiniWoB(WebSuite):
    """MiniWoB++. Each page is a task, and makes up its instruction from a seed.

    longdesk adds where the page is, and that it takes one answer. The page never shows its reward,
    so the auditor cannot tell a right answer from a wrong one afterwards. A few drawing tasks
    reward closeness, and hardly ever reach a `threshold` of 1.
    """

    name = Page.suite
    usual_turns = 8
    extras: ClassVar = {
        "seed": "of the first repeat, and one more for each later one (0)",
        "mode": "train or test, for tasks that have two sets of data (train)",
        "threshold": "the least raw reward that passes (1)",
    }

    def holds(self, source: Path) -> bool:
        return _pages_in(source) is not None

    def tasks(self, source: Path | None) -> Iterator[ListedTask]:
        if source is None and (spec := importlib.util.find_spec("miniwob")) and spec.origin:
            source = Path(spec.origin).parent
        if not (root := source and _pages_in(source.resolve())):
            raise UsageError(
                "No copy of MiniWoB++ was found. Get one with `pip install --no-deps --target DIR "
                "miniwob`, and give DIR."
            )
        pages = {file.stem: file for file in root.glob("miniwob/*.html")}
        pages |= {f"flight.{it.parent.name}": it for it in root.glob("flight/*/wrapper.html")}
        for id, file in sorted(pages.items()):
            path, digest = file.relative_to(root), hashlib.sha256(file.read_bytes()).hexdigest()
            fields = {"id": id, "domain": path.parts[0], "instruction": FRAMING}
            task = Page(file=root / "core", path=path.as_posix(), digest=digest, **fields)
            yield ListedTask(task.domain, id, task)

    def needs(self, task: Task, settings: JobSettings) -> Needs:
        Rules.of(settings)
        return super().needs(task, settings)

    def evaluator(self, job: Job, inputs: TaskInputs) -> Evaluator:
        rules = Rules.of(job.settings)
        return Episode(inputs, rules.model_copy(update={"seed": rules.seed + job.repeat - 1}))


def _pages_in(source: Path) -> Path | None:
    places = (source / place for place in ("", "html", "miniwob/html"))
    return next((it for it in places if (it / "core/core.js").is_file()), None)


class Episode(Site, Evaluator):
    """The first answer is the only one. A page that is loaded again before that starts over.

    The page never shows its reward, so the auditor cannot learn it. The score is the raw reward,
    with no penalty for time, which MiniWoB's documentation names as that of most publications.
    """

    lasting = True

    def __init__(self, inputs: TaskInputs, rules: Rules) -> None:
        task = inputs.task
        assert isinstance(task, Page)
        super().__init__(task.file.parent, f"/{task.path}")
        core = hashlib.sha256((task.file / "core.js").read_bytes()).hexdigest()[:12]
        self.version = f"MiniWoB++ core {core}"
        self._rules, self._check_stop = rules, inputs.check_stop
        self._page = self.folder / task.path
        self._reward: float | None = None

    def set_up(self, computer: Computer) -> None:
        self.open(computer, self._check_stop)

    def score(self, computer: Computer, *, gave_up: bool) -> Score:
        self.finish()
        passed = self._reward is not None and self._reward >= self._rules.threshold
        note = "no answer was given" if self._reward is None else f"raw reward {self._reward:g}"
        part = Part(name=f"seed {self._rules.seed}", score=passed, note=note)
        return Score(value=passed, parts=[part])

    def is_ready(self) -> bool:
        return self.instruction is not None

    def script(self, path: str) -> str:
        if self.file_at(path) != self._page:
            return super().script(path)
        told = self._rules.model_dump() | {"over": self._reward is not None}
        episode = (HERE / "episode.js").read_text("utf-8")
        return f"{super().script(path)}{episode}({json.dumps(told)})"

    def respond(self, request: Request, path: str) -> Response:
        if path == "/episode/start":
            self.instruction = self.instruction or f"{FRAMING}\n\n{json.loads(request.body)}"
        elif path == "/episode/end" and self._reward is None:
            self._reward = -1.0
            with suppress(TypeError):  # Not a number is sent as null.
                self._reward = float(json.loads(request.body))
        elif file := self.file_at(path):
            kind = mimetypes.guess_type(file.name)[0] or "application/octet-stream"
            return Response(200, file.read_bytes(), {"content-type": kind})
        return Response(204 if path.startswith("/episode/") else 404)
