"""The CLI executor's tools."""

import time

from pydantic import Field

from longdesk.core.tool import Params, Tool, Toolbox, ToolResult
from longdesk.executors.cli import attempts, output
from longdesk.executors.cli.editor import EDIT_FILE, EditFile, Editor
from longdesk.executors.cli.session import Session
from longdesk.executors.context import ExecutorContext

DEFAULT_TIMEOUT_S = 120
BASH = (
    "Run a bash command and get its exit code and output, with stdout and stderr together. The "
    "working directory, variables and functions carry over to your next command; `set` options "
    "and job numbers do not. There is no terminal and no input, so a prompt gets end-of-file. "
    "Long output keeps its start and end, and names a file that holds all of it. A program "
    "started with & stays up, and you are told its pid and where its output goes."
)


class Bash(Params):
    command: str = Field(min_length=1)
    """One or more lines of bash."""
    timeout_s: float | None = Field(default=None, gt=0, le=86_400)
    """After this many seconds it is ended, with all that it started. By default 120."""


class CliTools(Toolbox):
    def __init__(self, context: ExecutorContext) -> None:
        self._context, self._session = context, Session(context)
        editor = Editor(context.computer.files, lambda: self._session.directory)
        super().__init__(
            [
                Tool("bash", BASH, Bash, self._bash),
                Tool("edit_file", EDIT_FILE, EditFile, editor.run),
            ]
        )

    def close(self, *, finished: bool) -> None:
        self._session.close(finished=finished)

    def _bash(self, params: Bash) -> ToolResult:
        session = self._session
        seconds = params.timeout_s or DEFAULT_TIMEOUT_S * self._context.computer.slowness
        began, directory = time.monotonic(), session.directory
        outcome = session.run(params.command, seconds)
        worked = not (outcome.exit_code or outcome.ended_by)
        attempt = attempts.judge(
            params.command,
            worked=worked,
            printed=f"{outcome.exit_code} {directory} {outcome.stdout.head}{outcome.stdout.tail}",
            seconds=time.monotonic() - began,
            jobs_are_running=session.jobs_are_running,
        )
        moved_to = session.directory if session.directory != directory else None
        text = output.describe(outcome, seconds, moved_to)
        return ToolResult(text, is_error=not worked, attempt=attempt)
