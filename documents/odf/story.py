"""OpenDocument's paragraphs, tables and frames, in texts, slides and sheets alike."""

from collections.abc import Iterator

from longdesk.core.text import counted
from longdesk.documents.document import Line, fact, joined, listed, quoted
from longdesk.documents.looks import FINE, Look, Span, Value
from longdesk.documents.markup import (
    Element,
    Run,
    attributes,
    child,
    children,
    local,
    outermost,
    paragraph,
    table_row,
    texts,
)
from longdesk.documents.odf.package import Package, Styles, by_name, character, measure, plain

MARKS = {"change-start": "(tracked change: ", "change-end": ")", "change": "(tracked deletion)"}
FIELDS = ("page-number", "page-count", "date", "time", "bookmark-ref", "sequence")
SHAPES: tuple[str, ...] = (
    "frame",
    "custom-shape",
    "rect",
    "ellipse",
    "circle",
    "line",
    "connector",
    "path",
    "g",
)
SHAPES += ("polygon", "polyline", "regular-polygon", "caption", "measure")
NOT_TEXT = ("tracked-changes", "forms", "notes", "table-of-content-source")


class Story:
    """One flow of text: a document's body, a header, a slide."""

    def __init__(self, package: Package, styles: Styles) -> None:
        self._package, self._styles, self._tables = package, styles, 0

    def blocks(self, holder: Element | None, lists: tuple[str, ...] = ()) -> Iterator[Line]:
        """`lists` has the style of each list that `holder` is in."""
        for block in children(holder, "*"):
            name, facts = local(block.tag), attributes(block)
            if name in ("p", "h"):
                key = facts.get("style-name", "")
                style, own = self._styles.look("paragraph", key)
                level = f"outline level {facts.get('outline-level', 1)}" * (name == "h")
                label = style * (style != "Standard"), level, self._list(lists), *own
                look = {"style": style, "list": label[2]} | self._styles.in_effect("paragraph", key)
                yield paragraph(label, self._runs(block, (), look), look)
            elif name == "list":
                style = facts.get("style-name") or (lists[-1] if lists else "")
                yield from self.blocks(block, (*lists, style))
            elif name == "table":
                yield from self._table(block)
            elif name in SHAPES:
                yield from self.shape(block)
            elif name not in NOT_TEXT:
                if name == "table-of-content":
                    yield fact("(table of contents)")
                yield from self.blocks(block, lists)

    def shape(self, shape: Element) -> Iterator[Line]:
        facts = attributes(shape)
        own = self._styles.look("graphic", facts.get("style-name", ""))[1]
        link = attributes(child(shape, "object")).get("href") or attributes(
            child(shape, "object-ole")
        ).get("href")
        table = child(shape, "table") is not None
        pictures = [
            attributes(x).get("href", "") for x in children(shape, "image") if not (link or table)
        ]
        kind = facts.get("class", local(shape.tag))
        fill = [item for item in own if item.startswith("fill-color") and "fill=solid" in own]
        said = listed(
            *(f"picture {picture}" for picture in pictures),
            (text := texts(child(shape, "desc"), "desc")) and f"alt text {quoted(text)}",
        )
        outline = listed(
            f"{kind} {quoted(facts.get('name', ''))}",
            f"at {facts['x']},{facts.get('y')}" if "x" in facts else "",
            f"{facts['width']}×{facts.get('height')}" if "width" in facts else "",
            *fill,
            said,
        )
        look: dict[str, Value] = {
            key: measure(facts[key]) for key in ("x", "y", "width", "height") if key in facts
        }
        look |= by_name(own) | {FINE + "transform": facts.get("transform", "")}
        meaning = " ".join([kind, *map(self._package.digest, pictures[:1])])
        yield Line(None, said, outline, [Span(f"({meaning})", look)])
        inner = map(fact, self._package.chart(link)) if link else self.blocks(shape)
        yield from (line.after("  ") for line in inner if line.text or line.styled)

    def _list(self, lists: tuple[str, ...]) -> str:
        if not lists:
            return ""
        levels = children(self._styles.find("list", lists[-1]), "*")[len(lists) - 1 :]
        kind = local(levels[0].tag).removeprefix("list-level-style-") if levels else ""
        return f"{kind} list level {len(lists)}".strip()

    def _table(self, table: Element) -> Iterator[Line]:
        self._tables += 1
        rows = outermost(table, "table-row")
        yield fact(f"(table {self._tables}, {counted(len(rows), 'row')})", "(table)")
        for number, row in enumerate(rows, 1):
            yield table_row(f"row {number}", map(self._cell, children(row, "table-cell")))

    def _cell(self, cell: Element) -> Iterator[Line]:
        own = self._styles.in_effect("table-cell", attributes(cell).get("style-name", ""))
        around = {f"{name} of the cell": value for name, value in own.items()}
        for line in self.blocks(cell):
            yield line._replace(
                spans=[Span(text, {**look, **around}) for text, look in line.compared]
            )

    def _runs(self, holder: Element, own: tuple[str, ...], look: Look) -> Iterator[Run]:
        def run(text: str | None) -> Run:
            return Run(text or "", own, [Span(text or "", look)])

        yield run(holder.text)
        for element in holder:
            name, facts = local(element.tag), attributes(element)
            if mark := character(element) or MARKS.get(name):
                yield run(mark)
            elif name in SHAPES:
                line = joined(self.shape(element), " ¶ ")
                yield Run(f"({' '.join(line.styled.split())})", own, line.compared)
            elif name in ("note", "annotation"):
                text = " ".join(map(plain, element.iter("{*}p")))
                yield run(f"({facts.get('note-class', 'comment')}: {text})")
            elif name == "span":
                key = facts.get("style-name", "")
                style, more = self._styles.look("text", key)
                inner = {**look, **self._styles.in_effect("text", key)}
                yield from self._runs(
                    element, (*own, *[f"style {style}"] * bool(style), *more), inner
                )
            elif name == "a":
                target = facts.get("href", "")
                yield from self._runs(
                    element, (*own, f"link to {target}"), {**look, "link": target}
                )
            elif name in FIELDS:
                yield run(f"(field {name})")
                yield Run(plain(element), own)
            else:
                yield from self._runs(element, own, look)
            yield run(element.tail)
