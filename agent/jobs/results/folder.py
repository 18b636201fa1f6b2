"""A results folder: OSWorld's layout, and what a batch needs in order to resume.

A job's folder is `longdesk/screenshot/MODEL/DOMAIN/ID`, with `baseline` first for that side, and
`MODEL-repeat2` for a later repeat. Only a scored job has `result.txt`.
"""

import json
import re
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, Field, ValidationError

from longdesk.agent.jobs.results.result import JobResult
from longdesk.agent.jobs.tasks.task import FolderName
from longdesk.core.errors import UsageError
from longdesk.core.files import write_whole

MANIFEST = "batch.json"
SPENDING = "spending.txt"


class Planned(BaseModel):
    domain: FolderName
    id: FolderName
    repeats: int = 1
    digest: str = ""
    """Of the task as it was when it was scored."""


class Origin(BaseModel):
    """What another person needs, beside the settings and the tasks' digests, to do the same."""

    command: str
    """Without model servers, keys and the places of folders."""
    copy_commit: str
    """Of the suite's copy, if Git knows it."""
    longdesk: str
    source_digest: str
    """Of longdesk's own code and prompts."""
    platform: str
    date: str


class Manifest(BaseModel):
    agent: Literal["longdesk", "baseline"]
    model: str
    settings: dict[str, Any]
    """Those that bear on a score, and so must not change within one folder."""
    tasks: list[Planned] = Field(default_factory=list)
    origins: list[Origin] = Field(default_factory=list)
    """One more each time that it is resumed in another way, or on another day."""

    @property
    def title(self) -> str:
        return f"{self.model}, {'baseline' if self.agent == 'baseline' else 'full loop'}"


class ResultsFolder:
    def __init__(self, path: Path, manifest: Manifest) -> None:
        self.path, self.manifest = path, manifest
        self._spending = threading.Lock()

    @classmethod
    def open(cls, path: Path) -> "ResultsFolder":
        try:
            return cls(path, Manifest.model_validate_json((path / MANIFEST).read_bytes()))
        except (FileNotFoundError, NotADirectoryError) as error:
            raise UsageError(f"{path} holds no results of `longdesk jobs run`.") from error
        except ValidationError as error:
            raise UsageError(f"{path / MANIFEST} is damaged, or is not longdesk's.") from error

    @classmethod
    @contextmanager
    def hold(cls, path: Path, wanted: Manifest) -> Iterator["ResultsFolder"]:
        """Start a batch here, or add to the one that is here, as its only writer."""
        if path.exists() and not path.is_dir():
            raise UsageError(f"{path} is a file. --results takes a folder.")
        path.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(path / ".lock").acquire(blocking=False)
        except Timeout as error:
            raise UsageError(f"Another batch is writing to {path}.") from error
        with held:
            results = cls(path, wanted)
            if (path / MANIFEST).exists():
                results._continue(cls.open(path))
            elif taken := [*path.glob("summary.*"), *path.glob(wanted.agent)]:
                raise UsageError(f"{taken[0]} would be overwritten. Choose another --results.")
            write_whole(path / MANIFEST, results.manifest.model_dump_json(indent=2))
            yield results

    def folder(self, domain: str, id: str, repeat: int) -> Path:
        """Each repeat looks like a model of its own, so that upstream's scripts can read it."""
        model = re.sub(r"[^\w.-]+", "-", self.manifest.model).strip(".-")[:100]
        model += f"-repeat{repeat}" if repeat > 1 else ""
        return self.path / self.manifest.agent / "screenshot" / model / domain / id

    def result(self, domain: str, id: str, repeat: int) -> JobResult:
        folder = self.folder(domain, id, repeat)
        try:
            result = JobResult.model_validate_json((folder / "result.json").read_bytes())
            # As upstream has it, deleting result.txt asks for the task to be run again.
            if result.state != "scored" or (folder / "result.txt").exists():
                return result
        except (FileNotFoundError, ValidationError):
            pass
        return JobResult(domain=domain, id=id, repeat=repeat, state="unfinished")

    def results(self) -> list[JobResult]:
        return [
            self.result(task.domain, task.id, repeat)
            for task in self.manifest.tasks
            for repeat in range(1, task.repeats + 1)
        ]

    def cleared(self, domain: str, id: str, repeat: int) -> Path:
        """The job's folder, without what an attempt that was not scored left there."""
        folder = self.folder(domain, id, repeat)
        if folder.exists():
            shutil.rmtree(folder)
        folder.mkdir(parents=True)
        return folder

    def record(self, result: JobResult) -> None:
        folder = self.folder(result.domain, result.id, result.repeat)
        folder.mkdir(parents=True, exist_ok=True)
        write_whole(folder / "result.json", result.model_dump_json(indent=2))
        if result.state == "scored":
            write_whole(folder / "result.txt", f"{result.score}\n")

    def spend(self, usd: float) -> None:
        """Kept apart from results, because an attempt that was killed cost money too."""
        with self._spending, (self.path / SPENDING).open("a", encoding="ascii") as file:
            file.write(f"{usd:.6f}\n")

    def spent(self) -> float:
        file = self.path / SPENDING
        amounts = re.findall(rb"(?m)^\d+\.\d{6}$", file.read_bytes()) if file.exists() else []
        return sum(map(float, amounts))

    def _continue(self, earlier: "ResultsFolder") -> None:
        scored = {result.name for result in earlier.results() if result.state == "scored"}
        old, new = _terms(earlier.manifest), _terms(self.manifest)
        if changed := [name for name in new if name in old and old[name] != new[name]]:
            if not scored:
                return
            was = json.dumps(old[changed[0]], ensure_ascii=False)
            raise UsageError(
                f"{self.path} holds results made with {changed[0]} = {was}. Use the same "
                "settings to resume, or choose another --results."
            )
        tasks = {f"{task.domain}/{task.id}": task for task in earlier.manifest.tasks}
        for task in self.manifest.tasks:
            name = f"{task.domain}/{task.id}"
            if before := tasks.get(name):
                if name in scored and task.digest not in ("", before.digest):
                    raise UsageError(
                        f"The task {name} has changed since it was scored in {self.path}. Delete "
                        "its result.txt to run it again, or choose another --results."
                    )
                task.repeats = max(task.repeats, before.repeats)
                task.digest = task.digest or before.digest
            tasks[name] = task
        self.manifest.tasks = list(tasks.values())
        known = earlier.manifest.origins
        self.manifest.origins = known + [it for it in self.manifest.origins if it not in known]


def _terms(manifest: Manifest) -> dict[str, Any]:
    return {"agent": manifest.agent, "model": manifest.model, **manifest.settings}
