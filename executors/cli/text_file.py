"""A file's text, with what it takes to write every untouched byte back as it was."""

import re
from dataclasses import dataclass

from longdesk.core.errors import ToolError

BOM = "\ufeff"
# UTF-32 first: its little-endian mark starts with UTF-16's.
MARKED = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be", "utf-8")
NEWLINE = re.compile(r"\r\n|\n|\r")
NEWLINE_NAMES = {"\r\n": "CRLF", "\r": "CR"}


@dataclass(frozen=True)
class TextFile:
    text: str = ""
    """With its own line endings, and without the byte order mark."""
    encoding: str = "utf-8"
    bom: str = ""

    @classmethod
    def decode(cls, data: bytes) -> "TextFile | None":
        """None if it is not text."""
        marked = [name for name in MARKED if data.startswith(BOM.encode(name))]
        for encoding in marked[:1] or ["utf-8", "cp1252", "latin-1"]:
            try:
                text = data.decode(encoding)
            except UnicodeDecodeError:
                continue
            bom = BOM if marked else ""
            return None if "\0" in text else cls(text.removeprefix(bom), encoding, bom)
        return None

    @property
    def newline(self) -> str:
        """The commonest line ending."""
        pairs = self.text.count("\r\n")
        counts = {end: self.text.count(end) - pairs for end in "\n\r"} | {"\r\n": pairs}
        return max(counts, key=counts.__getitem__)

    @property
    def form(self) -> str:
        """How it differs from plain UTF-8 with LF, if it does."""
        encoding = "" if self.encoding == "utf-8" and not self.bom else self.encoding.upper()
        parts = (encoding, "BOM" if self.bom else "", NEWLINE_NAMES.get(self.newline))
        return ", ".join(filter(None, parts))

    def adapted(self, text: str) -> str:
        """New text with this file's line endings, unless it spells out its own."""
        return text if "\r" in text else text.replace("\n", self.newline)

    def encode(self, text: str) -> bytes:
        try:
            return (self.bom + text.removeprefix(self.bom)).encode(self.encoding)
        except UnicodeEncodeError as error:
            raise ToolError(
                f"The file is in {self.encoding}, which cannot hold "
                f"{error.object[error.start]!r}. Nothing was changed. If it may become UTF-8, "
                "convert it with iconv first."
            ) from None
