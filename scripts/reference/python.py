"""The functions and classes that users' programs may import. All other names may change."""

import ast
import importlib
import inspect
import textwrap
from typing import Any

from scripts.reference.markdown import Blocks, code, paragraphs, prose, table
from scripts.reference.notes import field_notes

PUBLIC = {
    "agent.api": "run_task resume_task apply_task",
    "agent.routines.api": "save_routine run_routine list_routines show_routine remove_routine",
    "agent.routines.schedules.api": (
        "schedule_routine change_schedule pause_schedule list_schedules show_schedule "
        "remove_schedule"
    ),
    "agent.journal.events": "Asked",
    "core.errors": "LongdeskError UsageError ProviderError",
    "agent.backends.adapter": "AgentAdapter ModelChoice",
    "agent.episode": "Episode EpisodeEnded",
    "agent.jobs.builtin.saved": (
        "sheet_rows csv_rows sheet document presentation paragraphs pdf_pages text members plain "
        "near numbers unchanged"
    ),
}


def page() -> Blocks:
    yield "A `RunSummary` is [the object that `--json` prints](results.md#a-run)."
    for path, names in PUBLIC.items():
        module = importlib.import_module(f"longdesk.{path}")
        yield f"## {module.__name__}"
        for name in names.split():
            yield f"### {name}"
            found = getattr(module, name)
            yield from _class(found) if inspect.isclass(found) else _function(found)


def _function(function: Any) -> Blocks:
    yield f"```python\n{_signature(function)}\n```"
    yield paragraphs(function.__doc__)


def _class(kind: type) -> Blocks:
    yield paragraphs(kind.__doc__) if _has_docstring(kind) else ""
    notes = field_notes(kind)
    rows = [[code(name), prose(notes.get(name))] for name in inspect.get_annotations(kind)]
    rows += [
        [code(_signature(member)), prose(member.__doc__)]
        for name, member in vars(kind).items()
        if inspect.isfunction(member) and not name.startswith("_")
    ]
    yield table(["Member", "Meaning"], rows)


def _has_docstring(kind: type) -> bool:
    """A dataclass makes one up from its fields."""
    return not (kind.__doc__ or "").startswith(f"{kind.__name__}(")


def _signature(function: Any) -> str:
    """As it is written, with the short names of its types."""
    node = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    assert isinstance(node, ast.FunctionDef) and node.returns
    return f"{node.name}({ast.unparse(node.args)}) -> {ast.unparse(node.returns)}"
