"""Reads `DOMAIN/ID.md` by upstream's rules, so that the agent gets the same prompt.

Skills, Automated Checks and `timeout_seconds` go unused, as in the paper's runs. A bare name
under Env is not filled in from the user's environment.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from pydantic import ValidationError

from longdesk.agent.jobs.tasks.loading import ListedTask, first_problem, read_file
from longdesk.agent.jobs.tasks.task import Task
from longdesk.core.encoding import encoding_of
from longdesk.core.errors import UsageError

DOMAINS = ("DAV", "DES", "DOC", "DSK", "GAM", "OPS", "SPA", "WEB")
HEADER = re.compile(r"(?:\s*+<!--.*?-->)*+\s*---[ \t]*\n(.*?)\n---[ \t]*\n", re.DOTALL)
INSTALLS = re.compile(
    r"\b(apt|apt-get|pip3?|npm|snap)\b.* (install|ci)\b"
    r"|\b(curl|wget|git clone)\b.*https?://(?!localhost\b|127\.)"
)
ID = re.compile(r"""^id: *["']?(.*?)["']? *(?: #.*)?$""", re.MULTILINE)


class WeaveTask(Task):
    suite: ClassVar[str] = "weavebench"

    warmup: str = ""
    variables: tuple[str, ...] = ()
    """Lines of `NAME=VALUE`, in the shell's syntax."""
    workspace: Path | None = None
    """Holds `exec` and `tmp` for the machine, and `gt` for the judge alone."""

    @property
    def installs(self) -> bool:
        return bool(INSTALLS.search(self.warmup))


def task_files(source: Path) -> list[Path]:
    """Of a checkout, its `tasks` folder, one domain or one task."""
    source = source.absolute()
    if source.is_file():
        return [source] if source.suffix == ".md" and source.parent.name in DOMAINS else []
    roots = (source, source / "tasks", source / "cache/tasks")
    folders = [source] if source.name in DOMAINS else [r / it for r in roots for it in DOMAINS]
    return [file for folder in folders for file in sorted(folder.glob("[!.]*.md"))]


def listed(source: Path) -> Iterator[ListedTask]:
    for file in task_files(source):
        try:
            task = load(file)
        except UsageError as error:
            name = re.sub(r"[^\w.+-]", "_", file.stem)[:100]
            yield ListedTask(file.parent.name, name, None, str(error))
        else:
            yield ListedTask(task.domain, task.id, task)


def load(file: Path) -> WeaveTask:
    data = read_file(file)
    text = data.decode(encoding_of(data) or "utf-8", "replace").lstrip("\ufeff")
    text = text.replace("\r\n", "\n")
    if not (header := HEADER.match(text)):
        raise UsageError(f"{file} does not open with a header between two lines of ---.")
    # A heading inside a code block also starts a section, as it does upstream.
    pieces = re.split(r"^##[ \t]+(.+)$", text[header.end() :], flags=re.MULTILINE)[1:]
    sections = dict(zip(map(str.strip, pieces[::2]), map(str.strip, pieces[1::2]), strict=True))
    if not sections.get("Prompt"):
        raise UsageError(f"{file} has no Prompt section.")
    id, domain = stated[1] if (stated := ID.search(header[1])) else file.stem, file.parent.name
    workspace = file.parents[1] / "workspace" / domain / id.removeprefix(f"{domain}_")
    lines = map(str.strip, _unfenced(sections.get("Env", "")).splitlines())
    try:
        return WeaveTask(
            id=id,
            domain=domain,
            file=file,
            instruction=sections["Prompt"],
            locale="en_US",
            warmup=_unfenced(sections.get("Warmup", "")),
            variables=tuple(line for line in lines if re.match(r"[A-Za-z_]\w*=", line)),
            workspace=workspace if workspace.is_dir() else None,
        )
    except ValidationError as error:
        raise UsageError(f"{file} is not a valid task: {first_problem(error)}") from error


def _unfenced(section: str) -> str:
    return re.sub(r"\A```.*|```\Z", "", section).strip()
