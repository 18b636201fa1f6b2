"""`read_file` for an executor. What it reads is no evidence, so no copy is kept."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from longdesk.core.blobs import BlobStore
from longdesk.core.tool import Tool, ToolResult
from longdesk.documents.paths import PathReader
from longdesk.documents.tool import READ_FILE, ReadFile
from longdesk.executors.context import ExecutorContext


@contextmanager
def reader(context: ExecutorContext) -> Iterator[PathReader]:
    with TemporaryDirectory(prefix="reading-", dir=context.scratch) as folder:
        files, copies = context.computer.read_only.files, BlobStore(Path(folder))
        yield PathReader(files, copies, context.vision, context.check_stop, writing=context.writing)


def reading_tool(context: ExecutorContext, folder: Callable[[], str] = str) -> Tool[ReadFile]:
    """Relative paths start at `folder`, or else at the home."""

    def placed(path: str) -> str:
        return context.computer.files.absolute(path, folder()) if folder() else path

    def read(asked: ReadFile) -> ToolResult:
        with reader(context) as files:
            return files.answer(asked.model_copy(update={"path": placed(asked.path)}))

    return Tool("read_file", READ_FILE, ReadFile, read)
