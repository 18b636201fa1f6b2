"""Files on their way to a worker and back, since machines need not share a disk."""

import zipfile
from pathlib import Path

from longdesk.agent.jobs.running.job import Job
from longdesk.agent.jobs.running.suites import suite_of

PIECE = 16 * 2**20


def pack(archive: Path, files: dict[str, Path]) -> None:
    with zipfile.ZipFile(archive, "w", strict_timestamps=False) as opened:
        for name, file in files.items():
            opened.write(file, name)


def unpack(archive: Path, folder: Path) -> None:
    """No name in it can lead out of the folder. Of a file's mode, only "it runs" is kept."""
    with zipfile.ZipFile(archive) as opened:
        for member in opened.infolist():
            path = Path(opened.extract(member, folder))
            if member.external_attr >> 16 & 0o100:
                path.chmod(path.stat().st_mode | 0o100)
    archive.unlink()


def tree(name: str, folder: Path) -> dict[str, Path]:
    found = (path for path in sorted(folder.rglob("*")) if path.is_file() or path.is_dir())
    return {f"{name}/{path.relative_to(folder)}": path for path in found}


def for_worker(job: Job) -> dict[str, Path]:
    root = job.task.file.resolve().parent
    own = suite_of(job.task).files(job.task)
    files = {f"task/{file.relative_to(root)}": file for file in own}
    files[f"task/{job.task.file.name}"] = job.task.file
    return files | tree(f"cache/{job.task.id}", job.cache)


def on_worker(job: Job, folder: Path) -> Job:
    """The same job, with the files of `for_worker` unpacked in `folder`."""
    task = job.task.model_copy(update={"file": folder / "task" / job.task.file.name})
    settings = job.settings.model_copy(update={"cache": folder / "cache", "kept_gb": 0})
    return job.model_copy(update={"task": task, "settings": settings})
