"""PowerPoint presentations: each slide's shapes, text, tables, charts and notes."""

from collections.abc import Iterator, Sequence

from longdesk.core.text import counted
from longdesk.documents.document import (
    Document,
    Line,
    Part,
    Source,
    fact,
    listed,
    numbered,
    paged,
    quoted,
)
from longdesk.documents.looks import FINE, INHERITED, ON, About, Look, Span, Value, in_words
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
    local,
    paragraph,
    table_row,
    texts,
)
from longdesk.documents.ooxml.graphics import graphics
from longdesk.documents.ooxml.notation import equation, in_font
from longdesk.documents.ooxml.package import Package
from longdesk.documents.ooxml.pptx_styles import Inheritance, geometry, placeholder

KINDS = {"pic": "picture", "grpSp": "group", "cxnSp": "connector", "graphicFrame": "frame"}
SHAPES = (*KINDS, "sp", "contentPart")
SELF_UPDATING = ("slidenum", "datetime")


def read(source: Source) -> Document:
    package = Package(source.path)
    deck = package.xml(package.main)
    keys = (
        next(v for k, v in x.items() if k.endswith("}id")) for x in children(deck, "sldIdLst/*")
    )
    members = [package.target(package.main, key) for key in keys]
    package.shown.update(members)
    size = attributes(child(deck, "sldSz"))
    summary = f"PowerPoint presentation, {counted(len(members), 'slide')}"
    summary += f" of {centimetres(size.get('cx'), size.get('cy'))}. Numbers are slides"
    slides = paged(
        "slides", "", len(members), lambda at: _Slide(package, members[at]).lines(), "slide"
    )
    masters = Part(
        "masters",
        "On the layouts and masters in use",
        lambda first: _masters(package, members).lines(first),
        aside=True,
        unit="item",
    )
    facts = {
        f"slide {word}": About(int(size.get(key, 0)) / EMU_PER_CM, 0.06, "cm")
        for word, key in (("width", "cx"), ("height", "cy"))
    }
    parts = [slides, masters, *package.asides()]
    return Document(summary, parts, unread=package.unread, facts=facts, program=package.program)


def _masters(package: Package, slides: list[str]) -> Part:
    """What slides show of them besides placeholders, such as a logo."""
    members = dict.fromkeys(x for slide in slides for x in Inheritance(package, slide).members[1:])
    lines = {
        "".join(span.text for span in line.compared): line
        for member in members
        for line in _Slide(package, member).fixtures()
        if line.text
    }
    # Programs move these between layouts and masters, so only what they say is compared.
    return numbered("", "", [fact(line.text.strip(), key) for key, line in sorted(lines.items())])


