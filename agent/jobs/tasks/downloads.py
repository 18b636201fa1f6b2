"""The files that a task names by URL, kept in upstream's cache layout."""

import http.client
import posixpath
import urllib.parse
import urllib.request
import uuid
from collections.abc import Callable
from pathlib import Path

from longdesk.agent.jobs.tasks.evaluator import EvaluatorError
from longdesk.agent.jobs.tasks.task import Task
from longdesk.core.files import replacing

MAX_DOWNLOAD = 4 * 2**30
TIMEOUT_S = 60


def cache_name(url: str, guest_path: str) -> str:
    return f"{uuid.uuid5(uuid.NAMESPACE_URL, url)}_{posixpath.basename(guest_path)}"


def kept_inside(name: str) -> str:
    if name.startswith("/") or ".." in name.split("/"):
        raise EvaluatorError(f"The file name {name} leads out of the task's cache folder.")
    return name


def missing_files(task: Task, cache: Path) -> dict[str, str]:
    """URLs, by the name that each is to have in the task's cache folder."""
    wanted = {}
    try:
        for step in task.steps:
            for file in step.parameters["files"] if step.type == "download" else ():
                wanted[cache_name(file["url"], file["path"])] = file["url"]
        for getter in task.getters:
            if getter.get("type") == "cloud_file":
                names, urls = getter["dest"], getter["path"]
                wanted |= zip(names, urls, strict=True) if getter.get("multi") else [(names, urls)]
        paths = {name: cache / kept_inside(name) for name in wanted}
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise EvaluatorError(
            "Each download needs a url and a path, and each cloud_file a path and a dest."
        ) from error
    return {name: url for name, url in wanted.items() if not paths[name].is_file()}


def fetch_missing(task: Task, cache: Path, check: Callable[[], None] = lambda: None) -> None:
    for name, url in missing_files(task, cache).items():
        try:
            _fetch(url, cache / name, check)
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise EvaluatorError(f"{url} could not be downloaded: {error}") from error


def _fetch(url: str, target: Path, check: Callable[[], None]) -> None:
    """Only a whole file gets its name, since what is in the cache is never fetched again."""
    if urllib.parse.urlsplit(url).scheme not in ("http", "https"):
        raise ValueError("only http and https addresses are fetched")
    target.parent.mkdir(parents=True, exist_ok=True)
    address = urllib.parse.quote(url, safe="%/:=&?~#+!$,;'@()*[]")
    with (
        replacing(target) as part,
        urllib.request.urlopen(address, timeout=TIMEOUT_S) as response,
        part.open("wb") as file,
    ):
        while chunk := response.read(2**20):
            check()
            if file.write(chunk) and file.tell() > MAX_DOWNLOAD:
                raise ValueError(f"it is larger than {MAX_DOWNLOAD // 2**30} GiB")
        if response.length:
            raise ValueError("the connection closed early")
