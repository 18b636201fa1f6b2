"""Word documents: each paragraph with its style, and what is set on it directly."""

from collections.abc import Iterator
from dataclasses import dataclass

from longdesk.core.text import counted
from longdesk.documents.document import (
    Document,
    Line,
    Source,
    fact,
    formatting,
    joined,
    listed,
    numbered,
    quoted,
    remark,
)
from longdesk.documents.looks import FINE, INHERITED, ON, About, Look, Span, in_words
from longdesk.documents.markup import (
    EMU_PER_CM,
    OFF,
    Element,
    Run,
    attributes,
    centimetres,
    child,
    children,
    described,
    is_on,
    local,
    outermost,
    paragraph,
    table_row,
    value,
)
from longdesk.documents.ooxml.docx_styles import TWIPS, Styles, length, twips
from longdesk.documents.ooxml.graphics import graphics, within
from longdesk.documents.ooxml.notation import equation, in_font
from longdesk.documents.ooxml.package import Package

CHARACTERS = {"tab": "\t", "ptab": "\t", "cr": "\n", "noBreakHyphen": "\u2011"}
CHANGES = {
    "ins": "tracked insertion",
    "del": "tracked deletion",
    "moveTo": "tracked move to here",
    "moveFrom": "tracked move from here",
}
SELF_UPDATING = ("PAGE", "NUMPAGES", "SECTIONPAGES", "PAGEREF", "DATE", "TIME", "FILENAME")
SIDES = ("top", "right", "bottom", "left")
UNSTEADY = ("HYPERLINK", "FORMTEXT")
"""Fields that programs save in other ways too."""
UNUSED = "shown on no page"


def read(source: Source) -> Document:
    package = Package(source.path)
    styles = Styles(package)
    body: Element = child(package.xml(package.main), "body")
    lines = _with_breaks_settled(list(_Story(package, package.main, styles).blocks(body)))
    parts = [numbered("body", "", lines, unit="paragraph")]
    sections = [
        each for each in body.iter("{*}sectPr") if local(each.getparent().tag) != "sectPrChange"
    ]
    stories = {
        f"{kind}s": _margins(package, styles, sections, kind) for kind in ("header", "footer")
    }
    stories |= {
        kind: _notes(package, styles, kind) for kind in ("footnotes", "endnotes", "comments")
    }
    for name, story in stories.items():
        if found := list(story):
            parts.append(numbered(name, name.capitalize(), found, unit="paragraph"))
    layout = [*_sections(sections), *map(remark, styles.definitions())]
    layout += [remark(words)] if (words := in_words(_facts(package))) else []
    parts.append(formatting("styles", "Page layout and the styles in use", lambda: layout))
    paragraphs, tables = (len(children(body, tag)) for tag in ("p", "tbl"))
    summary = listed(
        "Word document", counted(paragraphs, "paragraph"), counted(tables, "table") * bool(tables)
    )

    def unread() -> Iterator[str]:
        yield from package.unread()
        if next(body.iter("{*}numPr"), None) is not None:
            yield "automatic list numbers"

    parts += package.asides()
    facts = _facts(package)
    return Document(summary, parts, unread=unread, facts=facts, program=package.program)


def _facts(package: Package) -> Look:
    settings = package.first(package.main, "settings")
    colour = attributes(child(package.xml(package.main), "background")).get("color", "").upper()
    protection = attributes(child(settings, "documentProtection"))
    return {
        "page colour": f"#{colour}" * (colour not in ("", "AUTO", "FFFFFF")),
        "tracking of changes": ON * is_on(child(settings, "trackRevisions")),
        "protection": protection.get("edit", "") * (protection.get("enforcement", "0") not in OFF),
    }


def _with_breaks_settled(lines: list[Line]) -> list[Line]:
    """A page break that starts a paragraph is compared as the end of the one before."""
    for at in range(1, len(lines)):
        spans = [span for span in lines[at].compared if span.text]
        if len(spans) > 1 and spans[0].text == "(page break)":
            lines[at - 1] = lines[at - 1]._replace(spans=[*lines[at - 1].compared, spans[0]])
            lines[at] = lines[at]._replace(spans=spans[1:])
    return lines


