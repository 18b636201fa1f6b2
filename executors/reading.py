"""`read_file` for an executor. What it reads is no evidence, so no copy is kept."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from longdesk.core.blobs import BlobStore
from longdesk.core.text import quoted
from longdesk.core.tool import Tool, ToolResult
from longdesk.documents.paths import PathReader
from longdesk.documents.tool import READ_FILE, ReadFile
from longdesk.documents.wildcards import fixed_part, is_pattern
from longdesk.executors.context import ExecutorContext


@contextmanager
def reader(context: ExecutorContext) -> Iterator[PathReader]:
    with TemporaryDirectory(prefix="reading-", dir=context.scratch) as folder:
        files, copies = context.computer.read_only.files, BlobStore(Path(folder))
        yield PathReader(files, copies, context.vision, context.check_stop, writing=context.writing)


class ReadInShell(ReadFile):
    path: str
    """Absolute, or from the working directory."""


def reading_tool(context: ExecutorContext, folder: Callable[[], str] | None = None) -> Tool[Any]:
    """With a `folder`, a relative path is looked for there, and then in the home folder."""
    files = context.computer.files

    def placed(path: str) -> str:
        here, at_home = files.absolute(path, folder() if folder else ""), files.absolute(path)
        return at_home if here != at_home and not exists(here) and exists(at_home) else here

    def exists(path: str) -> bool:
        return files.stat(fixed_part(path) if is_pattern(files, path) else path).kind != "missing"

    def read(asked: ReadFile) -> ToolResult:
        path, also = placed(asked.path), list(map(placed, asked.also))
        with reader(context) as paths:
            result = paths.answer(asked.model_copy(update={"path": path, "also": also}))
        if folder and files.absolute(asked.path, folder()) != files.absolute(asked.path):
            return replace(result, text=f"{quoted(path)}: {result.text}")
        return result

    return Tool("read_file", READ_FILE, ReadInShell if folder else ReadFile, read)
