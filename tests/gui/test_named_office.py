"""LibreOffice's dialogs, worked by the names of their controls and checked in the saved files."""

import io

import docx
import openpyxl
import pptx
import pytest
from docx.shared import Cm, Pt, RGBColor

from tests.support.by_name import click, fill, key, menu, refusal, shown, work
from tests.support.desk import eventually

SALES = [["Region", "Amount"], *([("North", "South", "East")[n % 3], n] for n in range(90))]


def opened(desk, name, document):
    document.save(data := io.BytesIO())
    desk.computer.files.write(name, data.getvalue())
    desk.do("open", target=name)
    desk.expect_active(name)


def saved_as(desk, name):
    work(desk, menu("File > Save As"), fill({"Name": f"/home/user/{name}"}), click("Save"))
    eventually(lambda: desk.active().startswith(name) or "Format" in desk.active())
    if not desk.active().startswith(name):
        work(desk, key("Return"))
    desk.expect_active(name)
    return io.BytesIO(desk.computer.files.read(name))


@pytest.fixture
def sales(desk, request):
    book = openpyxl.Workbook()
    for row in SALES:
        book.active.append(row)
    opened(desk, f"sales{len(request.node.name)}.xlsx", book)


def test_cells_formats_and_sheets(desk, sales):
    work(desk, fill({"D2": "=B3*42", "Name Box": "B2:B4", "Font Size": "14"}))
    assert shown(desk, "D2").value == "42"
    work(desk, menu("Format > Cells"), fill({"Category": "Percent", "Decimal places": "3"}))
    work(desk, click("Alignment"))
    assert "Justified" in refusal(desk, fill({"Horizontal": "Up"}))
    work(desk, fill({"Horizontal": "Center"}), click("OK"))
    work(desk, click("Background Color options"), click("Red"))
    work(desk, fill({"Name Box": "A80"}), fill({"C80": "far"}))
    work(
        desk,
        menu("Sheet > Insert Sheet"),
        fill({"Position": "After current sheet", "Name": "Sümme"}),
    )
    work(desk, click("OK"), click("tab Sheet"))
    book = openpyxl.load_workbook(saved_as(desk, "formats.xlsx"))
    cell = book.active["B3"]
    assert book.sheetnames == ["Sheet", "Sümme"]
    assert (cell.number_format, cell.alignment.horizontal, cell.font.sz) == ("0.000%", "center", 14)
    assert (cell.fill.fgColor.rgb, book.active["C80"].value) == ("FFFF0000", "far")


def test_a_save_is_told_although_the_same_turn_made_the_edit(desk, sales):
    assert "(saved)" in work(desk, click("A1"), key("Delete"), key("ctrl+s"), key("Return"))


def test_an_entry_need_not_repeat_its_menus_name(desk, sales):
    assert "Sparkline" in work(desk, click("A1"), menu("Insert > Sparkline"))
    work(desk, click("Close"))


def test_a_pivot_table_and_a_filter(desk, sales):
    work(desk, click("A1"), menu("Insert > Pivot Table"), click("OK"))
    work(desk, fill({"Row Fields": "Region", "Data Fields": "Amount"}), click("OK"))
    assert [shown(desk, name).value for name in ("A2", "B2")] == ["East", str(sum(range(2, 90, 3)))]
    work(desk, click("tab Sheet"), click("A1"), menu("Data > AutoFilter"), key("alt+Down"))
    work(desk, fill({"North": "false", "South": "false"}), click("OK"))
    cells = {c.name: c.value for c in desk.desktop.view(desk.active()).controls if c.role == "cell"}
    assert (cells["B4"], cells["B7"], "B5" in cells) == ("2", "5", False)


def test_a_sheets_whole_text_is_read_without_scrolling(desk, sales):
    before = desk.desktop.shot(settled=True)
    assert "\n91\tEast\t89\n" in desk.desktop.text(desk.active())
    assert not desk.desktop.shot().differs_from(before, (0, 170, 1200, 560))


def test_a_sheet_is_read_no_further_than_is_needed_and_says_so(desk, sales):
    start, whole = (desk.desktop.text(desk.active(), enough) for enough in (100, 10_000))
    assert "\n30\t" in start and "\n91\t" not in start and "[more rows" in start
    assert "\n91\t" in whole and "[more rows" not in whole


def test_paragraph_character_page_and_replace(desk):
    letter = docx.Document()
    for number in range(80):
        letter.add_paragraph(f"Line {number} of colour")
    letter.add_table(rows=1, cols=2).cell(0, 1).text = "last"
    opened(desk, "letter.docx", letter)
    assert "Line 79 of colour\n\tlast\n" in desk.desktop.text("letter.docx")
    work(desk, click("Line 1 of colour"), key("Home shift+End"), menu("Format > Paragraph"))
    work(
        desk, click("Indents & Spacing"), fill({"Before text": "2.54 cm", "Line Spacing": "Double"})
    )
    work(desk, click("OK"), menu("Format > Character"), click("Font Effects"))
    work(
        desk,
        fill({"Font color": "Red", "Underlining": "Single"}),
        click("Font"),
        fill({"Size": "15"}),
    )
    work(desk, click("OK"), key("ctrl+Home"), menu("Format > Page Style"), click("Page"))
    work(desk, fill({"Format": "A5", "Orientation": "Landscape"}), click("OK"))
    work(desk, menu("Edit > Find and Replace"), fill({"Find": "colour", "Replace": "hue"}))
    assert "80" in work(desk, click("Replace All"))
    work(desk, click("Close"))
    if "Replace" in desk.active():
        work(desk, click("Close"))
    saved = docx.Document(saved_as(desk, "changed.docx"))
    line, page = saved.paragraphs[1], saved.sections[0]
    font, spacing = line.runs[0].font, line.paragraph_format
    assert (line.text, spacing.left_indent, spacing.line_spacing) == ("Line 1 of hue", Cm(2.54), 2)
    assert (font.size, font.underline, font.color.rgb) == (Pt(15), True, RGBColor(255, 0, 0))
    assert (round(page.page_width.mm), round(page.page_height.mm)) == (210, 148)


def test_slides_shapes_and_slide_properties(desk):
    deck = pptx.Presentation()
    for number in range(1, 13):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = f"Topic {number}", "Words"
    opened(desk, "deck.pptx", deck)
    work(desk, click("Slide 11"))
    eventually(lambda: "Slide 11 of 12" in desk.desktop.text("deck.pptx"))
    work(desk, click("Content Placeholder 2"), fill({"Font Size": "20"}))
    work(desk, key("Escape"), menu("Slide > Slide Properties"), click("tab Slide"))
    assert "holds" in refusal(desk, fill({"Width": "9000 cm"}))
    work(desk, fill({"Orientation": "Portrait"}), click("OK"))
    saved = pptx.Presentation(saved_as(desk, "upright.pptx"))
    sizes = [s.shapes[1].text_frame.paragraphs[0].runs[0].font.size for s in saved.slides]
    assert [number for number, size in enumerate(sizes, 1) if size != sizes[0]] == [11]
    assert (saved.slide_width, saved.slide_height) == (deck.slide_height, deck.slide_width)
