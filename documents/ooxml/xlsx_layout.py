"""What a sheet has besides cells. Read from its XML, as libraries drop much of it on loading."""

import re
from collections.abc import Iterator

from longdesk.documents.document import Line, fact, listed, quoted, remark
from longdesk.documents.looks import FINE, INHERITED, Look, Span, in_words
from longdesk.documents.markup import (
    OFF,
    Element,
    attributes,
    child,
    children,
    described,
    local,
    settings,
    texts,
)
from longdesk.documents.ooxml.graphics import graphics, within
from longdesk.documents.ooxml.package import Package
from longdesk.documents.ooxml.xlsx_scan import TRUE
from longdesk.documents.ooxml.xlsx_styles import Styles
from longdesk.documents.sheets import letter

FINER = ("sheetProtection", "rowBreaks", "colBreaks", "pageMargins", "pageSetup", "printOptions")
PRINT_CODES = re.compile(r'&"[^"]*"|&\d+|&K[\w+-]{6}|&[BIU]')
COMPARISONS = ("whole", "decimal", "date", "time", "textLength", "cellIs")


class Layout:
    def __init__(self, package: Package, member: str, sheet: Element, styles: Styles) -> None:
        self._package, self._member, self._sheet, self._styles = package, member, sheet, styles

    def __call__(self) -> Iterator[Line]:
        yield from self._attached()
        yield from self._rules()
        yield from self._printed()
        merged = [cells.get("ref") for cells in children(self._sheet, "mergeCells/*")]
        yield from [remark(f"merged: {' '.join(merged)}")] * bool(merged)
        yield from (Line(None, "", spans=[Span(f"merged {cells}", {})]) for cells in merged)
        yield from (fact(f"{name}: {text}") for name, text in self._geometry().items() if text)

    @property
    def settings(self) -> Look:
        return {FINE + tag: listed(*map(described, children(self._sheet, tag))) for tag in FINER}

    def _geometry(self) -> dict[str, str]:
        sheet = self._sheet
        pane = attributes(child(sheet, "sheetViews/sheetView/pane"))
        view = attributes(child(sheet, "sheetViews/sheetView"))
        page = attributes(child(sheet, "pageSetup"))
        frozen = f"{pane.get('ySplit', 0)} rows, {pane.get('xSplit', 0)} columns"
        fitted = attributes(child(sheet, "sheetPr/pageSetUpPr")).get("fitToPage") in TRUE
        fit = f"fit to {page.get('fitToWidth', 1)} wide by {page.get('fitToHeight', 1)} tall"
        filters = (
            f"column {int(column.get('colId')) + 1} {listed(*map(described, column))}"
            for column in children(sheet, "autoFilter/filterColumn")
            if len(column)
        )
        breaks = (f"{local(x.getparent().tag)[:3]} {x.get('id')}" for x in children(sheet, "*/brk"))
        return {
            "frozen": frozen * pane.get("state", "").startswith("frozen"),
            "filter": listed(attributes(child(sheet, "autoFilter")).get("ref"), *filters),
            "protected": "yes" * (attributes(child(sheet, "sheetProtection")).get("sheet") in TRUE),
            "tab colour": str(self._styles.colour(child(sheet, "sheetPr/tabColor"))),
            "zoom": view.get("zoomScale", "") * (view.get("zoomScale") != "100"),
            "grid lines": "off" * (view.get("showGridLines") in OFF),
            "page breaks after": listed(*breaks),
            "printing": listed(
                "landscape" * (page.get("orientation") == "landscape"), fit * fitted
            ),
        }

    def _printed(self) -> Iterator[Line]:
        for area in children(self._sheet, "headerFooter/*"):
            name = local(area.tag).replace("odd", "page").replace("H", " h").replace("F", " f")
            text = PRINT_CODES.sub("", area.text or "")
            if said := re.sub("&[LCR]", " ", text).split():
                yield fact(f"{name}: {text}", f"{name}: {' '.join(said)}")

    def _rules(self) -> Iterator[Line]:
        sheet = self._sheet
        for block in sheet.iter("{*}conditionalFormatting"):
            for rule in children(block, "cfRule"):
                name = f"conditional format {block.get('sqref') or texts(block, 'sqref')}"
                look = self._styles.differential(rule.get("dxfId"))
                yield _rule(name, rule, look)
        for rule in sheet.iter("{*}dataValidation"):
            if rule.get("type", "none") != "none" or rule.get("prompt"):
                yield _rule(f"validation {rule.get('sqref') or texts(rule, 'sqref')}", rule, {})
        for group in sheet.iter("{*}sparklineGroup"):
            lines = (
                f"{texts(one, 'sqref')} of {texts(one, 'f')}" for one in group.iter("{*}sparkline")
            )
            yield fact(f"{group.get('type', 'line')} sparklines: {', '.join(lines)}")
        for link in map(attributes, children(sheet, "hyperlinks/*")):
            target = self._package.target(self._member, link.get("id")) or link.get("location", "")
            text = f"link {link.get('ref')}: {target}"
            yield fact(text, text.rstrip("/").removesuffix("!A1")) if target else remark(text)

    def _attached(self) -> Iterator[Line]:
        for kind, member in self._package.links(self._member).values():
            if (
                kind not in ("drawing", "pivotTable", "table", "comments")
                or member not in self._package
            ):
                continue
            self._package.shown.add(member)
            root = self._package.xml(member)
            if kind == "drawing":
                yield from self._drawing(member)
            elif kind == "pivotTable":
                yield self._pivot(member)
            elif kind == "table":
                facts = attributes(root)
                yield fact(f"table {facts.get('displayName')} over {facts.get('ref')}")
            else:
                for note in children(root, "commentList/comment"):
                    yield fact(f"comment on {note.get('ref')}: {quoted(texts(note, 't'))}")

    def _drawing(self, member: str) -> Iterator[Line]:
        for anchor in children(self._package.xml(member), "*"):
            column, row = (int(texts(child(anchor, "from"), axis) or 0) for axis in ("col", "row"))
            place = f"{letter(column + 1)}{row + 1}"
            size = listed(*map(described, children(anchor, "to") + children(anchor, "ext")))
            lines = list(graphics(self._package, member, anchor, self._styles.theme))
            for box in within(anchor, "txBody"):
                if text := listed(
                    *(texts(block, "t") for block in children(box, "p")), separator="\n"
                ):
                    lines.append(fact(f"text box {quoted(text)}"))
            for line in lines or [fact("shape")]:
                if not line.text.startswith(" "):
                    own = {
                        "place": place if child(anchor, "from") is not None else INHERITED,
                        FINE + "size": size,
                    }
                    spans = [Span(text, {**look, **own}) for text, look in line.compared if text]
                    line = line.after(f"at {place}: ")._replace(spans=spans or ())
                yield line

    def _pivot(self, path: str) -> Line:
        pivot = self._package.xml(path)
        cache = self._package.first(path, "pivotCacheDefinition")
        fields = dict(enumerate(field.get("name") for field in children(cache, "cacheFields/*")))

        def named(group: str, key: str) -> str:
            indices = (int(field.get(key)) for field in children(pivot, f"{group}/*"))
            return listed(*map(fields.get, indices)) or "none"

        values = (
            f"{field.get('subtotal', 'sum')} of {fields.get(int(field.get('fld')))}"
            + f" as {field.get('showDataAs')}" * (field.get("showDataAs", "normal") != "normal")
            for field in children(pivot, "dataFields/*")
        )
        facts = attributes(child(cache, "cacheSource/*"))
        origin = listed(facts.get("sheet"), facts.get("ref"), facts.get("name"), separator=" ")
        return fact(
            f"pivot table at {attributes(child(pivot, 'location')).get('ref')} from {origin}; "
            f"rows {named('rowFields', 'x')}; columns {named('colFields', 'x')}; "
            f"filters {named('pageFields', 'fld')}; values {listed(*values)}"
        )


def _rule(name: str, rule: Element, look: Look) -> Line:
    facts = {key: text for key, text in attributes(rule).items() if text not in (*OFF, "")}
    kind = facts.get("type", "")
    operator = facts.get("operator", "between") * (kind in COMPARISONS)
    formulas = [
        "".join(x.itertext())
        for x in rule
        if local(x.tag) in ("f", "formula", "formula1", "formula2")
    ]
    # LibreOffice writes a second value and a formula whether they are used or not.
    formulas = (
        [] if "text" in facts else formulas[: 2 if operator.lower().endswith("between") else 1]
    )
    meaning = listed(kind, operator, facts.get("text"), *formulas, separator=" ")
    said = ("rank", "percent", "bottom", "timePeriod", "prompt", "error")
    more = [*settings({key: facts[key] for key in said if key in facts})]
    more += [described(x) for x in rule if local(x.tag) in ("colorScale", "dataBar", "iconSet")]
    text = listed(f"{name}: {meaning}", *more, in_words(look))
    return fact(text, f"{name}: {meaning}", {**look, FINE + "options": listed(*more)})
