"""A chart of any of the office formats, as its type, titles and series."""

import re
import zlib
from collections.abc import Iterator
from itertools import islice, repeat

from longdesk.documents.document import Line, column_number, fact, listed, quoted
from longdesk.documents.looks import FINE, INHERITED, ON, Span, in_words
from longdesk.documents.markup import (
    Element,
    attributes,
    child,
    children,
    described,
    first_with,
    local,
    outermost,
    texts,
    value,
)
from longdesk.documents.ooxml.package import Theme

SERIES_DATA = {"tx": "name", "cat": "categories", "xVal": "x", "val": "values", "yVal": "y"}
SERIES_DATA["bubbleSize"] = "sizes"
MAX_POINTS = 6
AUTOMATIC = "(automatic)"
OWN_CELLS = re.compile(r"local-table\.([A-Z]+)(\d+)(?::(?:local-table)?\.([A-Z]+)(\d+))?")


def ooxml_chart(space: Element, theme: Theme, *, in_workbook: bool = False) -> Iterator[Line]:
    """In a workbook a series is its cells. Elsewhere it is the values that the chart holds."""
    chart = child(space, "chart")
    area = children(chart, "plotArea/*")
    plots = [plot for plot in area if local(plot.tag).endswith("Chart")]
    kinds = [_kind(plot) for plot in plots] or [
        attributes(series).get("layoutId", "") for series in space.iter("{*}series")
    ]
    legend, title = child(chart, "legend"), _title(chart)
    place = "" if legend is None else value(legend, "legendPos") or "r"
    axes = sorted(filter(None, (_axis(axis) for axis in area if local(axis.tag).endswith("Ax"))))
    name = " + ".join(kinds) + " chart"
    text = listed(
        name, title and f"title {title}", f"legend at {place}" if place else "no legend", *axes
    )
    look = {
        "title": title if title.startswith('"') else INHERITED,
        "legend": place,
        "axes": INHERITED if AUTOMATIC in str(axes) else listed(*axes),
        FINE + "styling": _styling(space),
    }
    yield fact(text, name, look)
    for plot in plots:
        yield from (
            _series(_kind(plot), each, theme, in_workbook) for each in children(plot, "ser")
        )
    for data in children(space, "chartData/data"):
        yield fact("  data: " + "; ".join(_data(each, in_workbook) for each in data))


def _styling(space: Element) -> str:
    """A checksum of all but the data."""
    found = ("spPr", "txPr", "numFmt", "majorGridlines", "dLbls", "marker", "scaling", "layout")
    looks = "".join(map(described, space.iter(*(f"{{*}}{tag}" for tag in found))))
    return f"{zlib.crc32(looks.encode()):08x}"


def _series(kind: str, series: Element, theme: Theme, in_workbook: bool) -> Line:
    holders = [(word, each) for tag, word in SERIES_DATA.items() for each in children(series, tag)]
    fill = theme.colour(child(series, "spPr/solidFill"))
    look = {
        "colour": fill or INHERITED,
        "data labels": ON * (value(series, "dLbls/showVal") in ("1", "true")) or INHERITED,
        "trend": listed(*(value(line, "trendlineType") for line in children(series, "trendline"))),
    }
    data = (f"{word} {_data(each, in_workbook)}" for word, each in holders)
    own = in_words(look)
    meant = (
        (word, in_workbook and re.sub(r"""[$'"()]""", "", texts(each, "f")))
        for word, each in holders
    )
    meaning = (
        f"{word} {cells or _points(each)}"
        for (word, cells), (_, each) in zip(meant, holders, strict=True)
        if cells or _points(each)
    )
    text = f"  {kind} series: " + listed(*data, separator="; ")
    spans = [Span("series " + "; ".join(meaning), look)]
    return Line(None, text, listed(text, own, separator="; "), spans)


def _kind(plot: Element) -> str:
    kind = local(plot.tag).removesuffix("Chart")
    if value(plot, "barDir") == "col":
        kind = kind.replace("bar", "column")
    return listed(value(plot, "grouping").replace("standard", ""), kind, separator=" ")


def _title(holder: Element | None) -> str:
    title = child(holder, "title")
    if title is None:
        return ""
    return quoted(texts(title, "t", "v")) if texts(title, "t", "v") else AUTOMATIC


def _axis(axis: Element) -> str:
    ends = [f"{end} {at}" for end in ("min", "max") if (at := value(axis, f"scaling/{end}"))]
    facts = listed(_title(axis), *ends, separator=" ")
    return facts and f"{'value' if local(axis.tag) == 'valAx' else 'category'} axis {facts}"


def _points(holder: Element, most: int | None = None) -> str:
    def rounded(text: str) -> str:
        return f"{float(text):.15g}" if re.fullmatch(r"-?\d+\.\d+(E-?\d+)?", text) else text

    found = ("".join(each.itertext()).strip() for each in holder.iter("{*}pt"))
    points = [rounded(text) for text in found] or [texts(holder, "v")]
    return ", ".join(points[:most]) + ", …" * (len(points[:most]) < len(points))


def _data(holder: Element, in_workbook: bool) -> str:
    cells = texts(holder, "f")
    cached = _points(holder, MAX_POINTS if in_workbook and cells else None)
    return listed(cells, cached and f"[{cached}]", separator=" ")


def odf_chart(chart: Element) -> Iterator[str]:
    def title(holder: Element) -> str:
        return " ".join("".join(line.itertext()) for line in children(holder, "title/p"))

    def kind(holder: Element) -> str:
        name = attributes(holder).get("class", "").removeprefix("chart:").replace("circle", "pie")
        return "column" if name == "bar" and look.get("vertical") != "true" else name

    area = child(chart, "plot-area")
    styles, name = chart.getroottree().iter("{*}style"), attributes(area).get("style-name")
    look = attributes(child(first_with(styles, name=name), "chart-properties"))
    yield listed(
        "".join(f"{word} " for word in ("stacked", "percentage") if look.get(word) == "true")
        + f"{kind(chart)} chart",
        f"title {quoted(title(chart))}" if title(chart) else "no title",
        "no legend" * (child(chart, "legend") is None),
        *(
            f"{attributes(axis).get('dimension')} axis {quoted(title(axis))}"
            for axis in children(area, "axis")
            if title(axis)
        ),
    )
    categories = attributes(child(area, "axis/categories")).get("cell-range-address")
    for series in children(area, "series"):
        data = attributes(series)
        ranges = {
            "name": data.get("label-cell-address"),
            "categories": categories,
            "x": attributes(child(series, "domain")).get("cell-range-address"),
            "values": data.get("values-cell-range-address"),
        }
        found = (f"{word} {_held(chart, cells)}" for word, cells in ranges.items() if cells)
        yield f"  {kind(series)} series: {'; '.join(found)}"


def _held(chart: Element, cells: str) -> str:
    """Outside a workbook a chart has a table of its own, whose addresses would tell nothing."""
    if not (area := OWN_CELLS.fullmatch(cells.replace("$", ""))):
        return cells
    left, right = (column_number(it) for it in (area[1], area[3] or area[1]))
    rows = outermost(child(chart, "table"), "table-row")[int(area[2]) - 1 : int(area[4] or area[2])]
    held = (cell for row in rows for cell in islice(_unrolled(row), left - 1, right))
    return f"[{', '.join(attributes(it).get('value') or texts(it, 'p') for it in held)}]"


def _unrolled(row: Element) -> Iterator[Element]:
    for cell in children(row, "table-cell"):
        yield from repeat(cell, int(attributes(cell).get("number-columns-repeated", 1)))
