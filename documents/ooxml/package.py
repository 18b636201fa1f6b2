"""What Word, Excel and PowerPoint files share: members, the links between them, and a theme."""

import colorsys
import posixpath
import zlib
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote
from zipfile import ZipFile

from longdesk.core.text import counted
from longdesk.documents.document import Line, Part, fact, numbered, remark
from longdesk.documents.looks import INHERITED, Colour
from longdesk.documents.markup import Element, attributes, child, children, local, parse, texts

SCHEME_NAMES = {"bg1": "lt1", "tx1": "dk1", "bg2": "lt2", "tx2": "dk2"}
PRESETS = {"black": "000000", "white": "FFFFFF", "windowText": "000000", "window": "FFFFFF"}
OWN_PROPERTIES = ("title", "subject", "creator", "keywords", "description")
FOREIGN = ("/embeddings/", "/activeX/", "vbaProject.bin")


class Link(NamedTuple):
    kind: str
    target: str
    """A member's name, or an address."""


class Package:
    def __init__(self, path: Path) -> None:
        self.zip = ZipFile(path)
        self._names = {name.replace("\\", "/").lower(): name for name in self.zip.namelist()}
        self._parsed: dict[str, Element] = {}
        self._links: dict[str, dict[str, Link]] = {}
        self.main = next(iter(self.linked("", "officeDocument")), "")
        self.shown: set[str] = set()
        """Members that a reader has opened or accounted for."""
        self.inserted: list[str] = []
        """Members in other formats that a program shows as part of the text."""

    def __contains__(self, member: str) -> bool:
        return member.lower() in self._names

    def read(self, member: str) -> bytes:
        return self.zip.read(
            member if member in self.zip.NameToInfo else self._names[member.lower()]
        )

    def xml(self, member: str | None) -> Element | None:
        if member is None or member not in self:
            return None
        if member not in self._parsed:
            self._parsed[member] = parse(self.read(member))
        return self._parsed[member]

    def links(self, member: str) -> Mapping[str, Link]:
        if member not in self._links:
            folder, name = posixpath.split(member)
            found = self._links[member] = {}
            for link in children(self.xml(posixpath.join(folder, "_rels", f"{name}.rels")), "*"):
                target = link.get("Target", "")
                if link.get("TargetMode") != "External":
                    target = posixpath.normpath(posixpath.join("/", folder, target)).lstrip("/")
                    target = target if target in self else unquote(target)
                found[link.get("Id")] = Link(link.get("Type", "").rpartition("/")[2], target)
        return self._links[member]

    def linked(self, member: str, kind: str) -> list[str]:
        return [link.target for link in self.links(member).values() if link.kind == kind]

    def first(self, member: str, kind: str) -> Element | None:
        return self.xml(next(iter(self.linked(member, kind)), None))

    def target(self, member: str, key: str | None) -> str:
        link = self.links(member).get(key or "")
        return link.target if link else ""

    def digest(self, member: str) -> str:
        """Tells a picture from others, whatever name a program gives it."""
        return f"{zlib.crc32(self.read(member)):08x}" if member in self else member

    @cached_property
    def program(self) -> str:
        about = self.xml("docProps/app.xml")
        return texts(about, "Application").partition("$")[0] + texts(about, "AppVersion")

    def asides(self) -> Iterator[Part]:
        """Call it when all else has been read: it gathers the text that is left."""
        properties = [
            fact(f"{name}: {text}") if name in OWN_PROPERTIES else remark(f"{name}: {text}")
            for member in ("docProps/core.xml", "docProps/app.xml", "docProps/custom.xml")
            for item in children(self.xml(member), "*")
            if (name := item.get("name") or local(item.tag))
            if (text := " ".join("".join(item.itertext()).split()))
        ]
        yield numbered("properties", "Properties", properties, aside=True, unit="item")
        others: list[Line] = [
            fact(f"embedded {name}", f"embedded file {self.digest(name)}") for name in self._foreign
        ]
        yield numbered("embedded", "Embedded files", others, aside=True, unit="item")
        yield Part("other", "Text in other members", lambda _: self._other_text(), aside=True)

    def _other_text(self) -> Iterator[Line]:
        for name in self._names.values():
            if (
                name.endswith((".xml", ".vml"))
                and name not in self.shown
                and "docProps/" not in name
            ):
                try:
                    root = parse(self.read(name))
                except SyntaxError:
                    yield remark(f"({name}) is not well-formed, and was not read")
                    continue
                blocks = list(root.iter("{*}p"))
                found = ("".join(each.itertext()) for each in blocks) if blocks else root.itertext()
                yield from (remark(f"({name}) {text.strip()}") for text in found if text.strip())

    @cached_property
    def _foreign(self) -> list[str]:
        """Not the workbook behind a chart, whose values are in the chart."""
        names = list(self._names.values())
        charts = (name for name in names if "/charts/" in name and name.endswith(".xml"))
        behind = {link.target for chart in charts for link in self.links(chart).values()}
        return [
            name
            for name in names
            if name in self.inserted or (any(x in name for x in FOREIGN) and name not in behind)
            if name in self.inserted or not name.endswith(("/", ".rels", ".xml"))
        ]

    def unread(self) -> Iterator[str]:
        if media := [name for name in self._names if "media/" in name and not name.endswith("/")]:
            yield f"what {counted(len(media), 'picture')} show (`member` opens one)"
        if self._foreign:
            yield f'{counted(len(self._foreign), "embedded file")} (part="embedded")'


class Theme:
    def __init__(self, theme: Element | None, names: Mapping[str, str] = SCHEME_NAMES) -> None:
        self._names, self.elements = names, child(theme, "themeElements")
        self.colours = {
            local(each.tag): attributes(each[0]).get("lastClr")
            or attributes(each[0]).get("val", "")
            for each in children(self.elements, "clrScheme/*")
            if len(each)
        }

    def font(self, name: str) -> str:
        """Of a name such as "+mj-lt" or "minorHAnsi", the theme's face."""
        if not name.startswith(("+m", "major", "minor")):
            return name
        kind = "major" if name.startswith(("+mj", "major")) else "minor"
        return attributes(child(self.elements, f"fontScheme/{kind}Font/latin")).get(
            "typeface", name
        )

    def colour(self, holder: Element | None) -> Colour | str:
        """Of a DrawingML fill."""
        for kind in children(holder, "*"):
            name = attributes(kind).get("lastClr") or attributes(kind).get("val", "")
            if local(kind.tag) == "schemeClr":
                name = self.colours.get(self._names.get(name, name), name)
            steps = {local(step.tag): _fraction(step.get("val", "0")) for step in kind}
            if "tint" in steps or "shade" in steps or "satMod" in steps:
                return INHERITED  # programs disagree on what these come to
            return lightened(
                PRESETS.get(name, name), steps.get("lumMod", 1), steps.get("lumOff", 0)
            )
        return ""


def _fraction(text: str) -> float:
    return float(text[:-1]) / 100 if text.endswith("%") else float(text) / 100_000


def lightened(rgb: str, factor: float = 1, offset: float = 0) -> Colour | str:
    try:
        red, green, blue = bytes.fromhex(rgb)
    except ValueError:
        return rgb
    hue, light, saturation = colorsys.rgb_to_hls(red / 255, green / 255, blue / 255)
    levels = colorsys.hls_to_rgb(hue, min(max(light * factor + offset, 0), 1), saturation)
    red, green, blue = (round(level * 255) for level in levels)
    return Colour(red, green, blue, within=0 if (factor, offset) == (1, 0) else 3)
