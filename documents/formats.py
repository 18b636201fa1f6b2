"""Telling a file's format from its content, and handing it to that format's reader."""

import re
from dataclasses import replace
from importlib import import_module
from pathlib import PurePosixPath
from types import ModuleType
from typing import cast

from longdesk.core.errors import ToolError
from longdesk.documents.document import Document, Source

SIGNATURES = {
    "zip": rb"PK(\x03\x04|\x05\x06)",
    "pdf": rb"\s*%PDF-\d",
    "database": rb"SQLite format 3\0",
    "picture": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF....WEBP|BM....\0\0\0\0"
    rb"|\0\0\x01\0[^\0]\0|....ftypavif",
    "tar": rb".{257}ustar(\x0000|  \0)",
    "compressed": rb"\x1f\x8b\x08|BZh[1-9]1AY&SY|\xfd7zXZ\0",
    "compound": rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
    "rtf": rb"\{\\rtf",
    "media": rb"\0...(ftyp|moov|mdat|wide)|RIFF....(WAVE|AVI )|RF64\xff|ID3[\x02-\x04]\0"
    rb"|fLaC[\0\x80]|OggS\0"
    rb"|\xff[\xe2\xe3\xf1-\xf3\xf9-\xfd].{0,500}\0|\x1aE\xdf\xa3|FORM....AIF|0&\xb2u|FLV\x01"
    rb"|\0\0\x01\xba|G@[\0\x11].{185}G|#!AMR",
}
SUFFIXES = {
    "xlsx": ".xlsx .xlsm .xltx",
    "docx": ".docx .docm .dotx",
    "pptx": ".pptx .pptm .ppsx .potx",
    "ods": ".ods .ots",
    "odt": ".odt .ott",
    "odp": ".odp .otp .odg",
    "pdf": ".pdf",
    "picture": ".png .jpg .jpeg .gif .bmp .webp .tif .tiff",
    "database": ".sqlite .sqlite3",
    "zip": ".zip",
    "doc": ".doc",
    "xls": ".xls",
    "xlsb": ".xlsb",
    "ppt": ".ppt .pps",
    "rtf": ".rtf",
    "media": ".mp3 .mp4 .m4a .mov .mkv .webm .avi .wav .flac .ogg .opus",
}
FAMILIES = {
    **dict.fromkeys(("docx", "pptx", "xlsx"), "ooxml."),
    **dict.fromkeys(("odt", "odp", "ods"), "odf."),
}
LEGACY = ("doc", "xls", "xlsb", "ppt", "rtf")
ONLY_FOR = {
    "cells": (("xlsx", "ods", "xls", "xlsb"), "spreadsheets"),
    "picture": (("pdf", "picture"), "PDFs, images and office documents"),
}
MAX_NESTING = 3
HEAD = 8192
HEADERS = rb"(\xef\xbb\xbf)?(From .*\n)?[!-9;-~]+:.*\n([!-9;-~]+:|[ \t\r\n])"
SENT = rb"(?im)^(Received|MIME-Version|Message-ID|X-Mozilla-Status):"
MAIL_SUFFIXES = (".eml", ".mbox", ".mbx")
NOT_MAIL = (".txt", ".md", ".patch", ".diff", ".log")


def sniff(source: Source) -> str:
    with source.path.open("rb") as file:
        head = file.read(HEAD)
    kind = next((kind for kind, mark in SIGNATURES.items() if re.match(mark, head, re.S)), "text")
    if source.request.encoding and kind in ("text", "rtf"):
        return "text"
    name = source.name.lower()
    if kind == "text" and re.match(HEADERS, head) and not name.endswith(NOT_MAIL):
        headers = re.split(rb"\n\r?\n", head)[0]
        return "mail" if name.endswith(MAIL_SUFFIXES) or re.search(SENT, headers) else kind
    return kind


def read(source: Source, depth: int = 0) -> Document:
    # Each library takes a tenth of a second to load, so only the one that is needed is.
    kind, member = sniff(source), source.request.member
    if kind == "compound":
        kind = module_of("legacy").kind_of(source.path)
    if kind in LEGACY and member is not None:
        source, kind = module_of("legacy").modernised(source, kind), "zip"
    if kind in ("zip", "tar", "mail", "compressed"):
        if depth >= MAX_NESTING:
            raise ToolError(f"it is packed more than {MAX_NESTING} levels deep")
        if kind == "compressed":
            return read(module_of("archives").decompressed(source), depth + 1)
        archive = getattr(module_of("mail" if kind == "mail" else "archives"), kind.title())(source)
        if member == "*":
            return cast(Document, archive.listing())
        if member is not None:
            return read(archive.extracted(member), depth + 1)
        if archive.kind == kind:
            return _checked(source, kind, archive.document())
        kind = archive.kind
    elif member is not None:
        raise ToolError("`member` is for archives, mail and office documents; it is none of these")
    if source.request.picture and kind in (*FAMILIES, *LEGACY):
        return _drawn(source, kind)
    if kind in LEGACY:
        return _checked(source, kind, module_of("legacy").read(source, kind))
    return _checked(source, kind, module_of(kind).read(source))


def _drawn(source: Source, kind: str) -> Document:
    printed = replace(source, path=module_of("libreoffice").converted(source.path, kind, "pdf"))
    document: Document = module_of("pdf").read(printed)
    summary = f"As LibreOffice would print it, to a {document.summary}"
    return replace(document, summary=summary, kind=kind)


def module_of(name: str) -> ModuleType:
    return import_module(f"{__package__}.{FAMILIES.get(name, '')}{name}")


def _checked(source: Source, kind: str, document: Document) -> Document:
    """Refuse options that would be ignored, and say so if the name promises another format."""
    for option, (kinds, what) in ONLY_FOR.items():
        if getattr(source.request, option) is not None and kind not in kinds:
            raise ToolError(f"`{option}` is for {what}, and it is: {document.summary}")
    document = replace(document, kind=document.kind or kind)
    suffix = PurePosixPath(source.name).suffix.lower()
    promised = next((kind for kind, names in SUFFIXES.items() if suffix in names.split()), kind)
    if promised == kind:
        return document
    if document.kind == "binary":
        raise ToolError(f"it is corrupt, or not a {suffix} file at all")
    return replace(document, summary=f"NOT a real {suffix} file. {document.summary}")
