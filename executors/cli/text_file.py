"""A file's text, with what it takes to write every untouched byte back as it was."""

import codecs
import re
from dataclasses import dataclass

from longdesk.core.encoding import LINE_ENDS, count_line_ends, encoding_of
from longdesk.core.errors import ToolError

BOM = "\ufeff"
NEWLINE = re.compile(r"\r\n|\n|\r")


@dataclass(frozen=True)
class TextFile:
    text: str = ""
    """With its own line endings, and without the byte order mark."""
    encoding: str = "utf-8"
    bom: str = ""

    @classmethod
    def decode(cls, data: bytes) -> "TextFile | None":
        """None if it is not text."""
        # Latin-1 gives back every byte of a code page that is not known.
        encoding = (encoding_of(data) or "latin-1").replace("_", "-")
        if encoding in ("utf-16", "utf-32"):
            encoding += "-le" if data[0] == 0xFF else "-be"
        text = data.decode(encoding)
        bom = BOM if text.startswith(BOM) else ""
        damaged = not bom and data.startswith((codecs.BOM_UTF8, codecs.BOM_LE, codecs.BOM_BE))
        return None if damaged or "\0" in text else cls(text.removeprefix(bom), encoding, bom)

    @property
    def newline(self) -> str:
        """The commonest line ending."""
        counts = count_line_ends(self.text)
        return max(counts, key=counts.__getitem__)

    @property
    def form(self) -> str:
        """How it differs from plain UTF-8 with LF, if it does."""
        encoding = "" if self.encoding == "utf-8" and not self.bom else self.encoding.upper()
        newline = "" if self.newline == "\n" else LINE_ENDS[self.newline]
        parts = (encoding, "BOM" if self.bom else "", newline)
        return ", ".join(filter(None, parts))

    def adapted(self, text: str) -> str:
        """New text with this file's line endings, unless it spells out its own."""
        return text if "\r" in text else text.replace("\n", self.newline)

    def encode(self, text: str) -> bytes:
        try:
            return (self.bom + text).encode(self.encoding)
        except UnicodeEncodeError as error:
            raise ToolError(
                f"The file is in {self.encoding}, which cannot hold "
                f"{error.object[error.start]!r}. Nothing was changed. If it may become UTF-8, "
                "convert it with iconv first."
            ) from None
