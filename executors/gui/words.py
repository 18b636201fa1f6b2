"""What the text in a tool's arguments stands for: secrets, and in `for_each` a row's cells.

`{Column}` is the row's cell and `{{` a brace. A cell is never a placeholder, a reference or a key.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from urllib.parse import quote

from longdesk.core.errors import ToolError
from longdesk.core.secrets import Secrets
from longdesk.core.secrets.sites import Bound
from longdesk.core.text import in_quotes

SLOT = re.compile(r"\{\{|\}\}|(\$?)\{([^{}]+)\}")
Value = tuple[str | Bound, bool]


class NothingDone(ToolError):
    """Refused before any input reached the machine."""


@dataclass(frozen=True)
class Words:
    """The model's own text is read first, so that nothing in a cell can have a meaning."""

    secrets: Secrets
    cells: Mapping[str, str] | None = None
    check_stop: Callable[[], None] = lambda: None

    def name(self, template: str) -> str:
        """For comparing with what the screen says, which has placeholders for secrets."""
        return self._put(template, str, self.secrets.hide)

    def value(self, template: str) -> Value:
        """For entering, and whether it holds a secret."""
        plain = self._put(template, str, str)
        own = partial(self.secrets.spelt, check=self.check_stop)
        if sites := self.secrets.vet(template, in_browser=True):
            return Bound(sites, partial(self._put, template, own, str)), True
        text = self._put(template, own, str)
        return text, text != plain

    def keystrokes(self, template: str) -> list[Value]:
        """Text for a site's field comes apart from the keys that leave that field."""
        if any(re.search(r"[\t\r\n]", text) for text, cell in self._parts(template) if cell):
            raise NothingDone(
                "A cell has a tab or a line break, which `type` would press. Use fill."
            )
        is_bound = self.secrets.vet(template, in_browser=True)
        pieces = re.split(r"([\t\r\n]+)", template) if is_bound else [template]
        return [self.value(piece) for piece in pieces if piece or not is_bound]

    def address(self, template: str) -> str:
        """A cell within a URL stays one part of it."""
        if sites := self.secrets.vet(template, in_browser=True):
            raise NothingDone(f"Nothing was done: {min(sites)} goes only into a page's field.")
        in_url = re.match(r"\w+://", template)
        return self._put(template, str, lambda cell: quote(cell, safe="") if in_url else cell)

    def uses_cells(self, template: str) -> bool:
        return sum(cell for _, cell in self._parts(template)) > 0

    def _put(self, template: str, own: Callable[[str], str], cell: Callable[[str], str]) -> str:
        return "".join((cell if is_cell else own)(text) for text, is_cell in self._parts(template))

    def _parts(self, template: str) -> Iterator[tuple[str, bool]]:
        """Each with whether it comes from a cell."""
        done = 0
        for slot in SLOT.finditer(template) if self.cells is not None else ():
            dollar, column = slot.groups()
            if dollar and column.partition(":")[0] in self.secrets.values:
                continue
            yield template[done : slot.start()] + (dollar if column else slot[0][0]), False
            if column:
                yield self._cell(column), True
            done = slot.end()
        yield template[done:], False

    def _cell(self, column: str) -> str:
        cells = self.cells or {}
        alike = [name for name in cells if name.casefold() == column.casefold()]
        if len(found := [column] if column in cells else alike) != 1:
            columns = ", ".join(map(in_quotes, cells))
            raise NothingDone(f"{{{column}}} is none of the columns {columns}. A brace is {{{{.")
        return cells[found[0]]
