"""The `edit_file` tool.

A file keeps its encoding, line endings, mode, owner and links. Nothing changes if the new text does
not fit the encoding, the disk is full, or another program wrote to the file meanwhile.
"""

import re
import unicodedata
from collections.abc import Callable
from itertools import islice
from typing import Literal, Self

from pydantic import Field, model_validator

from longdesk.core.errors import ToolError
from longdesk.core.tool import Attempt, Params, ToolResult
from longdesk.executors.cli.output import open_in_office
from longdesk.executors.cli.text_file import NEWLINE, TextFile
from longdesk.vm.computer import Computer

#: The largest file that `edit_file` can change.
MAX_BYTES = 16 * 2**20
SNIPPET_CHARACTERS = 2000
LINE_CHARACTERS = 2000
CONTEXT_LINES = 3
EDIT_FILE = (
    "Write a text file with no shell quoting. `create` writes all of it and makes its folders, "
    "`str_replace` replaces text that occurs exactly once, `insert` adds lines. A file keeps its "
    "encoding and line endings, so write plain \\n."
)
NEEDS = {
    "create": {"file_text"},
    "str_replace": {"old_str", "new_str"},
    "insert": {"insert_line", "insert_text"},
}


class EditFile(Params):
    command: Literal["create", "str_replace", "insert"]
    path: str = Field(min_length=1)
    file_text: str | None = None
    old_str: str | None = None
    new_str: str | None = None
    insert_line: int | None = None
    """The line after which insert_text goes. 0 is the top."""
    insert_text: str | None = None

    @model_validator(mode="after")
    def _has_what_its_command_needs(self) -> Self:
        if missing := sorted(name for name in NEEDS[self.command] if getattr(self, name) is None):
            raise ValueError(f"{self.command} needs {' and '.join(missing)}")
        return self


class Editor:
    def __init__(self, computer: Computer, absolute: Callable[[str], str]) -> None:
        self._files, self._office = computer.files, computer.office
        self._secrets, self._absolute = computer.secrets, absolute

    def run(self, params: EditFile) -> ToolResult:
        key = params.model_dump_json()
        try:
            path = self._absolute(params.path)
            text = self._edit(path, params)
            is_open = self._office.note_written(path)
            text += f"\n{open_in_office(path)}" * is_open
            return ToolResult(text, attempt=Attempt(key, worked=True), needs_reading=is_open)
        except ToolError as error:
            return ToolResult(str(error), is_error=True, attempt=Attempt(key, worked=False))

    def _read(self, path: str) -> bytes | None:
        status = self._files.stat(path)
        if status.kind == "missing":
            return None
        if status.kind != "file":
            kind = "a folder" if status.kind == "folder" else "not a regular file"
            raise ToolError(f"{path} is {kind}.")
        if status.size > MAX_BYTES:
            raise ToolError(f"{path} is past the editor's limit of 16 MiB. Use the shell.")
        return self._files.read(path, MAX_BYTES)

    def _edit(self, path: str, params: EditFile) -> str:
        for written in (params.file_text, params.insert_text, params.old_str, params.new_str):
            self._secrets.vet(written or "")
        old, reveal = self._read(path), self._secrets.reveal
        if params.command == "create":
            file = TextFile.decode(old or b"") or TextFile()
            text = reveal(params.file_text or "").removeprefix(file.bom)
            data = file.encode(file.adapted(text))
            self._files.rewrite(path, data, old)
            done = f"Created {path}" if old is None else f"Replaced all of {path}"
            return f"{done} ({', '.join(filter(None, (f'{len(data):,} bytes', file.form)))})."
        file = _as_text(path, old)
        if params.command == "insert":
            text = reveal(params.insert_text or "")
            before, new, after = _insert(file, params.insert_line or 0, text)
        else:
            before, new, after = self._replace(file, params.old_str or "", params.new_str or "")
        self._files.rewrite(path, file.encode(before + new + after), old)
        line = len(NEWLINE.findall(before)) + 1
        first, last = max(1, line - CONTEXT_LINES), line + len(NEWLINE.findall(new)) + CONTEXT_LINES
        snippet = _numbered(self._lines(before + new + after), first, last)
        return f"Edited {path}. It now reads:\n{snippet}"

    def _replace(self, file: TextFile, old: str, new: str) -> tuple[str, str, str]:
        if not old:
            raise ToolError("old_str is empty. To add text, use insert.")
        if old == new:
            raise ToolError("old_str and new_str are the same, so there is nothing to change.")
        revealed = self._secrets.reveal(old)
        if spans := _find(file.text, revealed):
            new = self._secrets.reveal(new)
        elif revealed != old:
            # The file holds the placeholder itself, as a script does, and must go on holding it.
            spans = _find(file.text, old)
        if not spans:
            raise ToolError(_why_not_found(file.text, revealed))
        if len(spans) > 1:
            lines = (len(NEWLINE.findall(file.text, 0, start)) + 1 for start, _ in spans)
            raise ToolError(
                f"old_str occurs more than once, as at lines {', '.join(map(str, lines))}. "
                "Nothing was changed. Include enough of its surroundings to make it unique."
            )
        start, end = spans[0]
        return file.text[:start], file.adapted(new), file.text[end:]

    def _lines(self, text: str) -> list[str]:
        """Secrets are hidden before anything is cut, and take up as many lines as they did."""
        text = self._secrets.hide(NEWLINE.sub("\n", text), keep_lines=True)
        return text.removesuffix("\n").split("\n") if text else []


