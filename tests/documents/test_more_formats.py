"""Old Office files, mail, scans, audio and video."""

import io
import mailbox
import struct
import wave
from email.message import EmailMessage

import docx
import openpyxl
import pptx
import pytest
from PIL import Image, ImageDraw
from pptx.chart.data import CategoryChartData
from pptx.dml.color import RGBColor
from pptx.enum.chart import XL_CHART_TYPE

from longdesk.core.errors import ToolError
from longdesk.documents import ReadRequest, Source, formats, programs


@pytest.fixture(scope="module")
def old_workbook(tmp_path_factory, libreoffice):
    book = openpyxl.Workbook()
    book.active.append(["Tea", 1234.5, "=B1*2"])
    book.save(path := tmp_path_factory.mktemp("old") / "a.xlsx")
    return libreoffice(path, "xls")


@pytest.mark.slow
def test_xls_shows_its_values_as_they_were_saved(read, old_workbook, tmp_path):
    saved, stale = struct.pack("<d", 2469), struct.pack("<d", 7)
    data = old_workbook.read_bytes()
    (path := tmp_path / "a.xls").write_bytes(data.replace(saved, stale))
    expected = 'A:"Tea" B:1234.5 C:(stale: saved as 7, computes to 2469) {=B1*2}'
    assert read(path, view="content").lines == (expected,)


@pytest.mark.slow
def test_a_missing_program_is_named_with_its_package(old_workbook, tmp_path, monkeypatch):
    monkeypatch.setattr(programs, "find_program", lambda name: name == "bwrap" and "/bin/bwrap")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    document = formats.read(Source(old_workbook, "a.xls", ReadRequest()))
    assert "apt-get install libreoffice-calc" in document.summary
    assert [line.text for line in document.parts[0].lines(1)] == ['A:"Tea" B:1234.5 C:2469']
    (path := tmp_path / "a.rtf").write_text(r"{\rtf1 Hello}")
    with pytest.raises(ToolError, match="apt-get install libreoffice-writer"):
        formats.read(Source(path, "a.rtf", ReadRequest()))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["doc", "rtf"])
def test_old_texts(read, libreoffice, tmp_path, kind):
    document = docx.Document()
    document.add_paragraph("Grüße, ").add_run("世界").bold = True
    document.sections[0].footer.paragraphs[0].text = "Confidential"
    document.save(path := tmp_path / "a.docx")
    text = read(libreoffice(path, kind)).text
    assert (
        'Grüße, 世界 {"世界": bold}' in text and "Confidential" in text and "NOT a real" not in text
    )


@pytest.mark.slow
def test_old_slides(read, libreoffice, tmp_path):
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text, slide.notes_slide.notes_text_frame.text = "Plan", "Speak slowly"
    deck.save(path := tmp_path / "a.pptx")
    lines = read(libreoffice(path, "ppt"), view="content").lines
    assert [line.strip() for line in lines] == ["Plan", "notes: Speak slowly"]


@pytest.mark.slow
def test_a_slide_is_drawn_by_its_number_and_its_chart_has_its_values(read, libreoffice, tmp_path):
    deck, data = pptx.Presentation(), CategoryChartData()
    hidden, shown = (deck.slides.add_slide(deck.slide_layouts[6]) for _ in range(2))
    hidden._element.set("show", "0")
    shown.background.fill.solid()
    shown.background.fill.fore_color.rgb = RGBColor(0, 200, 0)
    data.categories = ["North", "South", "East"]
    data.add_series("Sales", [7, 7, 1234.5])
    data.add_series("Target", [7, 8, 9])
    shown.shapes.add_chart(XL_CHART_TYPE.COLUMN_CLUSTERED, 0, 0, 4_000_000, 3_000_000, data)
    deck.save(path := tmp_path / "deck.pptx")
    text = read(path := libreoffice(path, "odp")).text
    assert "[Target]; categories [North, South, East]; values [7, 8, 9]" in text
    assert "[7, 7, 1234.5]" in text
    (image,) = read(path, picture=2).images
    picture = Image.open(io.BytesIO(image.data)).convert("RGB")
    assert picture.getpixel((image.width - 9, image.height - 9)) == (0, 200, 0)


def test_what_a_rows_cells_share_is_said_once(read, tmp_path):
    document = docx.Document()
    for at, cell in enumerate(document.add_table(2, 3)._cells):
        run = cell.paragraphs[0].add_run(f"cell{at}")
        run.font.name, run.bold = "Garamond", at == 1 or None
    document.save(path := tmp_path / "a.docx")
    first, second = (line for line in read(path).text.splitlines() if "(row " in line)
    assert (first + second).count("Garamond") == 1
    assert first.endswith("] cell0 | [bold] cell1 | cell2") and "bold" not in second


