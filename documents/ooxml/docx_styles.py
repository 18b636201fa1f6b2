"""Word's formatting: what is set on a paragraph or run directly, and what it comes to in all."""

import re
from collections.abc import Iterator
from functools import cache

from lxml import etree

from longdesk.documents.document import listed
from longdesk.documents.looks import FINE, INHERITED, ON, About, Look, Value, in_words
from longdesk.documents.markup import (
    OFF,
    Element,
    attributes,
    child,
    children,
    described,
    first_with,
    local,
    value,
)
from longdesk.documents.ooxml.package import Package, Theme

SWITCHES = {
    "b": "bold",
    "i": "italic",
    "strike": "strikethrough",
    "dstrike": "double strikethrough",
    "vanish": "hidden",
    "caps": "capitals",
    "smallCaps": "small capitals",
    "pageBreakBefore": "page break before",
}
WORDS = {"jc": "align", "u": "underline", "vertAlign": "position", "highlight": "highlight"}
NOTHING = ("none", "baseline", "left", "start", "auto", "nil")
ALIASES = {"both": "justified", "end": "right"}
INDENTS = {"left": "indent", "start": "indent", "right": "right indent", "end": "right indent"}
NOT_SETTINGS = ("pStyle", "rStyle", "rPr", "sectPr", "numPr", "cnfStyle")
TWIPS = {"": 1, "pt": 20, "in": 1440, "cm": 1440 / 2.54, "mm": 144 / 2.54, "pc": 240, "pi": 240}
TABLE_STYLES_SET = "font size bold italic colour align".split()
TABLE_STYLES_SET += ["line spacing", "space before", "space after"]
UNSET: Look = {"size": About(10, 0.1, "pt"), "font": INHERITED, "line spacing": About(1, 0.011)}


def twips(text: str | None) -> float:
    found = re.fullmatch(r"(-?[\d.]+)([a-z]*)", text or "")
    return float(found[1]) * TWIPS.get(found[2], 1) if found else 0


def length(text: str | None) -> Value:
    return About(twips(text) / TWIPS["cm"], 0.02, "cm") if abs(twips(text)) > 5 else ""


