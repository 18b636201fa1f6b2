"""PowerPoint's formatting: a slide inherits from its layout, and that from its master."""

from collections.abc import Iterator, Sequence

from longdesk.documents.looks import FINE, INHERITED, ON, About, Look, Value
from longdesk.documents.markup import (
    EMU_PER_CM,
    NOISE,
    OFF,
    Element,
    attributes,
    child,
    children,
    described,
    local,
)
from longdesk.documents.ooxml.package import SCHEME_NAMES, Package, Theme

ALIGNMENTS = {"l": "", "ctr": "centre", "r": "right", "just": "justified"}
FAMILIES = {"ctrTitle": "title", "title": "title", "dt": "dt", "ftr": "ftr", "sldNum": "sldNum"}
TEXT_STYLES = {"title": "titleStyle", "body": "bodyStyle"}
SWITCHES = {"b": "bold", "i": "italic"}
WORDS = {"u": "underline", "strike": "strikethrough", "cap": "capitals"}
FILLS = ("solidFill", "noFill", "gradFill", "blipFill", "pattFill")
UNSET: Look = {"size": About(18, 0.1, "pt"), "font": INHERITED, "colour": INHERITED}


def placeholder(shape: Element) -> dict[str, str] | None:
    found = child(shape, "*/nvPr/ph")
    return None if found is None else attributes(found)


def _family(facts: dict[str, str]) -> str:
    return FAMILIES.get(facts.get("type", ""), "body")


class Inheritance:
    def __init__(self, package: Package, member: str) -> None:
        self._package = package
        self.members = [member]
        for kind in ("slideLayout", "slideMaster"):
            self.members += package.linked(self.members[-1], kind)[:1]
        self.roots = [package.xml(each) for each in self.members]
        overrides = (child(root, "clrMapOvr/overrideClrMapping") for root in self.roots)
        names = next(
            filter(None, map(attributes, [*overrides, child(self.roots[-1], "clrMap")])), None
        )
        self.theme = Theme(package.first(self.members[-1], "theme"), names or SCHEME_NAMES)

    def ancestors(self, shape: Element) -> list[Element]:
        """The shape, and the placeholders that it fills."""
        chain = [shape]
        for depth, root in enumerate(self.roots[1:] if placeholder(shape) is not None else ()):
            own = placeholder(chain[-1]) or {}
            offered = [
                (x, ph)
                for x in children(root, "cSld/spTree/*")
                if (ph := placeholder(x)) is not None
            ]
            by_index = [x for x, ph in offered if not depth and ph.get("idx") == own.get("idx")]
            chain += (by_index or [x for x, ph in offered if _family(ph) == _family(own)])[:1]
        return chain

    def background(self) -> Value:
        for member, root in zip(self.members, self.roots, strict=True):
            if (own := child(root, "cSld/bg/bgPr")) is not None:
                return self.fill(own, member)
            if (shared := child(root, "cSld/bg/bgRef")) is not None:
                return self.theme.colour(shared) if shared.get("idx") == "1001" else INHERITED
        return INHERITED

    def fill(self, holder: Element | None, member: str = "") -> Value:
        for kind in children(holder, "*"):
            name = local(kind.tag)
            if name == "solidFill":
                return self.theme.colour(kind)
            if name == "blipFill" and member:
                key = attributes(child(kind, "blip")).get("embed")
                return f"picture {self._package.digest(self._package.target(member, key))}"
            if name in FILLS:
                return name.removesuffix("Fill") * (name != "noFill")
        return INHERITED

    def of_paragraph(self, chain: Sequence[Element], settings: Element | None) -> Look:
        """`chain` is empty for the text of a table, which its style formats."""
        level = int(attributes(settings).get("lvl", 0)) + 1
        look: dict[str, Value] = {**UNSET, "level": str(level)}
        lists = [child(each, "txBody/lstStyle") for each in chain]
        if chain and (facts := placeholder(chain[0])) is not None:
            name = TEXT_STYLES.get(_family(facts), "otherStyle")
            lists.append(child(self.roots[-1], f"txStyles/{name}"))
        else:
            lists.append(child(self._package.xml(self._package.main), "defaultTextStyle"))
        for depth, styles in enumerate(reversed(lists)):
            holder = child(styles, f"lvl{level}pPr")
            look |= {**_paragraph(holder), **self.of_run(child(holder, "defRPr"))}
            if not depth and (not chain or child(chain[0], "style/fontRef") is not None):
                look |= dict.fromkeys(["colour", "font", *["bold"] * (not chain)], INHERITED)
        return look | _paragraph(settings)

    def of_run(self, settings: Element | None) -> Look:
        return dict(self._run(settings))

    def _run(self, settings: Element | None) -> Iterator[tuple[str, Value]]:
        for key, text in attributes(settings).items():
            if key in SWITCHES:
                yield SWITCHES[key], ON * (text not in OFF)
            elif key in WORDS:
                yield WORDS[key], ON * (text not in ("none", "noStrike"))
            elif key == "sz":
                yield "size", About(int(text) / 100, 0.1, "pt")
            elif key == "baseline":
                yield (
                    "position",
                    "" if text in ("0", "0%") else "subscript" if "-" in text else "superscript",
                )
            elif not NOISE.fullmatch(key) and text not in ("0", "-1"):
                yield FINE + key, text
        for element in children(settings, "*"):
            name = local(element.tag)
            if name in FILLS:
                yield "colour", self.fill(settings)
            elif name == "latin" and element.get("typeface"):
                yield "font", self.theme.font(element.get("typeface"))
            elif name == "highlight":
                yield "highlight", self.theme.colour(element)
            elif name not in ("ea", "cs", "sym", "hlinkClick") and len(element):
                yield FINE + name, described(element)


def _paragraph(settings: Element | None) -> dict[str, Value]:
    facts = attributes(settings)
    look: dict[str, Value] = {FINE + key: facts[key] for key in ("marL", "indent") if key in facts}
    if "algn" in facts:
        look["align"] = ALIGNMENTS.get(facts["algn"], facts["algn"])
    for element in children(settings, "*"):
        name = local(element.tag)
        if name in ("buNone", "buChar", "buAutoNum", "buBlip"):
            look["list"] = {"buNone": "", "buAutoNum": "numbered"}.get(name, "bullet")
        elif name in ("lnSpc", "spcBef", "spcAft"):
            look[FINE + name] = described(element)
    return look


def geometry(chain: Sequence[Element], group: Sequence[Element]) -> dict[str, float]:
    """On the slide, in centimetres and degrees. `group` has the frames of the groups around it."""
    frames = (child(shape, path) for shape in chain for path in ("*/xfrm", "xfrm"))
    if (frame := next((each for each in frames if child(each, "ext") is not None), None)) is None:
        return {}

    def pair(holder: Element, tag: str) -> list[float]:
        facts = attributes(child(holder, tag))
        return [float(facts.get(axis) or facts.get(f"c{axis}") or 0) for axis in "xy"]

    corner, size = pair(frame, "off"), pair(frame, "ext")
    for outer in reversed(group):
        for axis in (0, 1):
            scale = pair(outer, "ext")[axis] / (pair(outer, "chExt")[axis] or 1)
            corner[axis] = (
                pair(outer, "off")[axis] + (corner[axis] - pair(outer, "chOff")[axis]) * scale
            )
            size[axis] *= scale
    names = ("left", "top", "width", "height")
    found = {name: emu / EMU_PER_CM for name, emu in zip(names, corner + size, strict=True)}
    return found | {"rotation": int(frame.get("rot", 0)) / 60_000 % 360}