def test_a_program_reaches_only_its_own_folder(tmp_path):
    (private := tmp_path / "private.txt").write_text("host only")
    (folder := tmp_path / "work").mkdir()
    script = f"cat {private}; touch /usr/made && echo wrote; touch own; tail -n +3 /proc/net/dev"
    said = programs.run(["sh", "-c", script], "dash", folder)
    assert [line.split()[0] for line in said.splitlines() if "lo:" in line] == ["lo:"]
    assert "host only" not in said and "wrote" not in said and "eth" not in said
    assert (folder / "own").exists()


def letter(subject="Rechnung für März"):
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = "a@example.org", "b@example.org", subject
    message.set_content("IBAN DE89 3704, Grüße", cte="base64")
    message.add_alternative("<style>p{}</style><p>Pay <b>now</b></p><p>Thanks</p>", subtype="html")
    message.add_attachment(b"item,cost\ntea,2\n", "text", "csv", filename="März.csv")
    return message


@pytest.mark.slow
def test_mail_is_decoded_and_its_attachments_are_members(read, tmp_path):
    (path := tmp_path / "mail.eml").write_bytes(bytes(letter()))
    assert read(path).lines[2:] == (
        "Subject: Rechnung für März",
        "IBAN DE89 3704, Grüße",
        "attachment: März.csv  (16 bytes)",
    )
    assert read(path, member="März.csv").lines == ("item,cost", "tea,2")
    assert read(path, pattern="Pay now").lines == ("Pay now",)
    assert "Not searched: 1 attachment" in read(path, pattern="tea,2").text
    assert "base64" in read(path, encoding="utf-8").text


def test_a_mails_pdf_is_read_with_it_and_a_broken_one_is_named_as_unread(read, tmp_path):
    mail = EmailMessage()
    mail["Subject"] = "Bill"
    mail.set_content("See the attachment.")
    pdf = (
        "%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n"
        "2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
        "3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 300 100]/Contents 4 0 R/Resources"
        "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Courier>>>>>>>>endobj\n"
        "4 0 obj<<>>stream\nBT /F 12 Tf 20 50 Td (Total 12.50) Tj ET\nendstream endobj\n"
        "trailer<</Root 1 0 R>>"
    )
    for name, data in {"broken.pdf": "%PDF-1.4 no more", "bill.pdf": pdf}.items():
        mail.add_attachment(data.encode(), "application", "pdf", filename=name)
    (path := tmp_path / "a.eml").write_bytes(bytes(mail))
    assert "Total 12.50" in read(path).text
    assert "Not searched: 1 attachment" in read(path, pattern="absent").text


def test_a_mailbox_is_known_without_a_suffix(read, tmp_path):
    box = mailbox.mbox(path := tmp_path / "Inbox")
    first, second = letter("First"), letter("Second")
    first["X-Mozilla-Status"] = "0009"
    second.add_attachment(letter("Forwarded"), filename="earlier.eml")
    for message in first, second:
        box.add(message)
    box.close()
    text = read(path).text
    assert "2 messages" in text and "1| (deleted)" in text and "2| Subject: Second" in text
    assert "Subject: Forwarded" in read(path, member="2/earlier.eml").lines


def test_a_note_that_looks_like_mail_stays_text(read, tmp_path):
    (path := tmp_path / "draft").write_text("From: me\nTo: you\n\nHello\n")
    assert read(path).text.startswith("Text, 4 lines")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["scan.pdf", "scan.tiff"])
def test_a_scan_has_a_marked_hint_and_is_never_said_to_lack_anything(read, tmp_path, name):
    page = Image.new("RGB", (1200, 600), "white")
    ImageDraw.Draw(page).text((100, 100), "Invoice total 4180", fill="black", font_size=60)
    page.save(path := tmp_path / name, dpi=(300, 300))
    reading = read(path)
    assert reading.lines[0] == "(OCR) Invoice total 4180" and len(reading.images) == 1
    assert "guess" in reading.text
    text = read(path, pattern="absent").text
    assert "No line matches" not in text and "Not searched" in text


def test_audio_has_its_facts_read(read, tmp_path):
    with wave.open(str(path := tmp_path / "tone.wav"), "wb") as sound:
        sound.setparams((2, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(4 * 12_000))
    text = read(path).text
    assert all(fact in text for fact in ("1.50 s", "2 channel", "8000 Hz", "Not read"))
    path.write_bytes(path.read_bytes()[:9000])
    assert "CUT SHORT" in read(path).text


def test_a_video_without_tracks_is_not_read_as_text(read, tmp_path):
    (path := tmp_path / "a.mp4").write_bytes(b"\0\0\0\x14ftypisom\0\0\2\0isom" + b"words " * 99)
    with pytest.raises(ToolError, match="no tracks"):
        read(path)
