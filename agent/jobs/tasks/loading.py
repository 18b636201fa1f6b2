"""Finds tasks from an index, a task file or a folder, as OSWorld lays them out."""

import ast
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from longdesk.agent.jobs.tasks.task import FolderName, Task
from longdesk.core.errors import UsageError

SUITE = Path(__file__).parents[1] / "suite" / "index.json"
MAX_FILE = 8 * 2**20
INDEX = TypeAdapter(dict[FolderName, list[FolderName]])
PLACES = (
    "examples/{domain}/{id}.json",
    "{domain}/{id}.json",
    "examples/{domain}/{id}.py",
    "{domain}/{id}.py",
    "task_class/task_{id}.py",
    "task_class/{domain}/task_{id}.py",
)
CLASS_FIELDS = {"id", "instruction", "proxy", "answers", "requires", "platform", "related_apps"}
TASK_KEYS = {"instruction", "evaluator", "id"}


@dataclass(frozen=True)
class ListedTask:
    domain: str
    id: str
    task: Task | None
    problem: str = ""
    """Why an index's task cannot be read. It stays in the count as an error."""

    @property
    def name(self) -> str:
        return f"{self.domain}/{self.id}"


def listed_tasks(source: Path) -> Iterator[ListedTask]:
    return _entries(_locate(source))


def chosen(
    listed: Iterable[ListedTask], source: Path, domains: Sequence[str], ids: Sequence[str]
) -> list[ListedTask]:
    """An id may be given by its start, unless some task has exactly that id."""
    entries = list(listed)
    if not entries:
        raise UsageError(f"{source} lists no tasks.")
    if twice := [name for name, n in Counter(entry.name for entry in entries).items() if n > 1]:
        raise UsageError(f"{source} has more than one task named {twice[0]}.")
    known = sorted({entry.domain for entry in entries})
    if unknown := [domain for domain in domains if domain not in known]:
        raise UsageError(f"{source} has no domain {unknown[0]}. It has: {', '.join(known)}.")
    entries = [entry for entry in entries if not domains or entry.domain in domains]
    wanted = {entry.name for start in ids for entry in _with_id(entries, start)}
    return [entry for entry in entries if not ids or entry.name in wanted]


def load_task(file: Path, domain: str | None = None) -> Task:
    file = file.absolute()
    fields = _class_fields(file) if file.suffix == ".py" else read_json(file)
    if not isinstance(fields, dict):
        raise UsageError(f"{file} is not a task: it should hold one JSON object.")
    if domain is None and file.parent.parent.name == "examples":
        domain = file.parent.name
    place = {"file": file} | ({"domain": domain} if domain else {})
    try:
        return Task.model_validate({"id": file.stem} | fields | place)
    except ValidationError as error:
        raise UsageError(f"{file} is not a valid task: {first_problem(error)}") from error


def _locate(source: Path) -> Path:
    if not source.exists():
        raise UsageError(f"There is no index or task file {source}.")
    if not source.is_dir():
        return source
    for name in ("evaluation_examples/test_all.json", "test_all.json", "index.json"):
        if (source / name).is_file():
            return source / name
    return source


def _entries(source: Path) -> Iterator[ListedTask]:
    if source.is_dir():
        files = sorted([*source.glob("*.json"), *source.glob("task_*.py")])
    elif source.suffix == ".py" or _is_task(content := read_json(source)):
        files = [source]
    else:
        yield from _indexed(source, content)
        return
    for task in map(load_task, files):
        yield ListedTask(task.domain, task.id, task)


def _is_task(content: Any) -> bool:
    return isinstance(content, dict) and any(
        not isinstance(content.get(key, []), list) for key in TASK_KEYS
    )


def _indexed(index: Path, content: Any) -> Iterator[ListedTask]:
    try:
        listed = INDEX.validate_python(content)
    except ValidationError as error:
        raise UsageError(
            f"{index} is neither a task nor an index of ids by domain: {first_problem(error)}"
        ) from error
    for domain, ids in listed.items():
        for id in dict.fromkeys(ids):
            places = [index.parent / place.format(domain=domain, id=id) for place in PLACES]
            try:
                task = load_task(next(filter(Path.is_file, places), places[0]), domain)
            except UsageError as error:
                yield ListedTask(domain, id, None, str(error))
            else:
                yield ListedTask(domain, id, task)


def _with_id(entries: list[ListedTask], start: str) -> list[ListedTask]:
    exact = [entry for entry in entries if start in (entry.id, entry.name)]
    if found := exact or [entry for entry in entries if start and entry.id.startswith(start)]:
        return found
    raise UsageError(f"None of the chosen tasks has the id {start!r}.")


def read_file(file: Path) -> bytes:
    try:
        with file.open("rb") as opened:
            data = opened.read(MAX_FILE + 1)
    except OSError as error:
        raise UsageError(f"{file} cannot be read: {error.strerror}.") from error
    if len(data) > MAX_FILE:
        raise UsageError(f"{file} is larger than the limit of {MAX_FILE // 2**20} MiB.")
    return data


def read_json(file: Path) -> Any:
    try:
        return json.loads(read_file(file))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{file} is not JSON: {error}.") from error


def _class_fields(file: Path) -> dict[str, Any]:
    """A task class is code, so it is only ever run confined. Here its literals are read."""
    try:
        tree = ast.parse(read_file(file), file.name)
    except (SyntaxError, ValueError) as error:
        raise UsageError(f"{file} is not Python: {error}.") from error
    classes = [node for node in tree.body if isinstance(node, ast.ClassDef)]
    if not classes:
        raise UsageError(f"{file} holds no task class.")
    fields: dict[str, Any] = {"id": file.stem.removeprefix("task_")}
    fields["instruction"] = "(computed by the task class)"
    for statement in (statement for node in classes for statement in node.body):
        match statement:
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=value)
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
            ) if name in CLASS_FIELDS:
                try:
                    fields[name] = ast.literal_eval(value)
                except ValueError:
                    continue
    return fields


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    place = ".".join(str(part) for part in problem["loc"] if "[" not in str(part))
    return f"{place}{': ' if place else ''}{problem['msg'].removeprefix('Value error, ')}."
