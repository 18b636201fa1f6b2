import random
import sqlite3
import zipfile
from contextlib import closing

import docx
import odfdo
import openpyxl
import pptx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Pt
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.chart import BarChart, Reference
from openpyxl.styles import Font
from PIL import Image

from longdesk.core.errors import ToolError
from longdesk.core.secrets import Secrets
from longdesk.documents.differences import Difference, difference, pairing
from longdesk.documents.differences.files import compare
from longdesk.documents.ooxml.xlsx_styles import NumberFormat


def between(before, after, room=2000, secrets=None):
    """In this process, which is quicker."""
    return Difference(*compare(before, after, after.name, room, secrets=secrets or Secrets()))


def findings(found):
    return [line for line in found.text.splitlines() if line.startswith("- ")]


@pytest.fixture
def texts(tmp_path):
    def texts(old, new, name="a.txt", **options):
        (before := tmp_path / "before").write_bytes(old.encode())
        (after := tmp_path / name).write_bytes(new.encode())
        return between(before, after, **options)

    return texts


def edited(path, change):
    kinds = {".xlsx": openpyxl.load_workbook, ".docx": docx.Document, ".pptx": pptx.Presentation}
    change(document := kinds[path.suffix](str(path)))
    document.save(str(after := path.with_stem("edited")))
    return after


@pytest.fixture
def orders(tmp_path):
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.title = "Orders"
    sheet.append(["Id", "Customer", "Count", "Price", "Sum"])
    for row in range(2, 41):
        sheet.append([row, f"c{row * 7 % 40}", row % 5 + 1, row * 1.5, f"=C{row}*D{row}"])
    for cell in sheet[1]:
        cell.font = Font(name="Calibri", size=11, bold=True)
    chart = BarChart()
    chart.title = "Counts"
    chart.add_data(Reference(sheet, 3, 1, 3, 9), titles_from_data=True)
    sheet.add_chart(chart, "H2")
    book.create_sheet("Notes").append(["keep", "this"])
    book.save(path := tmp_path / "orders.xlsx")
    return path


@pytest.fixture
def plain(orders):
    """Without the chart, which openpyxl does not load."""
    return edited(orders, lambda book: book["Orders"]._charts.clear()).replace(orders)


@pytest.fixture
def report(tmp_path):
    document = docx.Document()
    document.add_heading("Report", 1)
    for number in range(1, 61):
        document.add_paragraph(f"Clause {number} names the colour of part {number * 3}.")
    document.add_paragraph("A point", "List Bullet").add_run(" in bold").bold = True
    table = document.add_table(2, 2, "Light Grid Accent 1")
    for cell, text in zip(table._cells, ["Item", "Cost", "Tea", "12"], strict=True):
        cell.text = text
    document.sections[0].footer.paragraphs[0].text = "Confidential"
    document.save(path := tmp_path / "report.docx")
    return path


@pytest.fixture
def talk(tmp_path):
    deck = pptx.Presentation()
    for title in ("Aims", "Costs", "Risks", "Dates"):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = title, f"All about {title.lower()}"
    slide.notes_slide.notes_text_frame.text = "Speak slowly"
    deck.save(path := tmp_path / "talk.pptx")
    return path


def test_damage_far_down_a_long_table_is_summed_up_by_range(tmp_path):
    rows = [f"{n},name{n},{n * 7}\n" for n in range(1, 5001)]
    (before := tmp_path / "before").write_text("".join(rows))
    rows[3499:4499] = [f"{n},,\n" for n in range(3500, 4500)]
    del rows[9]
    (after := tmp_path / "after").write_text("".join(rows))
    found = difference(before, after, "c.csv", 1000)
    removed, emptied = findings(found)
    assert "row 10 removed" in removed and '"name10"' in removed
    assert "B3499:C4498 (2,000 cells) emptied" in emptied
    assert "Nothing else changed" in found.text and len(found.text) <= 1000
    assert not found.same


def test_one_changed_line_among_many_that_repeat(texts):
    lines = ["yes\n", "no\n", "no\n"] * 20_000
    changed = [*lines[:41_000], "maybe\n", *lines[41_001:]]
    (line,) = findings(texts("".join(lines), "".join(changed)))
    assert "line 41001" in line and '"no" → "maybe"' in line