@dataclass
class _Field:
    code: str = ""
    choice: str = ""
    """What was ticked or chosen, in a form."""
    announced: bool = False

    @property
    def keyword(self) -> str:
        return "".join(self.code.split()[:1]).upper()


class _Story:
    """One flow of text: the body, a header, the footnotes."""

    def __init__(self, package: Package, member: str, styles: Styles) -> None:
        self._package, self._member, self._styles = package, member, styles
        self._tables = 0
        self._fields: list[_Field] = []
        package.shown.add(member)

    def blocks(self, holder: Element | None, cell: Look | None = None) -> Iterator[Line]:
        for block in () if holder is None else holder:
            name = local(block.tag)
            if name == "p":
                yield self._paragraph(block, cell or {})
            elif name == "tbl":
                yield from self._table(block)
            elif name == "altChunk":
                target = self._package.target(self._member, attributes(block).get("id"))
                self._package.inserted.append(target)
                yield fact(f"(inserted document, not read here: member={quoted(target)})")
            elif name in ("oMath", "oMathPara"):
                yield fact(equation(block))
            elif name != "Fallback":
                yield from self.blocks(block, cell)

    def _paragraph(self, block: Element, cell: Look) -> Line:
        settings = child(block, "pPr")
        style = self._styles.name(value(settings, "pStyle"))
        label = style * (style != self._styles.name("")), *self._styles.direct(settings)
        look = {**self._styles.of_paragraph(settings, FINE + "table style" in cell), **cell}
        return paragraph(label, self._runs(block, (), look), look)

    def _table(self, table: Element) -> Iterator[Line]:
        self._tables += 1
        name, rows = f"table {self._tables}", outermost(table, "tr")
        style = (key := value(table, "tblPr/tblStyle")) and self._styles.name(key)
        columns = counted(len(children(table, "tblGrid/gridCol")), "column")
        size = f"{counted(len(rows), 'row')} × {columns}"
        look = {FINE + local(each.tag): described(each) for each in children(table, "tblPr/*")}
        look[FINE + "column widths"] = listed(*map(described, children(table, "tblGrid/*")))
        head = fact(f"({name}, {size})", f"(table of {columns})", look)
        yield head._replace(styled=f"({listed(name, size, style and 'style ' + style)})")
        for number, row in enumerate(rows, 1):
            marks = (local(each.tag) for each in children(row, "trPr/*"))
            label = listed(f"row {number}", *(CHANGES.get(mark) for mark in marks))
            cells = [self._cell(cell, style) for cell in outermost(row, "tc")]
            yield table_row(label, cells)

    def _cell(self, cell: Element, style: str) -> list[Line]:
        fill = attributes(child(cell, "tcPr/shd")).get("fill", "auto").upper()
        fill = f"#{fill}" * (fill not in ("AUTO", "FFFFFF"))
        across, down = value(cell, "tcPr/gridSpan"), child(cell, "tcPr/vMerge")
        merging = listed(
            f"{across} columns wide" * (across not in ("", "1")),
            "merged with above" * (down is not None and value(cell, "tcPr/vMerge") != "restart"),
        )
        look = {"cell fill": fill or INHERITED * bool(style), "cell": merging}
        settings = children(cell, "tcPr/*") + children(cell.getparent(), "trPr/*")
        look[FINE + "cell settings"] = listed(
            *(described(x) for x in settings if local(x.tag) != "shd")
        )
        lines = list(self.blocks(cell, look | ({FINE + "table style": style} if style else {})))
        if lines and (own := listed(merging, fill and f"fill {fill}")):
            first = lines[0]
            text = f"({merging}) " * bool(merging) + first.text
            lines[0] = first._replace(text=text, styled=f"({own}) {first.styled}")
        return lines

    def _runs(self, holder: Element, own: tuple[str, ...], look: Look) -> Iterator[Run]:
        for element in holder:
            name, facts = local(element.tag), attributes(element)
            if name in ("t", "delText"):
                yield self._text(in_font(element.text or "", str(look.get("font"))), own, look)
            elif name == "r":
                settings = child(element, "rPr")
                inner = look if settings is None else self._styles.of_run(settings, look)
                yield from self._runs(element, own + self._styles.direct(settings), inner)
            elif name in CHANGES:
                yield from self._runs(element, (*own, CHANGES[name]), {**look, CHANGES[name]: ON})
            elif name == "hyperlink":
                target = self._package.target(self._member, facts.get("id"))
                link = {
                    "link" if target else FINE + "link": target.rstrip("/")
                    or facts.get("anchor", "")
                }
                shown = f"link to {target or '#' + facts.get('anchor', '')}"
                yield from self._runs(element, (*own, shown), {**look, **link})
            elif name in ("fldChar", "instrText", "delInstrText", "fldSimple"):
                yield from self._field(element, own, look)
            elif mark := self._mark(element, name, facts, look):
                yield Run(mark.text, own, mark.compared)
            elif name not in ("pPr", "rPr", "sdtPr", "Fallback"):
                yield from self._runs(element, own, look)
            elif name == "sdtPr" and is_on(child(element, "showingPlcHdr")):
                yield Run("(not filled in) ", own)

    def _text(self, text: str, own: tuple[str, ...], look: Look) -> Run:
        if any(field.keyword in SELF_UPDATING for field in self._fields):
            return Run(text, own)
        if any(field.keyword == "HYPERLINK" for field in self._fields):
            look = {**look, "link": INHERITED}
        return Run(text, own, [Span(text, look)])

    def _field(self, element: Element, own: tuple[str, ...], look: Look) -> Iterator[Run]:
        """A field's code may come in many pieces, and ends where its result begins."""
        name, facts = local(element.tag), attributes(element)
        if name == "fldSimple" or facts.get("fldCharType") == "begin":
            self._fields.append(_Field(facts.get("instr", ""), _choice(child(element, "ffData"))))
        if not self._fields or facts.get("fldCharType") == "begin":
            return
        field = self._fields[-1]
        if name.endswith("nstrText"):
            field.code += element.text or ""
            return
        if not field.announced:
            field.announced = True
            code = " ".join(field.code.replace("\\* MERGEFORMAT", "").split())
            meant = field.choice or f"(field {field.keyword})" * (field.keyword not in UNSTEADY)
            yield Run(field.choice or f"(field {code})", own, [Span(meant, {FINE + "code": code})])
        if name == "fldSimple":
            yield from self._runs(element, own, look)
        if facts.get("fldCharType") != "separate" and self._fields:
            self._fields.pop()

    def _mark(self, element: Element, name: str, facts: dict[str, str], look: Look) -> Line | None:
        """What stands in the text for something that is not text."""
        if name == "br":
            kind = facts.get("type")
            return fact(f"({kind} break)" if kind in ("page", "column") else "\n")
        if name in ("footnoteReference", "endnoteReference", "commentReference"):
            kind = name.removesuffix("Reference")
            return fact(f"({kind} {facts.get('id')})", f"({kind})")
        if name in ("drawing", "pict", "object"):
            return self._drawing(element, look)
        if name == "sym":
            return fact(in_font(chr(int(facts.get("char", "3F"), 16)), facts.get("font", "")))
        if name == "oMath":
            return fact(equation(element))
        if name == "rt":
            return fact(f"(read as {''.join(element.itertext())})")
        return fact(CHARACTERS[name]) if name in CHARACTERS else None

    def _drawing(self, drawing: Element, look: Look) -> Line:
        extent = attributes(child(drawing, "*/extent"))
        found = list(graphics(self._package, self._member, drawing, self._styles.theme))
        for box in within(drawing, "txbxContent"):
            found.append(joined(self.blocks(box), " ¶ ").after("text box: "))
        whole = joined(found or [remark("drawing")], ", ")
        size = {
            word: About(int(extent[key]) / EMU_PER_CM, 0.06, "cm")
            for word, key in (("width", "cx"), ("height", "cy"))
            if key in extent
        }
        place = listed(*map(described, within(drawing, "positionH", "positionV")))
        own = {"align": look.get("align", ""), **size, FINE + "position": place}
        pictures = [
            Span(f"({span.text})", {**span.look, **own})
            if span.text.startswith("picture ")
            else span
            for line in found
            for span in line.compared
        ]
        shown = centimetres(extent.get("cx"), extent.get("cy")) if extent else ""
        return Line(None, f"({listed(whole.text, shown)})", spans=pictures)