class Styles:
    def __init__(self, package: Package) -> None:
        self._root = package.first(package.main, "styles")
        self._numbering = package.first(package.main, "numbering")
        self.theme = Theme(package.first(package.main, "theme"))
        self._by_id = {attributes(s).get("styleId", ""): s for s in children(self._root, "style")}
        self._used: dict[str, None] = {}
        usual = (key for key, s in self._by_id.items() if _is_default_paragraph_style(s))
        self.default = next(usual, "Normal")
        self._known: dict[bytes, Look] = {}
        self._defaults = self._merged(children(self._root, "docDefaults/*/*"))
        self._of_style = cache(self._resolved)
        self._level = cache(self._list_level)

    def name(self, key: str) -> str:
        self._used.update(dict.fromkeys(self._chain(key or self.default)))
        name = value(self._by_id.get(key or self.default), "name") or key or self.default
        return name[:1].upper() + name[1:]  # Word saves "Heading 1" as "heading 1"

    def definitions(self) -> Iterator[str]:
        yield f"defaults: {_words(self._defaults)}"
        for key in list(self._used):
            style = self._by_id[key]
            base = value(style, "basedOn")
            own = _words(self._merged([child(style, "pPr"), child(style, "rPr")]))
            if own or base:
                yield f"{self.name(key)}: " + listed(base and f"based on {self.name(base)}", own)

    def direct(self, holder: Element | None) -> tuple[str, ...]:
        """In words."""
        own = self._own(holder)
        style, words = value(holder, "rStyle"), (_words({name: own[name]}) for name in own)
        found = (
            style and f"style {self.name(style)}",
            self._listing([holder])[0],
            "ends a section" * (child(holder, "sectPr") is not None),
            *words,
        )
        return tuple(filter(None, found))

    def of_paragraph(self, settings: Element | None, in_styled_table: bool) -> Look:
        key = value(settings, "pStyle") or self.default
        holders = [child(self._by_id[each], "pPr") for each in self._chain(key)]
        listing, indents = self._listing([settings, *holders])
        from_table = dict.fromkeys(TABLE_STYLES_SET * in_styled_table, INHERITED)
        named = {"style": self.name(key).removeprefix("LO-").capitalize(), "list": listing}
        layers = (
            UNSET,
            self._defaults,
            from_table,
            self._of_style(key),
            indents,
            self._own(settings),
        )
        return {name: each for layer in (named, *layers) for name, each in layer.items()}

    def of_run(self, settings: Element | None, paragraph: Look) -> Look:
        return {**paragraph, **self._of_style(value(settings, "rStyle")), **self._own(settings)}

    def _chain(self, key: str) -> list[str]:
        chain: list[str] = []
        while key in self._by_id and key not in chain:
            chain.append(key)
            key = value(self._by_id[key], "basedOn")
        return chain

    def _resolved(self, key: str) -> Look:
        styles = (self._by_id[each] for each in reversed(self._chain(key)))
        return self._merged([child(style, tag) for style in styles for tag in ("pPr", "rPr")])

    def _merged(self, holders: list[Element | None]) -> Look:
        return {name: each for holder in holders for name, each in self._own(holder).items()}

    def _own(self, holder: Element | None) -> Look:
        if holder is None:
            return {}
        if (key := b"".join(map(etree.tostring, holder))) not in self._known:
            self._known[key] = dict(pair for element in holder for pair in self._setting(element))
        return self._known[key]

    def _setting(self, element: Element) -> Iterator[tuple[str, Value]]:
        name, facts = local(element.tag), attributes(element)
        given = facts.get("val", "")
        if name in SWITCHES:
            yield SWITCHES[name], ON * (given not in OFF)
        elif name in WORDS:
            yield WORDS[name], ALIASES.get(given, given) * (given not in NOTHING)
        elif name == "sz":
            yield (
                "size",
                About(float(given) / 2 if given.isdigit() else twips(given) / 20, 0.1, "pt"),
            )
        elif name == "color":
            yield "colour", f"#{given.upper()}" * (given not in ("auto", "000000"))
        elif name == "shd":
            fill = facts.get("fill", "auto").upper()
            yield "shading", f"#{fill}" * (fill not in ("AUTO", "FFFFFF", ""))
        elif name == "rFonts":
            if font := facts.get("asciiTheme") or facts.get("ascii"):
                yield "font", self.theme.font(font).partition(";")[0]
        elif name == "ind":
            yield from ((INDENTS[key], length(facts[key])) for key in facts if key in INDENTS)
            if "hanging" in facts or "firstLine" in facts:
                hanging = twips(facts.get("hanging"))
                yield "first line", length(f"{-hanging}" if hanging else facts.get("firstLine"))
        elif name == "spacing" and not given:
            yield from _spacing(facts)
        elif name not in NOT_SETTINGS and (text := described(element)):
            yield (
                FINE + name,
                (text.removeprefix(name) or ON) * (given not in OFF or name == "outlineLvl"),
            )

    def _listing(self, holders: list[Element | None]) -> tuple[str, Look]:
        """The kind of list that the first of these to say so puts a paragraph in."""
        number, depth = (
            next(filter(None, (value(each, f"numPr/{tag}") for each in holders)), "0")
            for tag in ("numId", "ilvl")
        )
        return self._level(number, depth)

    def _list_level(self, number: str, depth: str) -> tuple[str, Look]:
        instance = first_with(children(self._numbering, "num"), numId=number)
        key = value(instance, "abstractNumId")
        levels = first_with(children(self._numbering, "abstractNum"), abstractNumId=key)
        own = children(instance, "lvlOverride/lvl")
        level = first_with([*own, *children(levels, "lvl")], ilvl=depth)
        kind = value(level, "numFmt")
        name = "" if kind in ("", "none") else f"{kind} list level {int(depth) + 1}"
        marks = listed(value(level, "lvlText"), value(level, "start"), separator=" from ")
        return name, {**self._own(child(level, "pPr")), FINE + "list marks": marks}


def _is_default_paragraph_style(style: Element) -> bool:
    facts = attributes(style)
    return facts.get("type") == "paragraph" and facts.get("default", "0") not in OFF


def _spacing(facts: dict[str, str]) -> Iterator[tuple[str, Value]]:
    for side in ("before", "after"):
        if facts.get(f"{side}Autospacing", "0") not in OFF:
            yield f"space {side}", INHERITED
        elif side in facts:
            points = twips(facts[side]) / 20
            yield f"space {side}", About(points, 0.11, "pt") if points else ""
    if "line" in facts:
        line, rule = twips(facts["line"]), facts.get("lineRule", "auto")
        exact = About(line / 20, 0.11, f"pt {rule}")
        yield "line spacing", About(line / 240, 0.011) if rule == "auto" else exact
    elif "lineRule" in facts:
        yield "line spacing", INHERITED


def _words(look: Look) -> str:
    """What is switched off is worth a word only where a style would usually switch it on."""
    off = (f"not {name}" for name in ("bold", "italic") if look.get(name) == "")
    zero = (f"no {name}" for name in ("space after", "underline") if look.get(name) == "")
    left = "align left" * (look.get("align") == "")
    words = in_words(look)
    return listed(re.sub(r"^(size|position) | (?=\()", "", words), *off, *zero, left)
