"""The `edit_file` tool."""

import posixpath
import re
import unicodedata
from collections.abc import Callable
from itertools import islice
from typing import Literal, Self

from pydantic import Field, model_validator

from longdesk.core.errors import ToolError
from longdesk.core.tool import Attempt, Params, ToolResult
from longdesk.executors.cli.text_file import NEWLINE, TextFile
from longdesk.vm.computer.files import Files

MAX_BYTES = 16 * 2**20
VIEW_CHARACTERS = 30_000
SNIPPET_CHARACTERS = 2000
LINE_CHARACTERS = 2000
CONTEXT_LINES = 3
EDIT_FILE = (
    "View, create or edit a text file, with no shell quoting to get right. `view` shows numbered "
    "lines, or a folder's entries. `create` writes a whole file and makes its folders. "
    "`str_replace` replaces text that occurs exactly once. `insert` adds lines. An existing file "
    "keeps its encoding, line endings and permissions, so always write plain \\n."
)
NEEDS = {
    "view": set(),
    "create": {"file_text"},
    "str_replace": {"old_str", "new_str"},
    "insert": {"insert_line", "insert_text"},
}


class EditFile(Params):
    command: Literal["view", "create", "str_replace", "insert"]
    path: str = Field(min_length=1)
    """Absolute, or from ~ or the shell's working directory."""
    view_range: list[int] | None = Field(default=None, min_length=2, max_length=2)
    """view: the first and last line, counted from 1. A last line of -1 is the end."""
    file_text: str | None = None
    """create: the whole content."""
    old_str: str | None = None
    """str_replace: the exact text, white space included, without line numbers."""
    new_str: str | None = None
    """str_replace: what takes its place. Empty deletes it."""
    insert_line: int | None = None
    """insert: the line after which the text goes. 0 is the top."""
    insert_text: str | None = None
    """insert: the new lines."""

    @model_validator(mode="after")
    def _has_what_its_command_needs(self) -> Self:
        if missing := sorted(name for name in NEEDS[self.command] if getattr(self, name) is None):
            raise ValueError(f"{self.command} needs {' and '.join(missing)}")
        return self


class Editor:
    def __init__(self, files: Files, directory: Callable[[], str]) -> None:
        self._files, self._secrets, self._directory = files, files.secrets, directory

    def run(self, params: EditFile) -> ToolResult:
        key = params.model_dump_json()
        try:
            path = self._absolute(params.path)
            if params.command == "view":
                return ToolResult(self._view(path, params.view_range))
            return ToolResult(self._edit(path, params), attempt=Attempt(key, worked=True))
        except ToolError as error:
            return ToolResult(str(error), is_error=True, attempt=Attempt(key, worked=False))

    def _absolute(self, path: str) -> str:
        real = self._files.real_name(path)  # A secret may be a whole path.
        if not (real == "~" or real.startswith(("~/", "/")) or real[1:3] in (":/", ":\\")):
            path = posixpath.join(self._directory(), path)
        return self._files.absolute(path)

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

    def _view(self, path: str, lines: list[int] | None) -> str:
        if self._files.stat(path).kind == "folder":
            return self._listing(path)
        file = _as_text(path, self._read(path))
        shown = self._lines(file.text)
        if not shown:
            return f"{path} is empty."
        first, last = lines or (1, -1)
        if not 1 <= first <= len(shown) or (last != -1 and last < first):
            raise ToolError(f"view_range must lie within the file's lines, 1 to {len(shown)}.")
        title = ", ".join(filter(None, (f"{path}: lines 1-{len(shown)}", file.form)))
        last = len(shown) if last == -1 else last
        return f"{title}\n{_numbered(shown, first, last, VIEW_CHARACTERS)}"

    def _listing(self, path: str) -> str:
        listing = self._files.listing(path)
        rows = [f"{path}: a folder, entries: {listing.total}"]
        for entry in listing.entries:
            detail = {"folder": "/", "file": f"  ({entry.size:,} bytes)"}.get(entry.kind, "")
            link = f" -> {entry.link}" if entry.link else ""
            rows.append(posixpath.basename(entry.path) + detail + link)
        if more := listing.total - len(listing.entries):
            rows.append(f"[{more} more. Use the shell to see them.]")
        return "\n".join(rows)

    def _edit(self, path: str, params: EditFile) -> str:
        for written in (params.file_text, params.insert_text, params.old_str, params.new_str):
            self._secrets.refuse_encoded(written or "")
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
        snippet = _numbered(self._lines(before + new + after), first, last, SNIPPET_CHARACTERS)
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
    return f"old_str is not in the file. {hint}Nothing was changed. View the file and copy from it."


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


def _numbered(lines: list[str], first: int, last: int, room: int) -> str:
    rows = []
    for number, line in enumerate(lines[first - 1 : last], first):
        if room <= 0:
            rows.append(f"[Cut here. To go on, view with view_range [{number}, {last}].]")
            break
        rest = len(line) - LINE_CHARACTERS
        more = f" [and {rest:,} more characters]" if rest > 0 else ""
        rows.append(f"{number:>6}\t{line[:LINE_CHARACTERS]}{more}")
        room -= len(rows[-1])
    return "\n".join(rows)
