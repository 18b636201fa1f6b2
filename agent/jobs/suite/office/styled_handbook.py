"""Checks for the handbook. They read its styles and fields, never how it looks."""

import hashlib
import re
from pathlib import Path

from longdesk.agent.jobs.builtin.saved import document, paragraphs, pdf_pages, plain, text

HANDBOOK = "Handbook/Warehouse handbook.docx"
PDF = "warehouse-handbook.pdf"
PLACEHOLDER = "[contents go here]"
FIELD_CODES = ".//w:instrText/text() | .//w:fldSimple/@w:instr"


def headings_are_styled(folder: Path, originals: Path) -> None:
    styled = [
        (style, plain(paragraph.text))
        for paragraph in paragraphs(folder / HANDBOOK)
        if (style := plain(paragraph.style and paragraph.style.name)).startswith("heading")
        and plain(paragraph.text) not in ("", "contents", "table of contents")
    ]
    assert styled == _outline(originals), "the styled headings are not those of the outline"


def corrections_are_made(folder: Path, originals: Path) -> None:
    headings = "|".join(title for _, title in _outline(originals))
    entry = re.compile(rf"|(table of )?contents|({headings})[ .]*\d*|{re.escape(PLACEHOLDER)}")
    found, wanted = (
        [line for each in paragraphs(file) if not entry.fullmatch(line := plain(each.text))]
        for file in (folder / HANDBOOK, originals / HANDBOOK)
    )
    assert found == [_corrected(line) for line in wanted], "the text is not as corrected"


def contents_are_automatic(folder: Path, originals: Path) -> None:
    codes = " ".join(document(folder / HANDBOOK).element.body.xpath(FIELD_CODES))
    assert re.search(r"\bTOC\b", codes), "there is no table of contents field"
    _check_contents(" ".join(each.text for each in paragraphs(folder / HANDBOOK)), originals)


def pages_are_numbered(folder: Path, originals: Path) -> None:
    footer = document(folder / HANDBOOK).sections[-1].footer
    codes = footer.part.element.xpath(FIELD_CODES)
    assert re.search(r"\bPAGE\b", " ".join(codes), re.I), "the footer has no page number field"


def pdf_is_exported(folder: Path, originals: Path) -> None:
    whole = " ".join(pdf_pages(folder / "Intranet" / PDF))
    _check_contents(whole, originals)
    assert "pallet jack" in whole and "extension 4725" in whole, "it lacks the corrections"
    assert whole == _corrected(whole), "it was exported before all corrections were made"


def checksum_is_listed(folder: Path, originals: Path) -> None:
    listed = re.findall(r"(?m)^(\w{64}) [ *](?:\./)?(.+)$", text(folder / "Intranet/SHA256SUMS"))
    wanted = [
        (hashlib.sha256((folder / "Intranet" / name).read_bytes()).hexdigest(), name)
        for name in ("canteen-menu.pdf", PDF)
    ]
    assert set(listed) == set(wanted), "SHA256SUMS does not match the two files"


def _outline(originals: Path) -> list[tuple[str, str]]:
    lines = text(originals / "Handbook/outline.txt").splitlines()[2:]
    return [(f"heading {2 if line.startswith(' ') else 1}", plain(line)) for line in lines]


def _corrected(line: str) -> str:
    return re.sub(r"\b4410\b", "4725", line.replace("pallet truck", "pallet jack"))


def _check_contents(whole: str, originals: Path) -> None:
    front = plain(whole).partition("everyone signs in")[0]
    assert PLACEHOLDER not in plain(whole), "the placeholder is still there"
    for _, title in _outline(originals):
        assert title in front, f"the table of contents does not show {title}"
