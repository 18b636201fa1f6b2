"""The names that a script starts with."""

from __future__ import annotations

import os
from typing import Any

from . import charts, files, outlines
from .api import (
    CALC,
    Problem,
    css,
    dispatcher_of,
    is_enabled,
    kind_of,
    path_of,
    props,
    service,
    uno,
)
from .edits import HOOK
from .main_thread import on_main_thread
from .subject import Subject


def namespace(subject: Subject) -> dict[str, Any]:
    def save(path: str | None = None, **options: Any) -> None:
        target = os.path.abspath(os.path.expanduser(path)) if path else path_of(subject.document)
        if os.path.realpath(target) == os.path.realpath(path_of(subject.document)):
            subject.save()
        elif files.find_open(target):
            raise Problem(f"{target} is open in LibreOffice, which would not see the change.")
        else:
            subject.save_to(target, options)

    def revert() -> None:
        subject.revert()
        names["doc"] = subject.document

    def load(path: str) -> Any:
        path = os.path.abspath(os.path.expanduser(path))
        subject.edits.elsewhere = True
        return files.find_open(path) or files.load(path)

    def dispatch(command: str, **arguments: Any) -> None:
        command = f".uno:{command.removeprefix('.uno:')}"
        if command == ".uno:Save":  # It would ask about the format.
            return save()
        dispatcher, url = dispatcher_of(subject.document, command)
        if not dispatcher:
            raise Problem(f"There is no command {command} for this document.")
        if not is_enabled(subject.document, command):
            raise Problem(f"{command} is disabled, for this selection or this document.")
        subject.edits.possible = True
        with subject.hearing_saves():
            dispatcher.dispatch(url, props(SynchronMode=True, **arguments))
        return None

    def chart(kind: str, data: Any, at: Any = None, title: str = "") -> Any:
        if kind not in charts.DIAGRAMS:
            raise Problem(f"The kind of chart is one of: {', '.join(charts.DIAGRAMS)}.")
        document = subject.edits.setting(subject.document)

        def add() -> Any:
            if kind_of(document) != CALC:
                return charts.of_rows(document, data, at)
            if not isinstance(data, str):
                raise Problem('A workbook\'s chart takes ranges, such as "A1:A9;C1:C9".')
            ranges = [cells(document, each) for each in data.split(";")]
            return charts.of_cells(ranges, cells(document, at) if isinstance(at, str) else at)

        return on_main_thread(lambda: charts.draw_as(add(), kind, title))

    names = {
        "__name__": "__main__",
        "doc": subject.document,
        "desktop": service("frame.Desktop"),
        "cells": lambda address="": cells(subject.document, address),
        "outline": lambda: outlines.outline(subject.document),
        HOOK: subject.edits,
        "getattr": subject.edits.getattr,
        "setattr": subject.edits.setattr,
        "undo": subject.undo,
        "css": css,
        "props": props,
        "uno": uno,
        **{function.__name__: function for function in (save, revert, load, dispatch, chart)},
    }
    return names


def cells(document: Any, address: str) -> Any:
    """`B2:C9` of the active sheet, `Sales.B2`, `'Q 1'!B2`, a name, or a sheet's used range."""
    sheets, active = document.Sheets, document.getCurrentController().getActiveSheet()
    if not address or sheets.hasByName(address):
        sheet = sheets[address] if address else active
        return sheet.getCellRangeByName(outlines.used_range(sheet).AbsoluteName)
    if document.NamedRanges.hasByName(address):
        return document.NamedRanges[address].getReferredCells()
    name, _, area = address.rpartition("!" if "!" in address else ".")
    name = name.lstrip("$").removeprefix("'").removesuffix("'").replace("''", "'")
    if name and not sheets.hasByName(name):
        raise Problem(f"There is no sheet {name!r}. The sheets are {list(sheets.ElementNames)}.")
    try:
        return (sheets[name] if name else active).getCellRangeByName(area)
    except css.uno.RuntimeException:
        raise Problem(f"{address!r} is no range, name or sheet of this document.") from None
