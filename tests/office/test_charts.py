"""`chart()` in each app, read back by libraries that are not LibreOffice."""

import re
import zipfile

import docx
import pptx
import pytest

from tests.support.office import deck, letter, put, run, saved, sheet, workbook

ROWS = [["", "Sales", "Target"], ["N", 1, 2.5], ["S", 3, None]]


def values(cli, path):
    with zipfile.ZipFile(saved(cli, path)) as package:
        names = sorted(name for name in package.namelist() if re.search(r"/chart\d+.xml$", name))
        return [re.findall("<c:v>(.*?)</c:v>", package.read(name).decode()) for name in names]


def test_a_workbooks_chart_follows_its_cells(cli):
    path = put(cli, "a.xlsx", workbook(ROWS))
    run(cli, path, "chart('line', 'A1:A3;C1:C3', 'F2', 'Aims'); chart('bar', 'A1:C3')")
    line, bar = sheet(cli, path)._charts
    assert (line.tagname, bar.type, len(bar.series)) == ("lineChart", "bar", 2)
    assert [series.val.numRef.f for series in line.series] == ["'Q 1'!$C$2:$C$3"]
    assert line.y_axis.crossBetween == "between"
    assert (line.anchor._from.col, line.anchor._from.row) == (5, 1)
    assert bar.anchor._from.row >= line.anchor.to.row


def test_a_slides_chart_lies_below_its_title(cli):
    path = put(cli, "a.pptx", deck())
    run(cli, path, f"chart('column', {ROWS}, doc.DrawPages[0])")
    shapes = pptx.Presentation(saved(cli, path)).slides[0].shapes
    (shape,) = (shape for shape in shapes if shape.has_chart)
    assert list(shape.chart.plots[0].categories) == ["N", "S"]
    found = {series.name: series.values for series in shape.chart.series}
    assert found == {"Sales": (1, 3), "Target": (2.5, None)}
    assert shape.top > shapes.title.top + shapes.title.height


def test_a_texts_charts_can_be_resized_while_it_is_laid_out(cli):
    path = put(cli, "a.docx", letter())
    script = f"""
for kind in ('pie', 'area'):  # With the word Size, the view is not locked.
    chart(kind, {[row[:2] for row in ROWS]})
for frame in [*doc.EmbeddedObjects] * 5:
    frame.Width += 100
    frame.ExtendedControlOverEmbeddedObject.setVisualAreaSize(1, css.awt.Size(frame.Width, 8500))
"""
    run(cli, path, script)
    assert values(cli, path) == [["Sales", "N", "S", "1", "3"]] * 2
    styles = [each.style.name for each in docx.Document(saved(cli, path)).paragraphs]
    assert styles[2:] == ["Heading 2", "Normal", "Normal"]


@pytest.mark.parametrize(
    "given", [f"'ring', {ROWS}", "'pie', [['', 'a'], ['N', 'x']]", "'pie', []"]
)
def test_a_wrong_chart_adds_nothing(cli, given):
    path = put(cli, "a.docx", letter())
    result = cli.office(path, f"chart({given})")
    assert result.is_error and re.search("one of|Give a row", result.text)
    assert values(cli, path) == []