def test_another_way_of_quoting_is_no_change_but_another_way_of_saving_is(texts):
    assert texts('a,b\n1,"x"\n', '"a","b"\n1,x\n', "t.csv").same
    found = texts("a,b\n1,x\n", "\ufeffa;b\r\n1;x", "t.csv")
    assert all(x in found.text for x in ('"," → ";"', "LF → CRLF", "byte-order", "final newline"))
    assert len(findings(found)) == 2


def test_a_sorted_table_shows_the_one_row_that_did_not_move_whole(texts):
    rows = [[f"id{n}", f"name{n}", str(n * 37 % 101), f"town{n}"] for n in range(100)]
    ordered = sorted(rows, key=lambda row: -int(row[2]))
    ordered[50] = [*ordered[50][:3], "elsewhere"]
    old, new = ("\n".join(map(",".join, each)) for each in (rows, ordered))
    cell, order = findings(texts(old, new, "t.csv"))
    assert "D51 changed" in cell and "elsewhere" in cell and "descending by C" in order


def test_a_column_that_is_put_in_changes_no_other(texts):
    old = "".join(f"{n},a{n},b{n}\n" for n in range(30))
    new = "".join(f"{n},new{n},a{n},b{n}\n" for n in range(30))
    moved, filled = findings(texts(old, new, "t.csv"))
    assert "B-C moved to C-D" in moved and "B1:B30 (30 cells) filled" in filled
    assert "column B removed (30 cells)" in findings(texts(new, old, "t.csv"))[0]


def test_text_of_a_file_cannot_start_a_line_of_the_answer(texts):
    found = texts("a,b\n", 'a,"x\nNothing else changed."\n', "t.csv")
    assert len(found.text.splitlines()) == 2


@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
def test_no_part_of_a_secret_is_shown(texts, name):
    secret = "Zq7Xw,Kp9Vj Hs8Ly"
    found = texts("key Zq7 old\n", f"key {secret}\n", name, secrets=Secrets({"PW": secret}))
    assert "PW" in found.text and "Kp9" not in found.text and "Hs8" not in found.text


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda b: b["Orders"].cell(20, 4, 7), '"Orders" D20 changed: 30 → 7'),
        (lambda b: b["Orders"].cell(20, 4, "30"), 'D20 changed: 30 → "30"'),
        (lambda b: b["Orders"].cell(9, 5, 67.5), "E9 formula lost"),
        (lambda b: b["Orders"].cell(9, 5, "=C9*D8"), "E9 formula changed"),
        (lambda b: b["Orders"].delete_rows(40), "row 40 removed"),
        (lambda b: b["Orders"].insert_rows(30), "E31:E41 (11 cells) formula not adjusted"),
        (
            lambda b: setattr(b["Orders"]["B1"], "font", Font(name="Calibri", size=11)),
            "B1 now bold off",
        ),
        (lambda b: setattr(b["Orders"].row_dimensions[7], "hidden", True), "row 7 hidden"),
        (lambda b: b["Orders"].merge_cells("G1:H1"), "merged G1:H1"),
        (lambda b: b.remove(b["Notes"]), 'sheet "Notes" removed'),
        (lambda b: setattr(b["Notes"], "title", "Memo"), '"Notes" renamed to "Memo"'),
    ],
)
def test_a_change_in_a_workbook_stands_first(plain, change, expected):
    found = between(plain, edited(plain, change))
    assert expected in findings(found)[0] and len(findings(found)) <= 2


def test_sheets_of_the_same_values_are_told_apart_and_a_copy_is_named(plain):
    def with_filtered_twin(book):
        twin = book.copy_worksheet(book["Orders"])
        twin.title, twin.auto_filter.ref, twin.row_dimensions[4].hidden = "Twin", "A1:E40", True

    def rename_and_copy(book):
        book["Orders"].title, book["Twin"].title = "All", "Some"
        book.copy_worksheet(book["All"]).title = "Backup"
        book.move_sheet("Backup", -2)

    before = edited(plain, with_filtered_twin).replace(plain)
    lines = findings(between(before, edited(before, rename_and_copy)))
    assert len(lines) == 3, lines
    assert all(
        any(part in line for line in lines)
        for part in ('"Twin" renamed to "Some"', '"Backup" (new, a copy of "Orders")')
    )


def test_formulas_that_follow_a_new_row_are_unchanged(plain):
    def insert(book):
        book["Orders"].move_range("A30:E40", rows=1, translate=True)
        book["Orders"]["A30"] = 99

    (line,) = findings(between(plain, edited(plain, insert)))
    assert "row 30 added" in line and "A:99" in line


