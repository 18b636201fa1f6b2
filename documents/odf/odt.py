"""OpenDocument text: each paragraph with its style, and what is set on it directly."""

from collections.abc import Iterator

from longdesk.core.text import counted
from longdesk.documents.document import (
    Document,
    Line,
    Source,
    fact,
    formatting,
    listed,
    numbered,
    remark,
)
from longdesk.documents.markup import attributes, child, children, local
from longdesk.documents.odf.package import Package, Styles, measure, plain
from longdesk.documents.odf.story import Story

PAGE = "page-width page-height print-orientation margin-top margin-right margin-bottom margin-left"


def read(source: Source) -> Document:
    package = Package(source)
    styles = Styles(package, package.content)
    lines = list(Story(package, styles).blocks(package.body))
    parts = [numbered("body", "", lines, unit="paragraph")]
    margins = Story(package, Styles(package, package.styles))
    masters = children(package.styles, "master-styles/master-page")
    for kind in ("header", "footer"):
        found = [
            line.after(f"({attributes(master).get('name')} {local(area.tag)}) ")
            for master in masters
            for area in master
            if local(area.tag).startswith(kind) and attributes(area).get("display") != "false"
            for line in margins.blocks(area)
        ]
        parts += [numbered(f"{kind}s", f"{kind.capitalize()}s", found, unit="paragraph")] * bool(
            found
        )
    changes = [
        f"{local(change.tag)} {' '.join(map(plain, children(change, 'p')))}"
        for change in children(package.body, "tracked-changes/*/*")
    ]
    parts += [numbered("changes", "Tracked changes", changes)] * bool(changes)
    layout = [*_pages(package), *map(remark, styles.definitions())]
    parts.append(formatting("styles", "Page layout and the styles in use", lambda: layout))
    summary = f"OpenDocument text, {counted(len(lines), 'block')}"
    return Document(
        summary, [*parts, package.properties()], unread=package.unread, program=package.program
    )


def _pages(package: Package) -> Iterator[Line]:
    layouts = {
        attributes(layout)["name"]: attributes(child(layout, "page-layout-properties"))
        for layout in children(package.styles, "automatic-styles/page-layout")
    }
    for master in map(attributes, children(package.styles, "master-styles/master-page")):
        page = layouts.get(master.get("page-layout-name", ""), {})
        name, own = (
            f"page {master['name']}",
            {key: page[key] for key in PAGE.split() if key in page},
        )
        text = listed(*(f"{key}={each}" for key, each in own.items()))
        yield fact(f"{name}: {text}", name, {key: measure(each) for key, each in own.items()})
