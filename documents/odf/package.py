"""What OpenDocument's text, sheets and slides share: the package and its styles."""

import re
import zlib
from collections.abc import Iterable, Iterator
from functools import cached_property

import odfdo
from odfdo.security import security

from longdesk.core.errors import ToolError
from longdesk.core.text import counted
from longdesk.documents import limits
from longdesk.documents.charts import odf_chart
from longdesk.documents.document import Part, Source, fact, listed, numbered, quoted, remark
from longdesk.documents.looks import FINE, About, Value
from longdesk.documents.markup import (
    Element,
    as_look,
    attributes,
    child,
    children,
    described,
    local,
    parse,
    settings,
    texts,
)

CHARACTERS = {"tab": "\t", "line-break": "\n"}
WORDS = {
    "font-weight=bold": "bold",
    "font-style=italic": "italic",
    "text-underline-style=solid": "underline",
    "text-line-through-style=solid": "strikethrough",
    # LibreOffice writes these on every span or paragraph that it has imported.
    **dict.fromkeys(
        (
            "font-variant=normal",
            "text-transform=none",
            "text-outline=false",
            "text-position=0% 100%",
            "letter-spacing=normal",
            "background-color=transparent",
            "hyphenate=false",
            "letter-kerning=false",
            "line-break=strict",
            "orphans=2",
            "punctuation-wrap=hanging",
            "text-autospace=ideograph-alpha",
            "widows=2",
        ),
        "",
    ),
    "font-weight=normal": "not bold",
    "font-style=normal": "not italic",
    "text-underline-style=none": "no underline",
    "text-line-through-style=none": "no strikethrough",
}
UNREMARKABLE = (
    "font-family-generic font-pitch text-underline-width text-underline-color writing-mode "
    "justify-single-word text-align-source repeat-content rotation-align opacity "
    "diagonal-bl-tr diagonal-tl-br text-line-through-type auto-text-indent contextual-spacing"
).split()
PLAIN_TO_SEE = re.compile(
    "bold|italic|underline|strikethrough|font-size|font-name|color|background-color|text-align"
    "|line-height|text-position|fill-color|number format"
)
CENTIMETRES = {"cm": 1, "mm": 0.1, "in": 2.54, "pt": 2.54 / 72}
NUMBER_FORMAT = re.compile(r"^(\w+) format (.*)")
MAX_SPACES = 1000
OWN_PROPERTIES = ("title", "subject", "initial-creator", "keyword", "description")


class Package:
    def __init__(self, source: Source) -> None:
        # The archive's size has been checked, and a plain sheet can pack better than odfdo allows.
        security.max_compression_ratio = security.max_uncompressed_size = limits.MAX_UNPACKED
        self._container = odfdo.Container(source.path)
        self._objects: dict[str, None] = {}
        members = self._container.parts
        manifest = "META-INF/manifest.xml"
        if manifest in members and children(self._xml(manifest), "*/encryption-data"):
            raise ToolError("it is locked with a password")
        self.content = self._xml("content.xml")
        self.styles = self._xml("styles.xml") if "styles.xml" in members else None
        self.body = child(self.content, "body/*")

    def _xml(self, member: str) -> Element:
        data = self._container.get_part(member) or b""
        return parse(data.encode() if isinstance(data, str) else data)

    @cached_property
    def view_settings(self) -> Element | None:
        return self._xml("settings.xml") if "settings.xml" in self._container.parts else None

    @cached_property
    def _meta(self) -> Element | None:
        return self._xml("meta.xml") if "meta.xml" in self._container.parts else None

    @property
    def program(self) -> str:
        return texts(self._meta, "generator").partition("$")[0]

    def properties(self) -> Part:
        lines = [
            (fact if name in OWN_PROPERTIES else remark)(f"{name}: {item.text}")
            for item in children(self._meta, "meta/*")
            if item.text and (name := attributes(item).get("name") or local(item.tag))
        ]
        return numbered("properties", "Properties", lines, aside=True, unit="item")

    def unread(self) -> Iterator[str]:
        if pictures := [name for name in self._container.parts if re.match("Pictures/.", name)]:
            yield f"what {counted(len(pictures), 'picture')} show (`member` opens one)"
        yield from self._objects

    def digest(self, member: str) -> str:
        data = self._container.get_part(member) if member in self._container.parts else None
        return f"{zlib.crc32(data):08x}" if isinstance(data, bytes) else member

    def chart(self, link: str) -> list[str]:
        member = link.removeprefix("./").rstrip("/") + "/content.xml"
        root = self._xml(member) if member in self._container.parts else None
        if (chart := child(root, "body/chart/chart")) is not None:
            return list(odf_chart(chart))
        if root is not None and local(root.tag) == "math":
            return [f"equation {texts(root, 'annotation') or ' '.join(root.itertext())}"]
        self._objects[f"the embedded object {quoted(link)}"] = None
        return [
            f"object {link} {self.digest(member if root is not None else link.removeprefix('./'))}"
        ]


