"""The CLI executor's tools."""

import time

from pydantic import Field

from longdesk.core.errors import ToolError
from longdesk.core.tool import Attempt, Content, Params, Tool, Toolbox, ToolResult
from longdesk.executors import surroundings
from longdesk.executors.cli import attempts, output
from longdesk.executors.cli.editor import EDIT_FILE, EditFile, Editor
from longdesk.executors.cli.session import Session
from longdesk.executors.context import ExecutorContext
from longdesk.executors.reading import reading_tool

#: How long a command or an office script may run, unless the executor asks for more.
DEFAULT_TIMEOUT_S = 120
BASH = (
    "Run bash, with no terminal or input. You get the exit code, the output and the files that "
    "changed. The directory, variables and functions carry over; `set` options and job numbers "
    "do not. A program started with & stays up."
)
POWERSHELL = (
    "Run PowerShell, with no terminal or input. You get the output and the last statement's exit "
    "code. The directory and $env: variables carry over; other variables do not."
)
SHELLS = {
    "darwin": ("bash", BASH.replace(", the output and the files that changed", " and the output")),
    "win32": ("powershell", POWERSHELL),
}
OFFICE = """\
Run Python on a document in LibreOffice: the open one, else it is opened for the script, or made \
if the path is new. `doc` is its UNO object. Output and the last line's value are shown. Loops \
over cells are fast. Also defined:
save() recalculates and saves, in the file's format; save("x.pdf") writes a copy in another. \
An open document is saved only so; any other also when the script changed it and succeeded.
cells("Sheet1.A1:C9") is a range, cells("Sheet1") the used one; outline() is a summary.
css is com.sun.star, as in css.awt.FontWeight.BOLD, css.awt.Size(9, 9); props(Name=value) \
gives PropertyValues; dispatch("Name", Arg=value) runs a .uno: command on the selection.
chart("column|bar|line|area|pie", data, at?, title?) adds one and returns it. `data` has a \
heading row and labels first: "A1:A9;C1:C9" in Calc, else a list of rows. `at` is a cell's \
address, a paragraph or a slide. An existing chart is its frame's or shape's `.Model`.
load(path) gives another document; revert() reads the file again."""


class Bash(Params):
    command: str = Field(min_length=1)
    timeout_s: float | None = Field(default=None, gt=0, le=86_400)
    """By default 120."""


class Office(Params):
    path: str = Field(min_length=1)
    script: str
    timeout_s: float | None = Field(default=None, gt=0, le=86_400)


class CliTools(Toolbox):
    def __init__(self, context: ExecutorContext) -> None:
        self._context, self._session = context, Session(context)
        editor = Editor(context.computer, self._session.absolute)
        system = context.computer.system
        super().__init__(
            [
                Tool(*SHELLS.get(system, ("bash", BASH)), Bash, self._bash),
                Tool("edit_file", EDIT_FILE, EditFile, editor.run),
                reading_tool(context, lambda: self._session.directory),
                *[Tool("office", OFFICE, Office, self._office)] * (system == "linux"),
            ]
        )

    def opening(self) -> Content:
        computer = self._context.computer
        computer.shell.start_watching(computer.verbatim.home)
        return [text for text in [surroundings.describe(computer)] if text]

    def close(self, *, finished: bool) -> None:
        self._session.close(finished=finished)

    def _bash(self, params: Bash) -> ToolResult:
        session, seconds = self._session, self._seconds(params.timeout_s)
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
        text = output.describe(outcome, seconds, moved_to) + self._advice(outcome.stdout.text)
        surprise = bool(outcome.changed.in_office)
        return ToolResult(text, is_error=not worked, attempt=attempt, needs_reading=surprise)

    def _office(self, params: Office) -> ToolResult:
        seconds, key = self._seconds(params.timeout_s), f"{params.path}\n{params.script}"
        try:
            outcome = self._session.run_in_office(params.path, params.script, seconds)
        except ToolError as error:
            return ToolResult(str(error), is_error=True, attempt=Attempt(key, worked=False))
        text = output.describe_script(outcome)
        text += self._advice(text) if outcome.failed else ""
        attempt, surprise = Attempt(key, worked=not outcome.failed), outcome.unsaved
        return ToolResult(text, is_error=outcome.failed, attempt=attempt, needs_reading=surprise)

    def _seconds(self, asked: float | None) -> float:
        return asked or DEFAULT_TIMEOUT_S * self._context.computer.slowness

    def _advice(self, printed: str) -> str:
        programs, modules = output.missing_software(printed)
        if not (programs or modules):
            return ""
        sentences = self._context.computer.shell.how_to_install(programs, modules)
        return "".join(f"\n[{output.readable(sentence)}]" for sentence in sentences)
