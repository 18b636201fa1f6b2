"""Zip and tar archives and compressed files. Nothing is ever unpacked under a name of theirs."""

import bz2
import gzip
import lzma
import tarfile
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Any

from longdesk.core.errors import ToolError
from longdesk.core.text import counted
from longdesk.documents.document import Document, Line, Source, fact, numbered, quoted
from longdesk.documents.limits import MAX_MEMBERS, MAX_UNPACKED, MB

TOO_LARGE = f"it unpacks to more than the limit of {MAX_UNPACKED // MB} MB"
Member = tuple[str, int, str]
"""A name, an unpacked size and a remark."""
LOCKED = "locked with a password"
OFFICE_MEMBERS = {
    "xl/workbook.xml": "xlsx",
    "xl/workbook.bin": "xlsb",
    "word/document.xml": "docx",
    "word/document2.xml": "docx",
    "ppt/presentation.xml": "pptx",
}
ODF_TYPES = {b"spreadsheet": "ods", b"text": "odt", b"presentation": "odp", b"graphics": "odp"}
DECOMPRESSORS: dict[bytes, Callable[[Path], Any]] = {
    b"\x1f": gzip.open,
    b"B": bz2.open,
    b"\xfd": lzma.open,
}


class Archive(ABC):
    kind: str

    def __init__(self, source: Source) -> None:
        self.source = source

    @cached_property
    def members(self) -> list[Member]:
        if len(members := self._list()) > MAX_MEMBERS:
            raise ToolError(f"it has more than the limit of {MAX_MEMBERS:,} members")
        return members

    @property
    def size(self) -> int:
        return sum(size for _, size, _ in self.members)

    @abstractmethod
    def _list(self) -> list[Member]: ...

    @abstractmethod
    def open(self, name: str) -> IO[bytes]: ...

    def checksum(self, name: str) -> int:
        checksum = 0
        with self.open(name) as stream:
            while chunk := stream.read(MB):
                checksum = zlib.crc32(chunk, checksum)
        return checksum

    def line(self, name: str, size: int, note: str) -> Line:
        text = f"{name}  ({note or counted(size, 'byte')})"
        known = self.source.compared and note in ("", LOCKED)
        return fact(text, f"{text} checksum {self.checksum(name):08x}" if known else text)

    def document(self) -> Document:
        return self.listing()

    def listing(self) -> Document:
        lines = [self.line(*member) for member in self.members]
        summary = (
            f"{type(self).__name__} archive, {counted(len(lines), 'member')}, "
            f"{counted(self.size, 'byte')} unpacked. `member` reads one"
        )
        return Document(
            summary,
            [numbered("members", "", lines, unit="member")],
            unread=lambda: ["what the members hold"],
        )

    def extracted(self, asked: str) -> Source:
        names = [name for name, _, _ in self.members]
        name = next((name for name in (asked, f"./{asked}", asked[1:]) if name in names), None)
        if name is None:
            close = ", ".join(map(quoted, get_close_matches(asked, names[:5000])))
            hint = f"Did you mean {close}?" if close else 'member="*" lists them'
            raise ToolError(f"it has no member {quoted(asked)}. {hint}")
        request = self.source.request.model_copy(update={"member": None})
        path = _copied(self.open(name))
        return replace(self.source, path=path, name=name, request=request, wal=None, is_member=True)


class Zip(Archive):
    def __init__(self, source: Source) -> None:
        self._zip = zipfile.ZipFile(source.path)
        super().__init__(source)
        names = set(self._zip.namelist())
        self.kind = next((kind for name, kind in OFFICE_MEMBERS.items() if name in names), "zip")
        if {"mimetype", "content.xml"} <= names:
            media_type = self.open("mimetype").read(200).strip().removesuffix(b"-template")
            self.kind = ODF_TYPES.get(media_type.rpartition(b".")[2], "zip")
        if {"mimetype", "encrypted-package"} <= names:
            raise ToolError("it is locked with a password")
        if self.kind != "zip" and self.size > MAX_UNPACKED:
            raise ToolError(TOO_LARGE)

    def _list(self) -> list[Member]:
        return [
            (info.filename, info.file_size, "folder" if info.is_dir() else _locked(info))
            for info in self._zip.infolist()
        ]

    def checksum(self, name: str) -> int:
        return self._zip.getinfo(name).CRC

    def open(self, name: str) -> IO[bytes]:
        if _locked(self._zip.getinfo(name)):
            raise ToolError(f"its member {quoted(name)} is locked with a password")
        return self._zip.open(name)


class Tar(Archive):
    kind = "tar"

    def __init__(self, source: Source) -> None:
        self._tar = tarfile.TarFile(source.path)
        entries = zip(self._tar, range(MAX_MEMBERS + 1), strict=False)
        self._infos = [info for info, _ in entries]
        self._by_name = {info.name: info for info in self._infos}
        super().__init__(source)

    def _list(self) -> list[Member]:
        return [(info.name, info.size, _remark(info)) for info in self._infos]

    def open(self, name: str) -> IO[bytes]:
        info = self._by_name[name]
        stream = self._tar.extractfile(info) if info.isfile() else None
        if stream is None:
            raise ToolError(f"its member {quoted(name)} is a {_remark(info)}")
        return stream


def decompressed(source: Source) -> Source:
    with source.path.open("rb") as file:
        stream = DECOMPRESSORS[file.read(1)](source.path)
    return replace(source, path=_copied(stream), wal=None)


def _locked(info: zipfile.ZipInfo) -> str:
    return LOCKED if info.flag_bits & 1 else ""


def _remark(info: tarfile.TarInfo) -> str:
    if info.isfile():
        return ""
    return "folder" if info.isdir() else f"link to {info.linkname}" if info.linkname else "device"


def _copied(stream: IO[bytes]) -> Path:
    """Into the worker's temporary folder, which its parent removes."""
    with stream, NamedTemporaryFile(delete=False) as copy:
        while chunk := stream.read(MB):
            if copy.tell() + len(chunk) > MAX_UNPACKED:
                raise ToolError(TOO_LARGE)
            copy.write(chunk)
    return Path(copy.name)