def _choice(form: Element | None) -> str:
    if (box := child(form, "checkBox")) is not None:
        state = child(box, "checked")
        return "☒" if is_on(child(box, "default") if state is None else state) else "☐"
    entries = [attributes(each).get("val", "") for each in children(form, "ddList/listEntry")]
    chosen = int(value(form, "ddList/result") or value(form, "ddList/default") or 0)
    return f"(chosen: {entries[chosen]})" if entries[chosen:] else ""


def _margins(
    package: Package, styles: Styles, sections: list[Element], kind: str
) -> Iterator[Line]:
    """Headers or footers. Only those that a page shows are compared, and each text once."""
    even = is_on(child(package.first(package.main, "settings"), "evenAndOddHeaders"))
    labels = dict.fromkeys(package.linked(package.main, kind), UNUSED)
    for number, section in reversed(list(enumerate(sections, 1))):
        used = {"first": is_on(child(section, "titlePg")), "even": even}
        for facts in map(attributes, children(section, f"{kind}Reference")):
            pages = facts.get("type", "default")
            if used.get(pages, True):
                label = listed(
                    f"section {number}" * (len(sections) > 1), f"{pages} page" * (pages in used)
                )
                labels[package.target(package.main, facts.get("id"))] = label
    seen: set[str] = set()
    for member, label in sorted(labels.items(), key=lambda item: item[1]):
        lines = [x for x in _Story(package, member, styles).blocks(package.xml(member)) if x.text]
        whole = "\n".join(span.text for line in lines for span in line.compared)
        for line in lines:
            line = line.after(f"({label}) " * bool(label))
            yield line._replace(spans=()) if label == UNUSED or whole in seen else line
        seen |= {whole} if label != UNUSED else set()


