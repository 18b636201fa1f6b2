"""What a drawing in an Office file holds besides its own text: pictures, charts and diagrams."""

from collections.abc import Iterator

from longdesk.documents.charts import ooxml_chart
from longdesk.documents.document import Line, fact, listed, quoted, remark
from longdesk.documents.looks import FINE
from longdesk.documents.markup import Element, attributes, child, local, settings, texts
from longdesk.documents.ooxml.package import Package, Theme

HOLDERS = "blip imagedata chart relIds oleObj OLEObject audioFile videoFile textpath".split()
OWN_FLOWS = ("txbxContent", "Fallback")


def within(element: Element, *names: str) -> Iterator[Element]:
    """Those so named, but not inside a text box or the copy that is kept for older programs."""
    for inner in element:
        if local(inner.tag) in names:
            yield inner
        elif local(inner.tag) not in OWN_FLOWS:
            yield from within(inner, *names)


def graphics(package: Package, member: str, drawing: Element, theme: Theme) -> Iterator[Line]:
    for item in within(drawing, *HOLDERS):
        name, facts = local(item.tag), attributes(item)
        keys = (facts.get(key) for key in ("embed", "link", "dm", "id"))
        target = package.target(member, next(filter(None, keys), None))
        if name == "textpath":
            yield from [fact(f"word art {quoted(facts['string'])}")] if "string" in facts else ()
        elif name in ("chart", "relIds") and (root := package.xml(target)) is not None:
            package.shown.add(target)
            if name == "chart":
                yield from ooxml_chart(root, theme, in_workbook=member.startswith("xl/"))
            else:
                words = (texts(block, "t") for block in root.iter("{*}p"))
                yield fact("diagram: " + listed(*words, separator=" ¶ "))
        elif name in ("oleObj", "OLEObject"):
            yield remark(
                listed(
                    "embedded", facts.get("progId") or facts.get("ProgID"), target, separator=" "
                )
            )
        elif target:
            kind = "picture" if name in ("blip", "imagedata") else name.removesuffix("File")
            crop = " ".join(settings(attributes(child(item.getparent(), "srcRect"))))
            size = f", {len(package.read(target)):,} bytes" if target in package else ""
            meaning = f"{kind} {package.digest(target)}"
            yield fact(f"{kind} {target}{size}", meaning, {FINE + "crop": crop})
    for item in within(drawing, "docPr", "cNvPr"):
        if text := item.get("descr"):
            yield fact(f"alt text {quoted(text)}", "", {FINE + "alt text": text})
            return