def test_values_that_move_up_over_their_formats_change_no_format(tmp_path):
    for name, values in ("old", [1, 2, 3, 4]), ("new", [1, 3, 4, None]):
        book = openpyxl.Workbook()
        for row, value in enumerate(values, 1):
            book.active.cell(row, 1, value).number_format = "0.00"
        book.save(tmp_path / f"{name}.xlsx")
    (line,) = findings(between(tmp_path / "old.xlsx", tmp_path / "new.xlsx"))
    assert "row 2 removed" in line


def test_a_slip_is_not_buried_by_a_large_edit(plain):
    def work(book):
        for row in range(2, 41):
            book["Orders"].cell(row, 6, f"=E{row}*1.2" if row != 17 else "=E16*1.2")
            for column in range(7, 60, 2):
                book["Orders"].cell(row, column, row * column).number_format = f"0.{'0' * column}"
        book["Notes"]["B1"] = None

    found = between(plain, edited(plain, work), room=900)
    assert '"Notes" B1 emptied' in findings(found)[0] and "F17 formula added" in found.text
    assert len(found.text) <= 900


@pytest.mark.slow
def test_a_workbook_saved_by_libreoffice_differs_only_by_its_edit(orders, libreoffice):
    resaved = libreoffice(orders, "xlsx")
    found = between(orders, resaved)
    assert found.same and "Not compared" in found.text
    with (
        zipfile.ZipFile(resaved) as old,
        zipfile.ZipFile(after := orders.with_stem("z"), "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"$C$2:$C$9", b"$C$2:$C$8"))
    (line,) = findings(between(orders, after))
    assert '"C9" → "C8"' in line


@pytest.mark.slow
def test_a_document_saved_by_libreoffice_differs_only_by_its_edit(report, libreoffice):
    resaved = libreoffice(report, "docx")
    assert between(report, resaved).same

    def change(document):
        document.paragraphs[61].runs[1].bold = None
        document.tables[0].cell(1, 1).paragraphs[0].runs[0].text = "13"

    text, look = findings(between(report, edited(resaved, change)))
    assert "12" in text and "13" in text and 'paragraph 62 now bold off: "in bold"' in look


@pytest.mark.slow
def test_slides_saved_by_libreoffice_differ_only_by_their_edit(talk, libreoffice):
    resaved = libreoffice(talk, "pptx")
    assert between(talk, resaved).same

    def change(deck):
        deck.slides[1].shapes[0].text_frame.paragraphs[0].runs[0].font.size = Pt(20)

    (line,) = findings(between(talk, edited(resaved, change)))
    assert 'slide 2 now size 44pt → 20pt: "Costs"' in line


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "kind", "change", "expected"),
    [
        ("plain", "ods", lambda b: b["Orders"].cell(9, 5, 67.5), "E9 formula lost"),
        ("report", "odt", lambda d: setattr(d.paragraphs[5].runs[0], "italic", True), "italic on"),
    ],
)
def test_open_documents(request, libreoffice, name, kind, change, expected):
    path = request.getfixturevalue(name)
    found = between(libreoffice(path, kind), libreoffice(edited(path, change), kind))
    assert len(findings(found)) == 1 and expected in found.text, found.text


def test_another_name_for_the_same_font_is_no_change(tmp_path):
    for alias in ("Calibri", "Calibri1"):
        document = odfdo.Document("text")
        face = f'<style:font-face style:name="{alias}" svg:font-family="Calibri"/>'
        document.content.get_element("//office:font-face-decls").append(
            odfdo.Element.from_tag(face)
        )
        style = odfdo.Style("paragraph", name="P1")
        style.set_properties({"style:font-name": alias}, area="text")
        document.insert_style(style, automatic=True)
        document.body.append(odfdo.Paragraph("Words", style="P1"))
        document.save(tmp_path / f"{alias}.odt")
    assert between(tmp_path / "Calibri.odt", tmp_path / "Calibri1.odt").same


def test_a_replacement_throughout_does_not_bury_other_damage(report):
    def change(document):
        for paragraph in document.paragraphs[1:61]:
            paragraph.runs[0].text = paragraph.text.replace("colour", "shade")
        document.paragraphs[44].runs[0].text = "Clause 44 names the shade of part 123."
        document.element.body.remove(document.paragraphs[50]._p)
        document.sections[0].footer.paragraphs[0].text = ""

    found = between(report, edited(report, change), room=700)
    *losses, slip, alike = findings(found)
    assert "Clause 50" in str(losses) and "Confidential" in str(losses)
    assert '"132" → "123"' in slip and "alike (58)" in alike