def _notes(package: Package, styles: Styles, kind: str) -> Iterator[Line]:
    for member in package.linked(package.main, kind):
        story = _Story(package, member, styles)
        for note in children(package.xml(member), "*"):
            facts = attributes(note)
            if facts.get("type", "normal") == "normal":
                author = f" by {quoted(facts['author'])}" if "author" in facts else ""
                line = joined(story.blocks(note), " ¶ ")
                if kind == "comments":  # whose formatting programs do not keep
                    line = fact(line.text, "".join(span.text for span in line.compared).strip())
                yield line.after(f"({local(note.tag)} {facts.get('id')}{author}) ")


def _sections(sections: list[Element]) -> Iterator[Line]:
    def lengths(facts: dict[str, str], *keys: str, separator: str) -> str:
        sizes = (twips(facts.get(key)) / TWIPS["cm"] * EMU_PER_CM for key in keys)
        return centimetres(*sizes, separator=separator)

    for number, section in enumerate(sections, 1):
        size, margins = (attributes(child(section, tag)) for tag in ("pgSz", "pgMar"))
        columns = attributes(child(section, "cols")).get("num", "1")
        look = {"page width": length(size.get("w")), "page height": length(size.get("h"))}
        look |= {f"{side} margin": length(margins.get(side)) for side in SIDES}
        look = {name: each or INHERITED for name, each in look.items()} | {"columns": columns}
        others = (each for each in section if not local(each.tag).endswith("Reference"))
        look |= {
            FINE + local(x.tag): described(x)
            for x in others
            if local(x.tag) not in ("pgSz", "pgMar", "cols")
        }
        text = listed(
            f"page {lengths(size, 'w', 'h', separator='×')}",
            "landscape" * (size.get("orient") == "landscape"),
            f"margins {'/'.join(SIDES)} {lengths(margins, *SIDES, separator='/')}",
            f"{columns} columns" * (columns != "1"),
            "a different first page" * is_on(child(section, "titlePg")),
        )
        yield fact(f"section {number}: {text}", f"section {number}", look)
