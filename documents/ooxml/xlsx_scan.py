"""What calamine leaves out of a sheet: formulas, and each cell's style.

A million cells take an XML library many seconds, so rows are cut out of the bytes, and only those
with a formula are parsed.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

from lxml import etree
from openpyxl.formula.translate import Translator, TranslatorError
from openpyxl.utils.cell import column_index_from_string

from longdesk.documents.looks import Look
from longdesk.documents.markup import Element, parse
from longdesk.documents.sheets import LAST_COLUMN, Band, Stretch, letter

DATA = re.compile(rb"<((?:[\w.-]+:)?)sheetData\s*>")
ROW = re.compile(rb"<row(?=[\s/>])([^>]*)>")
CELL = re.compile(rb'<c(?: r="([A-Z]+)\d+")?((?:\s[^>]*|/)?)>')
FORMULA = re.compile(rb"<f[\s/>]")
ATTRIBUTE = re.compile(rb"""([\w:]+)\s*=\s*["']([^"']*)""")
NUMBER = re.compile(rb"""\sr\s*=\s*["'](\d+)""")
LENIENT = etree.XMLParser(resolve_entities=False, recover=True)
"""A row by itself lacks the namespaces that the sheet declares."""
TRUE = ("1", "true")


@lru_cache(maxsize=4096)
def _attributes(text: bytes) -> dict[str, str]:
    return {key.decode(): value.decode() for key, value in ATTRIBUTE.findall(text)}


def _column(reference: str | None, before: int) -> int:
    return column_index_from_string(reference.strip("$0123456789")) if reference else before + 1


class Scan:
    def __init__(self, data: bytes, look: Callable[[str | None], Look]) -> None:
        self._look = look
        self.formats: list[Band] = []
        self.rows: list[tuple[int, dict[str, str]]] = []
        """Those with a height or hidden, and their attributes."""
        self.formulas: dict[int, dict[int, str]] = {}
        self.empty_texts: set[tuple[int, int]] = set()
        """Formulas that have a saved result, though calamine gives none."""
        self.width = self.height = 0
        self._shared: dict[str, Translator] = {}
        if data[:2] in (b"\xff\xfe", b"\xfe\xff"):
            data = re.sub(r"^<\?xml.*?\?>", "", data.decode("utf-16")).encode()
        if found := DATA.search(data):
            end = data.rindex(b"</" + found[1] + b"sheetData")
            rows, data = data[found.end() : end], data[: found.end()] + data[end:]
            if found[1]:
                rows = rows.replace(b"<" + found[1], b"<").replace(b"</" + found[1], b"</")
            self._scan(rows)
        self.rest: Element = parse(data)
        """The sheet without its cells."""

    def _scan(self, data: bytes) -> None:
        known: dict[object, Sequence[Stretch]] = {}
        number = 0
        for head, body in _rows(data):
            number = int(found[1]) if (found := NUMBER.search(head)) else number + 1
            facts = _attributes(NUMBER.sub(b"", head))
            if facts.get("hidden") in TRUE or facts.get("customHeight") in TRUE:
                self.rows.append((number, facts))
            style = facts.get("s") if facts.get("customFormat") in TRUE else None
            cells = tuple(CELL.findall(body))
            if (key := (style, cells)) not in known:
                known[key] = self._stretches(style, cells)
            stretches, bands = known[key], self.formats
            if bands and bands[-1].stretches is stretches and bands[-1].bottom == number - 1:
                bands[-1] = Band(bands[-1].top, number, stretches)
            elif stretches:
                bands.append(Band(number, number, stretches))
            if b"</c>" in body:
                self.height = max(self.height, number)
            if FORMULA.search(body):
                self._note_formulas(number, body)

    def _stretches(self, style: str | None, cells: Sequence[tuple[bytes, bytes]]) -> list[Stretch]:
        found: list[Stretch] = []
        column = 0
        for letters, rest in cells:
            facts, before = _attributes(rest), column
            column = _column(letters.decode() or facts.get("r"), column)
            if style is not None and column > before + 1:
                found.append((before + 1, column - 1, self._look(style)))
            found.append((column, column, self._look(facts.get("s"))))
            if not rest.endswith(b"/"):
                self.width = max(self.width, column)
        if style is not None and column < LAST_COLUMN:
            found.append((column + 1, LAST_COLUMN, self._look(style)))
        return found

    def _note_formulas(self, number: int, body: bytes) -> None:
        formulas = self.formulas[number] = {}
        column = 0
        for cell in etree.fromstring(b"<row>" + body, LENIENT).iterchildren("c"):
            column = _column(cell.get("r"), column)
            if (formula := cell.find("f")) is None:
                continue
            formulas[column - 1] = self._formula(formula, f"{letter(column)}{number}")
            if cell.get("t") == "str" and cell.find("v") is not None:
                self.empty_texts.add((number, column - 1))

    def _formula(self, formula: Element, place: str) -> str:
        text, kind, key = f"={formula.text or ''}", formula.get("t"), formula.get("si")
        if kind == "shared" and formula.text:
            self._shared[key] = Translator(text, place)
        elif kind == "shared" and key in self._shared:
            try:
                return str(self._shared[key].translate_formula(place))
            except TranslatorError:
                return "=#REF!"
        elif kind in ("array", "dataTable"):
            return f"{text if formula.text else 'data table'} as an array over {formula.get('ref')}"
        return text


def _rows(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    last = None
    for found in ROW.finditer(data):
        if last:
            yield last[1], data[last.end() : found.start()]
        last = found
    if last:
        yield last[1], data[last.end() :]
