"""Opens runs so that longdesk's refusals reach the client."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from mcp.server.mcpserver.exceptions import ToolError as McpError

from longdesk.agent.runs import Run, RunStore
from longdesk.core.errors import LongdeskError, ToolError


@contextmanager
def opened(id: str) -> Iterator[Run]:
    with explained(), closing(RunStore().open(id)) as run:
        yield run


@contextmanager
def explained() -> Iterator[None]:
    """The client is told the text of only this one kind of error."""
    try:
        yield
    except (LongdeskError, ToolError, OSError) as error:
        raise McpError(str(error)) from error
