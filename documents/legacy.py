"""Office's older and binary formats, read from the copy that LibreOffice makes in today's."""

from dataclasses import replace
from pathlib import Path

import olefile

from longdesk.core.errors import ToolError
from longdesk.documents import formats, libreoffice
from longdesk.documents.document import Document, Source, listed
from longdesk.documents.programs import Unavailable

STREAMS = {"WordDocument": "doc", "Workbook": "xls", "Book": "xls", "PowerPoint Document": "ppt"}
SUCCESSORS = {"doc": "docx", "rtf": "docx", "xls": "xlsx", "xlsb": "xlsx", "ppt": "pptx"}
LOST = "what LibreOffice does not convert, such as macros"


def kind_of(path: Path) -> str:
    """Of a compound file."""
    with path.open("rb") as data, olefile.OleFileIO(data) as file:
        if file.exists("EncryptedPackage"):
            raise ToolError("it is locked with a password")
        return next((kind for stream, kind in STREAMS.items() if file.exists(stream)), "text")


def modernised(source: Source, kind: str) -> Source:
    return replace(source, path=libreoffice.converted(source.path, kind, SUCCESSORS[kind]))


def read(source: Source, kind: str) -> Document:
    reader = formats.module_of(SUCCESSORS[kind])
    if SUCCESSORS[kind] != "xlsx":
        document: Document = reader.read(modernised(source, kind))
    else:
        try:
            document = reader.read(modernised(source, kind), original=source.path)
        except Unavailable as error:
            return reader.values_only(source, f"formulas, formats and charts, as {error}")  # type: ignore[no-any-return]
    return replace(
        document,
        summary=f"A .{kind} file, read through LibreOffice: {document.summary}",
        unread=lambda: [*document.unread(), LOST],
        uncompared=listed(document.uncompared, LOST, separator="; "),
    )
