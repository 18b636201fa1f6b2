"""The files that a task names by URL, kept in upstream's cache layout."""

import http.client
import posixpath
import secrets
import urllib.parse
import urllib.request
import uuid
from collections.abc import Callable
from pathlib import Path

from longdesk.agent.jobs.tasks.examiner import ExaminerError
from longdesk.agent.jobs.tasks.task import Task

MAX_DOWNLOAD = 4 * 2**30
TIMEOUT_S = 60


def cache_name(url: str, guest_path: str) -> str:
    return f"{uuid.uuid5(uuid.NAMESPACE_URL, url)}_{posixpath.basename(guest_path)}"


def kept_inside(name: str) -> str:
    if name.startswith("/") or ".." in name.split("/"):
        raise ExaminerError(f"The file name {name} leads out of the task's cache folder.")
    return name


def wanted_files(task: Task) -> dict[str, str]:
    """URLs, by the name that each has in the task's cache folder."""
    wanted = {}
    try:
        for step in task.steps:
            for file in step.parameters["files"] if step.type == "download" else ():
                wanted[cache_name(file["url"], file["path"])] = file["url"]
        for getter in task.evaluator.getters if task.evaluator else ():
            if getter.get("type") == "cloud_file":
                names, urls = getter["dest"], getter["path"]
                wanted |= zip(names, urls, strict=True) if getter.get("multi") else [(names, urls)]
        return {kept_inside(name): url for name, url in wanted.items()}
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise ExaminerError(
            "Each download needs a url and a path, and each cloud_file a path and a dest."
        ) from error


def missing_files(task: Task, cache: Path) -> dict[str, str]:
    return {name: url for name, url in wanted_files(task).items() if not (cache / name).is_file()}


def fetch_missing(task: Task, cache: Path, check: Callable[[], None] = lambda: None) -> None:
    for name, url in missing_files(task, cache).items():
        try:
            _fetch(url, cache / name, check)
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise ExaminerError(f"{url} could not be downloaded: {error}") from error


def _fetch(url: str, target: Path, check: Callable[[], None]) -> None:
    """Only a whole file gets its name, since what is in the cache is never fetched again."""
    if urllib.parse.urlsplit(url).scheme not in ("http", "https"):
        raise ValueError("only http and https addresses are fetched")
    target.parent.mkdir(parents=True, exist_ok=True)
    part = target.with_name(f".{secrets.token_hex(6)}.part")
    address = urllib.parse.quote(url, safe="%/:=&?~#+!$,;'@()*[]")
    try:
        with (
            urllib.request.urlopen(address, timeout=TIMEOUT_S) as response,
            part.open("wb") as file,
        ):
            while chunk := response.read(2**20):
                check()
                if file.write(chunk) and file.tell() > MAX_DOWNLOAD:
                    raise ValueError(f"it is larger than {MAX_DOWNLOAD // 2**30} GiB")
            if response.length:
                raise ValueError("the connection closed early")
        part.replace(target)
    finally:
        part.unlink(missing_ok=True)
