"""Finds the formulas whose saved result is missing or is not what they give.

A quick engine looks first. It differs from spreadsheet programs in corners, so a saved result is
called stale only when LibreOffice, which takes seconds to start, agrees.
"""

import datetime
import re
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from tempfile import NamedTemporaryFile

from longdesk.core.errors import ToolError
from longdesk.core.text import counted
from longdesk.documents.libreoffice import converted
from longdesk.documents.sheets import Row, same_number

Place = tuple[str, int, int]
Results = Mapping[Place, str]
Rows = Iterable[tuple[str, Iterable[Row]]]
"""The rows of each sheet that has formulas."""
UNSTEADY = re.compile(r"\b(NOW|TODAY|RAND\w*|CELL|INFO|WEBSERVICE|DDE|RTD)\(|\[\d+\]|://")
LONG_AGO = datetime.datetime(1999, 2, 3, 4, 5, 6, tzinfo=datetime.UTC)
"""The quick engine's clock, so that the two disagree on whatever depends on the time."""
PLAIN_ERRORS = ("#DIV/0!", "#N/A", "#REF!")
"""The others often mean only that an engine lacks something."""
AS_NUMBERS = {'""': "0", "FALSE": "0", "TRUE": "1"}
#: Formulas in a workbook whose saved results are checked. With more, the reading says so.
MAX_FORMULAS = 250_000
MAX_FOR_LIBREOFFICE = 3_000_000
"""Bytes of a workbook."""
TOO_LARGE = "the workbook is too large"


class Recalculation:
    def __init__(
        self,
        path: Path,
        kind: str,
        formulas: Callable[[], int],
        saved: Callable[[], Rows],
        read: Callable[[Path], Rows],
    ) -> None:
        """`read` reads an xlsx file. `kind` is "xlsx", "ods", or "copy" for a converted file."""
        self._path, self._kind, self._saved, self._read = path, kind, saved, read
        self._formulas = formulas
        self._unsteady = False
        self._formatted: set[Place] = set()
        """Those that turn a number into text, as each program does in its own way."""
        self.doubts: list[str] = []

    def of(self, sheet: str) -> dict[tuple[int, int], str]:
        return {(y, x): value for (name, y, x), value in self._computed.items() if name == sheet}

    def _results(self, sheets: Rows) -> Results:
        found = {}
        for name, rows in sheets:
            for row in rows:
                for column, formula in row.formulas.items():
                    found[place := (name, row.number - 1, column)] = row.values[column]
                    if "TEXT(" in formula:
                        self._formatted.add(place)
                    self._unsteady = self._unsteady or bool(UNSTEADY.search(formula))
        return found

    @cached_property
    def _computed(self) -> Results:
        """The saved results are slow to read, and so are read only once they are needed."""
        try:
            sheets = self._saved()
        except ToolError as error:
            return self._unchecked(str(error), {})
        if (formulas := self._formulas()) > MAX_FORMULAS:
            return self._unchecked("there are too many", {})
        if not formulas or (quick := self._quick()) == {}:
            return {}
        is_large = self._path.stat().st_size > MAX_FOR_LIBREOFFICE
        if is_large and quick is None:
            return self._unchecked(TOO_LARGE, {})
        saved = self._results(sheets)
        unsaved = {
            place: value
            for place, value in (quick or {}).items()
            if saved.get(place) == "" and not self._unsteady
            if value == "#DIV/0!" or not value.startswith("#")
        }
        suspects = [
            place
            for place, value in saved.items()
            if place not in unsaved and (quick is None or not _same(value, quick.get(place, "")))
        ]
        if not suspects:
            return unsaved
        if is_large:
            return self._unchecked(TOO_LARGE, unsaved)
        suffix = "ods" if self._kind == "ods" else "xlsx"
        try:
            full = self._results(
                self._read(converted(self._path, suffix, "xlsx", recalculate=True))
            )
        except ToolError as error:
            return self._unchecked(str(error), unsaved)
        return unsaved | self._confirmed(suspects, saved, quick, full)

    def _confirmed(
        self, suspects: list[Place], saved: Results, quick: Results | None, full: Results
    ) -> dict[Place, str]:
        found, unsure = {}, 0
        for place in suspects:
            value, other = full.get(place, ""), (quick or {}).get(place, "#")
            if not value or _same(saved[place], value):
                continue
            if not saved[place]:
                is_sure = value != "#NAME?"  # which may be a function newer than this LibreOffice
            elif value.startswith("#"):
                is_sure = value == other and value in PLAIN_ERRORS
            elif other.startswith("#"):
                is_sure = not (self._unsteady or value.startswith('"'))
            else:
                is_sure = _same(value, other) and place not in self._formatted
            if is_sure:
                found[place] = value
            unsure += not is_sure
        if unsure and not self._unsteady:
            self.doubts.append(
                f"The results of {counted(unsure, 'formula')} could not be confirmed"
            )
        return found

    def _quick(self) -> Results | None:
        """Empty if it agrees with all that is saved, and None if it cannot tell."""
        if self._kind == "ods":
            return None
        import formualizer

        try:
            data = self._path.read_bytes()
            done = formualizer.recalculate_xlsx_bytes(data, deterministic_timestamp_utc=LONG_AGO)
        except (RuntimeError, OSError, ValueError):  # it refuses what it does not know
            return None
        if not done["cache_cells_changed"] and self._kind != "copy":
            return {}
        with NamedTemporaryFile(delete=False) as copy:
            copy.write(done["bytes"])
        return self._results(self._read(Path(copy.name))) or None

    def _unchecked(self, why: str, found: Results) -> Results:
        self.doubts.append(f"Saved results of formulas may be stale, and were not checked: {why}")
        return found


def _same(one: str, other: str) -> bool:
    # Engines differ in these, for a truth value or a reference to an empty cell.
    one, other = (AS_NUMBERS.get(each, each) for each in (one, other))
    errors = one.startswith("#") and other.startswith("#")
    return one == other or errors or same_number(one, other)
