"""OpenDocument presentations and drawings."""

from collections.abc import Iterator

from longdesk.core.text import counted
from longdesk.documents.document import (
    Document,
    Line,
    Source,
    fact,
    listed,
    numbered,
    paged,
    quoted,
)
from longdesk.documents.looks import Span
from longdesk.documents.markup import attributes, children
from longdesk.documents.odf.package import Package, Styles, by_name, plain
from longdesk.documents.odf.story import Story

REMARKABLE = ("fill", "visibility", "type", "subtype")


def read(source: Source) -> Document:
    package = Package(source)
    styles = Styles(package, package.content)
    story, pages = Story(package, styles), children(package.body, "page")

    def lines(index: int) -> Iterator[Line]:
        page, facts = pages[index], attributes(pages[index])
        own = styles.look("drawing-page", facts.get("style-name", ""))[1]
        title = f"slide with master {quoted(facts.get('master-page-name', ''))}"
        styled = listed(title, *(item for item in own if item.startswith(REMARKABLE)))
        look = by_name(own) | {"master": facts.get("master-page-name", "")}
        yield Line(
            None, "(hidden slide)" * ("visibility=hidden" in own), styled, [Span("(slide)", look)]
        )
        yield from (line.after("  ") for line in story.blocks(page))
        if notes := "\n".join(map(plain, children(page, "notes/frame/text-box/p"))):
            yield fact(f"  notes: {notes}")

    summary = f"OpenDocument presentation, {counted(len(pages), 'slide')}. Numbers are slides"
    masters = Story(package, Styles(package, package.styles))
    fixed = (masters.blocks(each) for each in children(package.styles, "master-styles/master-page"))
    said = [fact(line.text.strip()) for each in fixed for line in each if line.text]
    parts = [
        paged("slides", "", len(pages), lines, "slide"),
        numbered("masters", "On the masters", said, aside=True, unit="item"),
        package.properties(),
    ]
    return Document(summary, parts, unread=package.unread, program=package.program)
