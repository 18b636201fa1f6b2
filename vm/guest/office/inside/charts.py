"""Adds a chart to a workbook, a text or a slide, which UNO does in three different ways."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count
from typing import Any

from .api import WRITER, Problem, css, kind_of

CHART_CLASS = "12dcae26-281f-416f-a234-c3086127382e"
DIAGRAMS = {"column": "Bar", "bar": "Bar", "line": "Line", "area": "Area", "pie": "Pie"}
WIDTH, HEIGHT = 15_000, 8_500  # in hundredths of a millimetre
GAP = 500


def of_cells(ranges: Sequence[Any], at: Any) -> Any:
    """It follows the cells. Without `at`, it goes beside all that is on their sheet."""
    sheet = (ranges[0] if at is None else at).Spreadsheet
    used = sheet.createCursor()
    used.gotoEndOfUsedArea(False)
    beside = css.awt.Point(used.Position.X + used.Size.Width + GAP, _lowest(sheet.DrawPage) + GAP)
    corner = beside if at is None else at.Position
    name = next(name for n in count(1) if not sheet.Charts.hasByName(name := f"Chart {n}"))
    area = css.awt.Rectangle(corner.X, corner.Y, WIDTH, HEIGHT)
    sheet.Charts.addNewByName(name, area, [each.RangeAddress for each in ranges], True, True)
    return sheet.Charts[name].EmbeddedObject


def of_rows(document: Any, rows: Sequence[Sequence[Any]], at: Any) -> Any:
    """It holds its own copy of the values."""
    try:
        (_, *names), *body = rows
        values = [[float("nan" if it in (None, "") else it) for it in row[1:]] for row in body]
    except (TypeError, ValueError) as error:
        raise Problem(f"Give a row of names, then rows of a label and numbers: {error}.") from None
    if not (names and values) or any(len(row) != len(names) for row in values):
        raise Problem("Give a row of names, then rows of a label and a number for each name.")
    chart = _in_text(document, at) if kind_of(document) == WRITER else _on_slide(document, at)
    chart.createDefaultChart()  # Without that, it has no series to give the values to.
    chart.Data.setData(values)
    chart.Data.setRowDescriptions([str(row[0]) for row in body])
    chart.Data.setColumnDescriptions(list(map(str, names)))
    return chart


def _in_text(document: Any, at: Any) -> Any:
    if at is None:
        text = document.Text
        if not text.createTextCursorByRange(text.End).isStartOfParagraph():
            text.insertControlCharacter(text.End, css.text.ControlCharacter.PARAGRAPH_BREAK, False)
        at = text.End
        at.ParaStyleName = "Standard"  # It may follow a heading.
    frame = document.createInstance("com.sun.star.text.TextEmbeddedObject")
    frame.CLSID, frame.AnchorType = CHART_CLASS, css.text.TextContentAnchorType.AS_CHARACTER
    at.Text.insertTextContent(at.End, frame, False)
    size = css.awt.Size(WIDTH, HEIGHT)
    frame.ExtendedControlOverEmbeddedObject.setVisualAreaSize(css.embed.Aspects.MSOLE_CONTENT, size)
    frame.Width, frame.Height = WIDTH, HEIGHT
    return frame.Model


def _on_slide(document: Any, page: Any) -> Any:
    """It fills the room below the title."""
    page = document.DrawPages[-1] if page is None else page
    titles = [shape for shape in page if shape.ShapeType.endswith("TitleTextShape")]
    top, margin = _lowest(titles) + GAP, page.Width // 20
    shape = document.createInstance("com.sun.star.drawing.OLE2Shape")
    page.add(shape)
    shape.CLSID = CHART_CLASS
    shape.Position = css.awt.Point(margin, top)
    shape.Size = css.awt.Size(page.Width - 2 * margin, page.Height - top - 2 * GAP)
    return shape.Model


def _lowest(shapes: Any) -> int:
    return max((shape.Position.Y + shape.Size.Height for shape in shapes), default=0)


def draw_as(chart: Any, kind: str, title: str) -> Any:
    chart.Diagram = chart.createInstance(f"com.sun.star.chart.{DIAGRAMS[kind]}Diagram")
    if kind == "bar":
        chart.Diagram.Vertical = True
    if kind == "line":  # Otherwise the first point, and its label, lie on the other axis.
        axis = chart.FirstDiagram.CoordinateSystems[0].getAxisByDimension(0, 0)
        scale = axis.ScaleData
        scale.ShiftedCategoryPosition = True
        axis.ScaleData = scale
    chart.HasLegend = kind == "pie" or len(chart.Data.ColumnDescriptions) > 1
    if title:
        chart.HasMainTitle, chart.Title.String = True, title
    return chart
