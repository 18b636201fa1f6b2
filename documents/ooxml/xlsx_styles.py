"""The look that each of a workbook's numbered styles gives a cell."""

import re
from functools import cache

from openpyxl.styles.colors import COLOR_INDEX
from openpyxl.styles.numbers import BUILTIN_FORMATS

from longdesk.documents.looks import FINE, INHERITED, ON, About, Look, Value
from longdesk.documents.markup import OFF, Element, attributes, child, children, is_on, value
from longdesk.documents.ooxml.package import Package, Theme, lightened

SIDES = ("left", "right", "top", "bottom")
THEME_ORDER = (
    "lt1 dk1 lt2 dk2 accent1 accent2 accent3 accent4 accent5 accent6 hlink folHlink".split()
)
SWITCHES = {"b": "bold", "i": "italic", "strike": "strikethrough"}
# Excel shows these in the way of the user's region, and LibreOffice saves what it made of them.
REGIONAL = {14: "m/d/yyyy", 22: "m/d/yyyy h:mm"}
SPELLING = re.compile(r'\[\$-\w+\]|-\w+(?=\])|\[\$|\]|[\\"]|_.|\s|;@$')
LOCALE, US = re.compile(r"\[\$-0*(\w+)\]"), "409"


class NumberFormat(str):
    """Equal to another that is only spelled differently."""

    def __eq__(self, other: object) -> bool:
        return _plain(str(self)) == _plain(str(other))

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(_plain(str(self)))


@cache
def _plain(code: str) -> str:
    """A locale shows in separators and names. LibreOffice adds its own to dates as it saves."""
    bare, locale = SPELLING.sub("", code).replace("[", "").lower(), LOCALE.search(code)
    shows = locale and (not re.search("[dyh]|mm", bare) or re.search("mmm|ddd", bare))
    return f"{bare} {locale[1].lower()}" if locale and shows and locale[1] != US else bare


class Styles:
    def __init__(self, package: Package) -> None:
        root = package.first(package.main, "styles")
        self.theme = Theme(package.first(package.main, "theme"))
        self._lists = {
            name: children(root, f"{name}/*")
            for name in ("cellXfs", "fonts", "fills", "borders", "dxfs")
        }
        own = {int(x.get("numFmtId")): x.get("formatCode", "") for x in children(root, "numFmts/*")}
        self._formats = {**BUILTIN_FORMATS, **REGIONAL, **own}
        palette = [each.get("rgb", "") for each in children(root, "colors/indexedColors/*")]
        self._palette = palette or list(COLOR_INDEX)
        self.look = cache(self._look)

    def _item(self, name: str, index: str | None) -> Element | None:
        return next(iter(self._lists[name][int(index or 0) :]), None)

    def _look(self, index: str | None) -> Look:
        style = self._item("cellXfs", index)
        facts, place = attributes(style), attributes(child(style, "alignment"))
        vertical = place.get("vertical", "").replace("bottom", "")
        usual = attributes(child(self._item("cellXfs", None), "alignment")).get("vertical")
        key = int(facts.get("numFmtId", 0))
        code = self._formats.get(key, f"built-in {key}")
        border = self._item("borders", facts.get("borderId"))
        lines = {side: attributes(child(border, side)).get("style", "none") for side in SIDES}
        sides = [side for side in SIDES if lines[side] != "none"]
        colours = (str(self.colour(each)) for each in children(border, "*/color"))
        return {
            "number format": NumberFormat(code) if code.lower() != "general" else "",
            **self._font(self._item("fonts", facts.get("fontId"))),
            "fill": self._fill(self._item("fills", facts.get("fillId"))),
            "align": place.get("horizontal", "").replace("general", ""),
            # Programs differ in whether cells take this from the first style.
            "vertical": INHERITED if vertical == usual else vertical,
            "wrapped": ON * (place.get("wrapText", "0") not in OFF),
            "rotated": place.get("textRotation", "0").lstrip("0"),
            "indent": place.get("indent", "0").lstrip("0"),
            "border": " ".join(
                [*dict.fromkeys(lines[side] for side in sides), *(sides if len(sides) < 4 else ())]
            ),
            FINE + "border colour": " ".join(dict.fromkeys(filter(None, colours))),
            "unlocked": ON * (attributes(child(style, "protection")).get("locked") in OFF),
        }

    def differential(self, index: str | None) -> Look:
        """What a conditional format sets."""
        style = self._item("dxfs", index) if index else None
        font = {
            key: each
            for key, each in self._font(child(style, "font")).items()
            if key not in ("font", "size")
        }
        return {**font, "fill": self.colour(child(style, "fill/patternFill/bgColor"))}

    def _font(self, font: Element | None) -> Look:
        colour, underline = self.colour(child(font, "color")), child(font, "u")
        return {
            "font": value(font, "name") or INHERITED,
            "size": About(float(value(font, "sz")), 0.1, "pt") if value(font, "sz") else INHERITED,
            **{word: ON * is_on(child(font, tag)) for tag, word in SWITCHES.items()},
            "underline": ""
            if underline is None
            else underline.get("val", "single").replace("none", ""),
            "position": value(font, "vertAlign").replace("baseline", ""),
            "colour": "" if str(colour) == "#000000" else colour,
        }

    def _fill(self, fill: Element | None) -> Value:
        if child(fill, "gradientFill") is not None:
            return "gradient"
        pattern = attributes(child(fill, "patternFill")).get("patternType", "none")
        colour = self.colour(child(fill, "patternFill/fgColor"))
        return colour if pattern == "solid" else f"{pattern} {colour}" * (pattern != "none")

    def colour(self, element: Element | None) -> Value:
        facts = attributes(element)
        if "theme" in facts:
            name = "".join(THEME_ORDER[int(facts["theme"]) :][:1])
            rgb = self.theme.colours.get(name) or {"lt1": "FFFFFF", "dk1": "000000"}.get(name, name)
        elif "indexed" in facts:
            rgb = "".join(self._palette[:64][int(facts["indexed"]) :][:1])[-6:]
        else:
            rgb = facts.get("rgb", "")[-6:]
        tint = float(facts.get("tint", 0))
        return rgb and lightened(rgb, 1 - abs(tint), max(tint, 0))