class _Slide:
    def __init__(self, package: Package, member: str) -> None:
        self._package, self._member = package, member
        self._xml: Element = package.xml(member)
        self._styles = Inheritance(package, member)

    def lines(self) -> Iterator[Line]:
        if self._xml is None:
            yield fact("(this slide is missing from the file)")
            return
        yield self._heading()
        yield from self._shapes(child(self._xml, "cSld/spTree"), ())
        for link in self._package.links(self._member).values():
            root = (
                self._package.xml(link.target) if link.kind in ("notesSlide", "comments") else None
            )
            self._package.shown.update([link.target] * (root is not None))
            for shape in () if root is None else root.iter("{*}sp"):
                text = "\n".join(map(_typed, shape.iter("{*}p"))).strip()
                if text and (placeholder(shape) or {}).get("type") not in ("sldNum", "dt"):
                    yield fact(f"  notes: {text}", f"notes: {text}")
            for comment in children(root, "cm"):
                said = (texts(each, "text", "t") for each in comment.iter("{*}text", "{*}p"))
                yield fact(f"  comment: {listed(*said, separator=' ¶ ')}")

    def fixtures(self) -> Iterator[Line]:
        shapes = children(self._xml, "cSld/spTree/*")
        return self._shapes([shape for shape in shapes if placeholder(shape) is None], ())

    def _heading(self) -> Line:
        xml = self._xml
        effects = [local(kind.tag) for effect in xml.iter("{*}transition") for kind in effect]
        layout = (
            attributes(child(self._styles.roots[1:][0], "cSld")).get("name", "")
            if self._styles.roots[1:]
            else ""
        )
        look: dict[str, Value] = {
            "hidden": ON * (xml.get("show") in OFF),
            "background": self._styles.background(),
            "transition": "".join(effects[:1]),
            "animated": ON * any(True for _ in xml.iter("{*}spTgt")),
        }
        shown = {
            **look,
            "background": look["background"] if child(xml, "cSld/bg") is not None else "",
        }
        styled = listed(f"slide with layout {quoted(layout)}", _words(shown))
        look[FINE + "layout"] = layout
        look[FINE + "animations"] = " ".join(
            x.get("presetID") for x in xml.iter("{*}cTn") if x.get("presetID")
        )
        return Line(None, "(hidden slide)" * bool(look["hidden"]), styled, [Span("(slide)", look)])

    def _shapes(self, holder: Element | None, group: Sequence[Element]) -> Iterator[Line]:
        for shape in () if holder is None else holder:
            name = local(shape.tag)
            if name == "AlternateContent":
                yield from self._shapes(child(shape, "Choice"), group)
            elif name == "grpSp":
                yield Line(None, "", "  " + self._outline([shape], group)[0], ())
                frames = [*group, *children(shape, "grpSpPr/xfrm")]
                yield from (line.after("  ") for line in self._shapes(shape, frames))
            elif name in SHAPES:
                yield from (line.after("  ") for line in self._shape(shape, group))

    def _shape(self, shape: Element, group: Sequence[Element]) -> Iterator[Line]:
        """Its place and fill are compared with its text, which is what a reader knows it by."""
        chain = self._styles.ancestors(shape)
        outline, own = self._outline(chain, group)
        inner = [
            line._replace(spans=[Span(text, {**look, **own}) for text, look in line.compared])
            for line in graphics(self._package, self._member, shape, self._styles.theme)
        ]
        inner += [line for line in self._text(shape, chain, own) if line.text.strip()]
        for number, row in enumerate(children(shape, "graphic/graphicData/tbl/tr"), 1):
            place = {name: own[name] for name in ("left", "top", "width") if name in own}
            widths = (each.get("w", "") for each in children(row.getparent(), "tblGrid/*"))
            place[FINE + "cell sizes"] = f"({' '.join(widths)} by {row.get('h')})"
            cells = (self._text(x, [], {**place, **self._cell(x)}) for x in children(row, "tc"))
            inner.append(table_row(f"row {number}", cells))
        known = any(span.text for line in inner for span in line.compared)
        empty = placeholder(shape) is not None or known
        yield Line(None, "", outline, () if empty else [Span("(shape)", own)])
        for line in inner:
            line = line.after("  ")
            yield line if any(span.text for span in line.compared) else line._replace(spans=())

    def _cell(self, cell: Element) -> Look:
        spans = (
            f"{key} {cell.get(key)}" for key in ("gridSpan", "rowSpan") if cell.get(key, "1") != "1"
        )
        borders = (x for x in children(cell, "tcPr/*") if local(x.tag).startswith("ln"))
        return {
            "cell fill": self._styles.fill(child(cell, "tcPr")),
            "cell": listed(*spans),
            FINE + "cell borders": listed(*map(described, borders)),
        }

    def _outline(self, chain: list[Element], group: Sequence[Element]) -> tuple[str, Look]:
        shape, place = chain[0], geometry(chain, group)
        about = attributes(child(shape, "*/cNvPr"))
        preset = attributes(child(shape, "spPr/prstGeom")).get("prst", "shape")
        kind = KINDS.get(local(shape.tag), preset)
        if attributes(child(shape, "nvSpPr/cNvSpPr")).get("txBox") in ("1", "true"):
            kind = "text box"
        if (facts := placeholder(shape)) is not None:
            kind = f"{facts.get('type', 'content')} placeholder"
        fill, rotation = (
            self._styles.fill(child(shape, "spPr"), self._member),
            place.pop("rotation", 0),
        )
        link = self._package.target(
            self._member, attributes(child(shape, "*/cNvPr/hlinkClick")).get("id")
        )
        own: dict[str, Value] = {
            "rotation": About(rotation, 0.6, "°") if rotation else "",
            "fill": fill,
            "hidden": ON * (about.get("hidden", "0") not in OFF),
            FINE + "link": link,
        }
        numbers = [f"{round(each, 2):g}" for each in place.values()]
        where = " at {},{} cm, {}×{} cm".format(*numbers) if place else ""
        outline = listed(f"{kind} {quoted(about.get('name', ''))}{where}", _words(own))
        body = child(shape, "txBody/bodyPr")
        fitted = child(body, "spAutoFit") is not None or attributes(body).get("wrap") == "none"
        if fitted and place:  # programs size it to its text, around its middle
            place["centre"] = place["left"] + place["width"] / 2
        loose = ("left", "width", "height") * fitted
        own |= {FINE * (key in loose) + key: About(each, 0.11, "cm") for key, each in place.items()}
        own |= {
            FINE + local(x.tag): described(x)
            for x in children(shape, "spPr/ln") + children(shape, "txBody/bodyPr")
        }
        own[FINE + "shape"] = preset
        return outline, own

    def _text(self, holder: Element, chain: Sequence[Element], shape: Look) -> Iterator[Line]:
        for block in children(holder, "txBody/p"):
            settings = child(block, "pPr")
            look = {**self._styles.of_paragraph(chain, settings), **shape}
            facts = attributes(settings)
            listing = any(local(x.tag) in ("buChar", "buAutoNum") for x in children(settings, "*"))
            label = (
                f"align {look['align']}" if "algn" in facts and look["align"] else "",
                f"level {look['level']}" * (look["level"] != "1"),
                f"{look.get('list')} list" * listing,
            )
            yield paragraph(label, (self._run(run, look) for run in block), look)

    def _run(self, run: Element, inherited: Look) -> Run:
        name, settings = local(run.tag), child(run, "rPr")
        own = dict(self._styles.of_run(settings))
        words = [
            _words({key: each}) or f"not {key}" * (each == "" and inherited.get(key) == ON)
            for key, each in own.items()
        ]
        if (link := child(settings, "hlinkClick")) is not None:
            target = self._package.target(self._member, attributes(link).get("id"))
            words.append(f"link to {target}")
            own |= {"link" if ":" in target else FINE + "link": target.rstrip("/")}
            own |= dict.fromkeys(("colour", "underline"), INHERITED)
        look = {**inherited, **own}
        text = (
            "\n"
            if name == "br"
            else "".join(map(equation, run))
            if name == "m"
            else texts(run, "t")
        )
        symbols = attributes(child(settings, "sym")).get("typeface", "")
        text = (
            "".join(in_font(x, symbols) if "\uf000" < x < "\uf100" else x for x in text)
            if symbols
            else text
        )
        text = in_font(text, str(look["font"]))
        steady = not run.get("type", "").startswith(SELF_UPDATING)
        return Run(text, tuple(filter(None, words)), [Span(text if steady else "(field)", look)])


def _typed(block: Element) -> str:
    runs = (run for run in block if not run.get("type", "").startswith(SELF_UPDATING))
    return "".join("\n" if local(run.tag) == "br" else texts(run, "t") for run in runs)


def _words(look: Look) -> str:
    return in_words(look).removeprefix("size ").removeprefix("position ")
