"""Reads and writes documents with no dialog, no macro and no update of links."""

from __future__ import annotations

import csv
import ctypes
import os
import re
import time
from contextlib import suppress
from typing import Any

from .api import (
    CALC,
    DRAW,
    IMPRESS,
    WRITER,
    MissingApp,
    Problem,
    arguments_of,
    css,
    implementing,
    kind_of,
    path_of,
    props,
    service,
    url_of,
)
from .main_thread import on_main_thread

CSV = "Text - txt - csv (StarCalc)"
FILTERS = {
    CALC: {
        "xlsx": "Calc MS Excel 2007 XML",
        "xlsm": "Calc MS Excel 2007 VBA XML",
        "xls": "MS Excel 97",
        "ods": "calc8",
        "csv": CSV,
        "tsv": CSV,
    },
    WRITER: {
        "docx": "MS Word 2007 XML",
        "doc": "MS Word 97",
        "odt": "writer8",
        "rtf": "Rich Text Format",
        "txt": "Text (encoded)",
        "html": "HTML (StarWriter)",
    },
    IMPRESS: {
        "pptx": "Impress MS PowerPoint 2007 XML",
        "ppt": "MS PowerPoint 97",
        "odp": "impress8",
    },
    DRAW: {"odg": "draw8"},
}
APPS = {CALC: "calc", WRITER: "writer", IMPRESS: "impress", DRAW: "draw"}
SAFELY = {"MacroExecutionMode": 0, "UpdateDocMode": 0, "AsTemplate": False}
WRITTEN_SINCE = (
    "was written by another program since it was opened. revert() reads that version, and "
    "doc.store() overwrites it."
)
UNWRITTEN = "could not be written. Check its folder, the free space and the format."
CODE = re.compile(r"[+0]\d+|\d{16,}")
UTF8, WINDOWS_1252 = 76, 1
SAMPLE = 2**16
CLOSING_TRIES = 50


class Declining(implementing("task.XInteractionHandler")):  # type: ignore[misc]
    """Makes LibreOffice give up where it would ask, and remembers which answers it offered.

    Those tell the questions apart, which Python cannot read: `getRequest` fails.
    """

    offered = ""

    def handle(self, request: Any) -> None:
        for answer in request.getContinuations():
            kinds = " ".join(kind.typeName for kind in answer.getTypes())
            self.offered += kinds
            if "XInteractionAbort" in kinds:
                answer.select()


def _suffix(path: str) -> str:
    return os.path.splitext(path)[1][1:].lower()


def _app_for(path: str) -> str:
    kind = next((kind for kind in FILTERS if _suffix(path) in FILTERS[kind]), "")
    if kind and not service("frame.ModuleManager").hasByName(f"com.sun.star.{kind}"):
        raise MissingApp(f"LibreOffice {APPS[kind].title()}")
    return APPS.get(kind, "")


def find_open(path: str) -> Any:
    """One that has no file yet goes by its title."""
    for document in service("frame.Desktop").getComponents():
        if not hasattr(document, "getURL"):
            continue
        own = path_of(document)
        if own and os.path.realpath(own) == os.path.realpath(path):
            return document
        if not own and document.Title == os.path.basename(path) and not os.path.exists(path):
            return document
    return None


def _load(url: str, frame: Any = None, **options: Any) -> Any:
    # On any other thread, making a window can deadlock.
    arguments = props(OnMainThread=True, **SAFELY, **options)
    if frame:
        return frame.loadComponentFromURL(url, "_self", 0, arguments)
    return service("frame.Desktop").loadComponentFromURL(url, "_blank", 0, arguments)


