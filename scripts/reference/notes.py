"""What the source says of its fields and constants, which Python does not keep when it runs."""

import ast
import importlib
import inspect
import sys
from collections.abc import Iterator
from functools import cache
from itertools import pairwise, takewhile
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).parents[2]
FOLDERS = ("agent", "executors", "auditors", "documents", "vm", "core")
MARK = "#: "


class Constant(NamedTuple):
    file: Path
    name: str
    value: Any
    note: str


def field_notes(kind: type) -> dict[str, str]:
    """The docstring under each field, also of the fields that it inherits."""
    notes: dict[str, str] = {}
    for base in reversed(kind.__mro__):
        if base.__module__.startswith("longdesk."):
            notes |= _field_notes_in(base.__module__).get(base.__name__, {})
    return notes


@cache
def _field_notes_in(module: str) -> dict[str, dict[str, str]]:
    tree = ast.parse(inspect.getsource(sys.modules[module]))
    return {
        node.name: {
            ast.unparse(field.target): str(after.value.value)
            for field, after in pairwise(node.body)
            if isinstance(field, ast.AnnAssign)
            and isinstance(after, ast.Expr)
            and isinstance(after.value, ast.Constant)
        }
        for node in ast.walk(tree)
        if isinstance(node, ast.ClassDef)
    }


@cache
def marked_constants() -> list[Constant]:
    """Those of a module that have a `#:` comment on the lines above them."""
    files = (file for folder in FOLDERS for file in sorted((ROOT / folder).rglob("*.py")))
    return [constant for file in files for constant in _marked_in(file)]


def _marked_in(file: Path) -> Iterator[Constant]:
    if f"\n{MARK}" not in (source := file.read_text(encoding="utf-8")):
        return
    lines, relative = source.splitlines(), file.relative_to(ROOT)
    for node in ast.parse(source).body:
        above = list(takewhile(lambda it: it.startswith(MARK), reversed(lines[: node.lineno - 1])))
        if above and isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            name = ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target)
            note = " ".join(line.removeprefix(MARK) for line in reversed(above))
            yield Constant(relative, name, _value(relative, name, node.value), note)


def _value(file: Path, name: str, expression: ast.expr) -> Any:
    try:  # Some of the guest's modules cannot be imported on the host.
        return eval(ast.unparse(expression), {})
    except NameError:
        module = ".".join(("longdesk", *file.with_suffix("").parts)).removesuffix(".__init__")
        return getattr(importlib.import_module(module), name)