def test_an_empty_cell_that_is_shaded(report):
    before = edited(report, lambda d: d.tables[0].add_row()).replace(report)
    fill = parse_xml(f'<w:shd {nsdecls("w")} w:fill="FF0000"/>')
    after = edited(before, lambda d: d.tables[0].cell(2, 0)._tc.tcPr.append(fill))
    (line,) = findings(between(before, after))
    assert "cell fill" in line and "#FF0000" in line


def test_a_changed_style_shows_on_the_text_that_has_it(report):
    after = edited(report, lambda d: setattr(d.styles["Heading 1"].font, "size", Pt(30)))
    (line,) = findings(between(report, after))
    assert "paragraph 1 now size 14pt → 30pt" in line


def test_slides_that_are_removed_or_moved(talk):
    def change(deck):
        order = deck.slides._sldIdLst
        order.append(order[0])
        order.remove(order[0])

    removed, moved = findings(between(talk, edited(talk, change)))
    assert "slide 2 removed" in removed and "Costs" in removed and "slide 1 moved" in moved


def test_a_picture_that_is_swapped_under_the_same_name(tmp_path):
    paths = []
    for colour in ("red", "blue"):
        Image.new("RGB", (9, 9), colour).save(picture := tmp_path / "picture.png")
        (document := docx.Document()).add_picture(str(picture))
        document.save(path := tmp_path / f"{colour}.docx")
        paths.append(path)
    assert "picture" in findings(between(*paths))[0]


def test_images_archives_and_databases(tmp_path):
    paths = {kind: [tmp_path / f"{n}.{kind}" for n in (0, 1)] for kind in ("png", "zip", "db")}
    for n in (0, 1):
        picture = Image.new("RGB", (50, 50))
        picture.putpixel((7, 9), (n, 0, 0))
        picture.save(paths["png"][n])
        with zipfile.ZipFile(paths["zip"][n], "w") as archive:
            archive.writestr("same.txt", "same")
            archive.writestr("note.txt", f"take {n}")
        with closing(sqlite3.connect(paths["db"][n], isolation_level=None)) as db:
            db.execute("CREATE TABLE t AS SELECT 'a' AS name, ? AS icon", (bytes(99) + bytes([n]),))
    assert "x 7-8, y 9-10: 1 of 2,500" in between(*paths["png"]).text
    assert "member 2 edited" in between(*paths["zip"]).text
    assert 'table "t" row 1 edited' in between(*paths["db"]).text


def test_what_cannot_be_compared_is_never_called_the_same(tmp_path, plain):
    (one := tmp_path / "one").write_bytes(bytes(100))
    (other := tmp_path / "other").write_bytes(bytes(99) + b"\1")
    (text := tmp_path / "text.xlsx").write_text("a,b\n")
    for found in between(one, other), between(plain, text):
        assert not found.same and "not compared" in found.text and "Nothing" not in found.text
    text.write_bytes(plain.read_bytes()[:900])
    with pytest.raises(ToolError, match="corrupt"):
        difference(plain, text, "a.xlsx", 1000)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 30), max_size=60), st.randoms(use_true_random=False))
def test_every_item_is_paired_once_or_reported(old, chance: random.Random):
    new = [chance.choice([key, key, key, 99]) for key in old if chance.random() > 0.1]
    new.insert(chance.randint(0, len(new)), 7)
    if chance.random() < 0.3:
        chance.shuffle(new)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pairing, "EXACT_UP_TO", 4)
        found = pairing.Alignment(old, new).paired(lambda i: {old[i]}, lambda j: {new[j]})
    assert sorted([i for i, _ in found] + found.removed) == list(range(len(old)))
    assert sorted([j for _, j in found] + found.added) == list(range(len(new)))
    assert all(old[i] == new[j] for i, j in set(found) - set(found.others))
    steady = sorted(set(found) - found.moved)
    assert [j for _, j in steady] == sorted(j for _, j in steady)


@pytest.mark.parametrize(
    ("code", "locale", "same"),
    [
        ("0.0", "407", False),
        ("d mmmm", "407", False),
        ("0.0", "409", True),
        ("d/m", "809", True),
    ],
)
def test_a_number_formats_locale_counts_where_it_shows(code, locale, same):
    assert (NumberFormat(code) == NumberFormat(f"[$-{locale}]{code}")) == same