class Styles:
    """Direct formatting is saved as automatic styles, each on top of the style that users see."""

    def __init__(self, package: Package, automatic: Element | None) -> None:
        self._named = self._indexed(children(package.styles, "styles/*"))
        self._automatic = self._indexed(children(automatic, "automatic-styles/*"))
        # LibreOffice declares one font as "Calibri" and "Calibri1", in no steady order.
        faces = children(package.styles, "font-face-decls/*")
        self._words = WORDS | {
            f"font-name={face['name']}": "font-name=" + face["font-family"].strip("'")
            for face in map(attributes, faces + children(automatic, "font-face-decls/*"))
            if "font-family" in face
        }
        self._in_effect: dict[tuple[str, str], dict[str, Value]] = {}
        self.used: dict[tuple[str, str], None] = {}

    @staticmethod
    def _indexed(styles: list[Element]) -> dict[tuple[str, str], Element]:
        def key(style: Element) -> tuple[str, str]:
            facts = attributes(style)
            kind = "list" if local(style.tag) == "list-style" else "data"
            return facts.get("family", kind), facts.get("name", "")

        return {key(style): style for style in styles}

    def find(self, family: str, name: str) -> Element | None:
        return self._automatic.get((family, name), self._named.get((family, name)))

    def look(self, family: str, name: str) -> tuple[str, tuple[str, ...]]:
        """The named style, and the settings on top of it."""
        direct = self._automatic.get((family, name))
        base = name = name if direct is None else attributes(direct).get("parent-style-name", "")
        while base and (family, base) in self._named and (family, base) not in self.used:
            self.used[family, base] = None
            base = attributes(self._named[family, base]).get("parent-style-name", "")
        shown = attributes(self._named.get((family, name))).get("display-name", name)
        return shown, self.settings(direct)

    def settings(self, style: Element | None) -> tuple[str, ...]:
        found = []
        if data := attributes(style).get("data-style-name"):
            found.append(_number_format(self.find("data", data)))
        for group in children(style, "*"):
            if local(group.tag) == "map":
                found.append(described(group))
                continue
            own = settings(attributes(group), UNREMARKABLE)
            found += (self._words.get(item, item) for item in own)
            found += map(described, group)
        return tuple(filter(None, found))

    def in_effect(self, family: str, name: str) -> dict[str, Value]:
        """With all that it inherits."""
        if (family, name) not in self._in_effect:
            self._in_effect[family, name] = {}  # a style may name itself as its parent
            style = self.find(family, name)
            base = attributes(style).get("parent-style-name", "")
            inherited = self.in_effect(family, base) if name else {}
            self._in_effect[family, name] = inherited | by_name(self.settings(style))
        return self._in_effect[family, name]

    def definitions(self) -> Iterator[str]:
        for family in dict.fromkeys(family for family, _ in self.used):
            yield f"{family} defaults: " + listed(*self.settings(self._named.get((family, ""))))
        for family, name in list(self.used):
            style = self._named[family, name]
            base = self.look(family, attributes(style).get("parent-style-name", ""))[0]
            if own := listed(base and f"based on {base}", *self.settings(style)):
                yield f"{self.look(family, name)[0]}: {own}"


def by_name(items: Iterable[str]) -> dict[str, Value]:
    look: dict[str, Value] = {}
    for name, value in as_look(
        NUMBER_FORMAT.sub(r"number format(\1 \2)", x) for x in items
    ).items():
        if name.startswith(("not ", "no ")):
            look[name.partition(" ")[2]] = ""
        else:
            look[FINE * (not PLAIN_TO_SEE.fullmatch(name)) + name] = (
                value if name == "font-size" else measure(value)
            )
    return look


def _number_format(style: Element | None) -> str:
    pieces = [each for each in children(style, "*") if local(each.tag) != "map"]
    shown = " ".join(map(described, pieces))
    if style is None or shown == "number(min-integer-digits=1)":
        return ""
    return f"{local(style.tag).removesuffix('-style')} format {shown}"


def plain(holder: Element) -> str:
    """The text of a paragraph."""
    pieces = [holder.text or ""]
    for element in holder:
        pieces += character(element) or plain(element), element.tail or ""
    return "".join(pieces)


def character(element: Element) -> str:
    if local(element.tag) == "s":
        return " " * min(int(attributes(element).get("c", 1)), MAX_SPACES)
    return CHARACTERS.get(local(element.tag), "")


def measure(text: str) -> Value:
    """Programs save a length in the units of the user's region."""
    found = re.fullmatch(r"(-?[\d.]+)(cm|mm|in|pt)", text)
    return About(float(found[1]) * CENTIMETRES[found[2]], 0.02, "cm") if found else text