def load(path: str, frame: Any = None, **options: Any) -> Any:
    """Into that frame, or else with no window."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        raise Problem(f"{path} is not a file that can be read.")
    if _app_for(path) and _suffix(path) in ("csv", "tsv"):
        options = {"FilterName": CSV, "FilterOptions": _dialect(path), **options}
    questions, document = Declining(), None
    with suppress(Exception):  # Its messages name no cause.
        document = _load(
            url_of(path), frame, Hidden=not frame, InteractionHandler=questions, **options
        )
    lock = os.path.join(os.path.dirname(path), f".~lock.{os.path.basename(path)}#")
    if document is None and os.path.exists(lock) and "ReadOnly" not in options:
        return load(path, frame, ReadOnly=True, **options)
    if document is None:
        unread = "it is damaged, or in a format that this LibreOffice cannot read"
        why = "it has a password" if "Password" in questions.offered else unread
        raise Problem(f"{path} cannot be opened: {why}.")
    if not frame and kind_of(document) == WRITER and _is_misread(document, path):
        close(document)
        raise Problem(f"{path} cannot be opened: it is damaged, or not what its name says.")
    if not frame:
        recalculate(document)
        clear_mark(document)
    return document


def _is_misread(document: Any, path: str) -> bool:
    """LibreOffice takes whatever it cannot make out for plain text."""
    named = bool(_app_for(path)) and _suffix(path) != "txt"
    return named and arguments_of(document).get("FilterName", "").startswith("Text")


def _dialect(path: str) -> str:
    with open(path, "rb") as file:
        sample = file.read(SAMPLE)
    lines = sample.rpartition(b"\n")[0] or sample
    text, delimiter = lines.decode(errors="replace"), "\t" if _suffix(path) == "tsv" else ","
    with suppress(csv.Error):
        delimiter = csv.Sniffer().sniff(text, ",;\t|").delimiter
    rows = csv.reader(text.replace("\0", "").splitlines(), delimiter=delimiter)
    codes = {n for row in rows for n, value in enumerate(row, 1) if CODE.fullmatch(value)}
    as_text = "/".join(f"{column}/2" for column in sorted(codes))  # Or 007 would become 7.
    return f"{ord(delimiter)},34,{WINDOWS_1252 if chr(0xFFFD) in text else UTF8},1,{as_text}"


def create(path: str) -> Any:
    if not (app := _app_for(path)):
        known = " ".join(suffix for filters in FILTERS.values() for suffix in filters)
        raise Problem(f"There is no file {path}. A new one must end in one of: {known}.")
    document = _load(f"private:factory/s{app}", Hidden=True)
    try:
        _write(document.storeAsURL, path, _format(document, path))
    except Problem:
        close(document)
        raise
    return document


def clear_mark(document: Any) -> None:
    """A chart that has merely been drawn counts as changed, and so then does its document."""
    if document.isModified():
        document.setModified(False)
    if not document.isModified():
        return
    pages = document.DrawPages if kind_of(document) != WRITER else [document.DrawPage]
    for shape in (shape for page in pages for shape in page):
        with suppress(AttributeError):
            shape.Model.setModified(False)
    document.setModified(False)


def _is_amid_other_work() -> bool:
    """A menu that asks the clipboard runs GTK's loop meanwhile, and then uses its document."""
    try:
        return bool(ctypes.CDLL("libglib-2.0.so.0").g_main_depth() > 1)
    except OSError:
        return False


def _close_if_idle(document: Any) -> None:
    if _is_amid_other_work():
        raise css.util.CloseVetoException("busy", None)
    document.close(False)


def close(document: Any) -> None:
    """It refuses while it has a dialog, which the guest program is about to cancel."""
    for _ in range(CLOSING_TRIES):
        with suppress(css.util.CloseVetoException):
            on_main_thread(lambda: _close_if_idle(document))
            return
        time.sleep(0.1)
    on_main_thread(lambda: document.close(True))


def recalculate(document: Any) -> None:
    if kind_of(document) == CALC:
        document.calculateAll()


def save(document: Any, *, outdated: bool = False) -> None:
    path, questions = path_of(document), Declining()
    if not path:
        raise Problem("It has no file yet. Give save() a path.")
    if document.isReadonly() or (os.path.exists(path) and not os.access(path, os.W_OK)):
        raise Problem(f"{path} is read-only, or locked by another program. Save a copy.")
    if outdated:  # LibreOffice looks for itself only where it uses locks.
        raise Problem(f"{path} {WRITTEN_SINCE}")
    recalculate(document)
    try:
        document.storeSelf(props(InteractionHandler=questions))
    except Exception as error:
        if "Abort" in questions.offered and "Approve" in questions.offered:
            raise Problem(f"{path} {WRITTEN_SINCE}") from error
        raise Problem(f"{path} {UNWRITTEN}") from error


def save_to(document: Any, path: str, **options: Any) -> None:
    """A copy, unless the document has no file yet and can be kept whole in this one."""
    recalculate(document)
    adopts = not path_of(document) and _suffix(path) in FILTERS.get(kind_of(document), ())
    adopts &= _suffix(path) not in ("csv", "tsv", "txt", "html")
    _write(
        document.storeAsURL if adopts else document.storeToURL,
        path,
        options if "FilterName" in options else {**_format(document, path), **options},
    )


def _write(store: Any, path: str, options: dict[str, Any]) -> None:
    try:
        store(url_of(path), props(**options))
    except Exception as error:
        raise Problem(f"{path} {UNWRITTEN}") from error


def _format(document: Any, path: str) -> dict[str, str]:
    kind, suffix = kind_of(document), _suffix(path)
    exports = {name: f"{APPS.get(kind)}_{name}_Export" for name in ("png", "jpg")}
    filters = {**FILTERS.get(kind, {}), "pdf": f"{APPS.get(kind)}_pdf_Export", **exports}
    if suffix not in filters:
        raise Problem(f"Give a FilterName, or a path that ends in one of: {' '.join(filters)}.")
    options = {"csv": f"44,34,{UTF8}", "tsv": f"9,34,{UTF8}", "txt": "UTF8"}.get(suffix)
    return {"FilterName": filters[suffix], **({"FilterOptions": options} if options else {})}


def is_plain_text(document: Any) -> bool:
    """Saving such a file rewrites what was not touched, as 1.50 to 1.5."""
    name = arguments_of(document).get("FilterName", "")
    return bool(name.startswith("Text") or "HTML" in name)
