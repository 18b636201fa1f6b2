"""What a check is given: text, rules, or the path of a copy on the host."""

import io
import posixpath
import re
import shlex
import zipfile
import zlib
from abc import abstractmethod
from contextlib import suppress
from pathlib import Path
from typing import Any

from longdesk.agent.jobs.builtin.context import Context, Parameters, WithCommand, beside
from longdesk.agent.jobs.tasks.evaluator import EvaluatorError

WEB_APP_STATE = "state.json"
#: Files in a folder that a job's check is given.
MAX_FILES = 5000
#: The size of a folder that a job's check is given.
MAX_BYTES = 512 * 2**20
FORMULA_WITHOUT_VALUE = re.compile(rb"(</f>|<f [^<>]*/>)\s*(<v\s*/>|<v></v>)?\s*</c>")
CALCULATE = """
work=$(mktemp -d) && cat > "$work/book.xlsx" && cd "$work" &&
soffice "-env:UserInstallation=file://$work/profile" --headless --convert-to xlsx --outdir out \\
    book.xlsx >&2 && echo "$work"
"""


class Getter(Parameters):
    type: str

    @abstractmethod
    def get(self, context: Context) -> Any: ...


class Rule(Getter):
    """Gives its `rules` as they are."""

    rules: Any

    def get(self, context: Context) -> Any:
        return self.rules


class CommandOutput(WithCommand, Getter):
    """What a command prints: its errors for `vm_command_error`, and otherwise its output."""

    def get(self, context: Context) -> str:
        done = context.actions.execute(self.command, self.shell)
        return done.stderr if self.type == "vm_command_error" else done.stdout


class LocalFile(Getter):
    """A file or folder beside the task file."""

    path: str

    def local_paths(self) -> list[str]:
        return [self.path]

    def get(self, context: Context) -> Path:
        return beside(context.inputs.task, self.path)


class CacheFile(Getter):
    """A step's saved output, or for `cloud_file` the download of the URL in `path`."""

    path: str
    dest: str = ""

    def get(self, context: Context) -> Path:
        if not (file := context.cached(self.dest or self.path)).is_file():
            raise EvaluatorError(f"The cache lacks {file}.")
        return file


class GuestFile(Getter):
    """A copy of the guest's file. If there is none, nothing is at the path that the check gets.

    A workbook whose formulas were saved without values is first calculated by LibreOffice.
    """

    path: str
    dest: str = ""

    def get(self, context: Context) -> Path:
        copy = context.new_folder() / (posixpath.basename(self.dest or self.path) or "file")
        if (data := context.actions.fetch(self.path)) is not None:
            _keep(data, copy, context)
        return copy


class GuestFolder(Getter):
    """Its files at any depth, without hidden ones such as an app's locks, and without links."""

    path: str

    def get(self, context: Context) -> Path:
        computer, copy = context.computer, context.new_folder()
        root = computer.files.absolute(self.path)
        search = f"cd {shlex.quote(root)} && find . -name '.?*' -prune -o -type f -printf '%P\\0'"
        found = computer.shell.run(search, timeout=60, clean=True)
        if found.timed_out:
            raise EvaluatorError(f"{root} could not be listed in time.")
        names, room = found.stdout.split("\0")[:-1], MAX_BYTES
        if len(names) > MAX_FILES:
            raise EvaluatorError(f"{root} holds more than the limit of {MAX_FILES:,} files.")
        for name in names:
            if not (copy / name).resolve().is_relative_to(copy.resolve()):
                raise EvaluatorError(f"The listing of {root} leads out of it.")
            if (data := context.actions.fetch(f"{root}/{name}")) is not None:
                if (room := room - len(data)) < 0:
                    raise EvaluatorError(f"{root} holds more than {MAX_BYTES // 2**20} MiB.")
                _keep(data, copy / name, context)
        return copy


class WebAppState(Getter):
    """A JSON file with what the task's web app last reported."""

    def get(self, context: Context) -> Path:
        if not (file := context.inputs.scratch / WEB_APP_STATE).exists():
            raise EvaluatorError("The task names no web_app, so there is no state to get.")
        return file


def _keep(data: bytes, copy: Path, context: Context) -> None:
    if copy.suffix == ".xlsx" and _has_formulas_without_values(data):
        data = _calculated(data, context)
    copy.parent.mkdir(parents=True, exist_ok=True)
    copy.write_bytes(data)


def _has_formulas_without_values(workbook: bytes) -> bool:
    """Scripts save workbooks so. They are right all the same: any app calculates on opening."""
    damaged = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)
    with suppress(*damaged), zipfile.ZipFile(io.BytesIO(workbook)) as archive:
        sheets = [name for name in archive.namelist() if name.startswith("xl/worksheets/")]
        for name in sheets[:50]:
            with archive.open(name) as sheet:
                if FORMULA_WITHOUT_VALUE.search(sheet.read(2**23)):
                    return True
    return False


def _calculated(workbook: bytes, context: Context) -> bytes:
    done = context.computer.shell.run(CALCULATE, timeout=180, clean=True, stdin=workbook)
    if done.exit_code:
        raise EvaluatorError("LibreOffice on the guest could not calculate a workbook's formulas.")
    work = done.stdout.strip()
    calculated = context.actions.fetch(f"{work}/out/book.xlsx")
    context.computer.shell.run(f"rm -rf {shlex.quote(work)}", timeout=60, clean=True)
    return calculated or workbook


GETTERS: dict[str, type[Getter]] = {
    "cache_file": CacheFile,
    "cloud_file": CacheFile,
    "local_file": LocalFile,
    "rule": Rule,
    "vm_command_error": CommandOutput,
    "vm_command_line": CommandOutput,
    "vm_file": GuestFile,
    "vm_folder": GuestFolder,
    "web_app_state": WebAppState,
}