def _as_text(path: str, data: bytes | None) -> TextFile:
    if data is None:
        raise ToolError(f"There is no file {path}.")
    if file := TextFile.decode(data):
        return file
    raise ToolError(f"{path} is not a text file. Use a program that knows its format.")


def _find(text: str, wanted: str) -> list[tuple[int, int]]:
    """The first few places, overlapping ones too. Any line ending matches any other."""
    any_newline = r"(?:\r\n|(?<!\r)\n|\r(?!\n))"
    pattern = any_newline.join(map(re.escape, NEWLINE.split(wanted)))
    return [match.span(1) for match in islice(re.finditer(f"(?=({pattern}))", text), 5)]


def _why_not_found(text: str, wanted: str) -> str:
    hint = ""
    if "".join(wanted.split()) in "".join(text.split()):
        hint = "It differs only in spaces, tabs or line breaks. "
    elif unicodedata.normalize("NFC", wanted) in unicodedata.normalize("NFC", text):
        hint = "It looks the same, but its accents are stored differently: leave them out of it. "
    return f"old_str is not in the file. {hint}Nothing was changed. Read the file and copy from it."


def _insert(file: TextFile, line: int, new: str) -> tuple[str, str, str]:
    text = file.text
    ends = [0, *(match.end() for match in NEWLINE.finditer(text))]
    unterminated = ends[-1] < len(text)
    ends += [len(text)] * unterminated
    if not 0 <= line < len(ends):
        raise ToolError(f"insert_line must be from 0 to {len(ends) - 1}, the file's last line.")
    before, after = text[: ends[line]], text[ends[line] :]
    new = file.adapted(new)
    if unterminated and not after:
        return before + file.newline, new, ""
    return before, new if new.endswith(("\n", "\r")) else new + file.newline, after


def _numbered(lines: list[str], first: int, last: int) -> str:
    rows, room = [], SNIPPET_CHARACTERS
    for number, line in enumerate(lines[first - 1 : last], first):
        if room <= 0:
            rows.append("[…]")
            break
        rest = len(line) - LINE_CHARACTERS
        more = f" [and {rest:,} more characters]" if rest > 0 else ""
        rows.append(f"{number:>6}\t{line[:LINE_CHARACTERS]}{more}")
        room -= len(rows[-1])
    return "\n".join(rows)
