"""PDF, as the text of its pages or the picture of one."""

import ctypes
import zlib
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import pypdfium2 as pdfium
from PIL import Image

from longdesk.core.errors import ToolError
from longdesk.core.secrets import Secrets
from longdesk.core.text import counted
from longdesk.documents.document import (
    Document,
    Line,
    Part,
    Source,
    fact,
    formatting,
    numbered,
    paged,
    places,
    quoted,
    remark,
)
from longdesk.documents.ocr import Ocr
from longdesk.documents.picture import for_model

MM_PER_POINT = 25.4 / 72
PICTURE_EDGE, OCR_EDGE = 1600, 2800
FIRST_PAGES, MOST_PAGES = 2, 12
"""How many scans go through OCR: unasked, and for a range or a search."""
STAMP = 200
UNREAD = "(a scan or drawing, not read: `picture` shows it)"
OWN_PROPERTIES = ("Title", "Author", "Subject", "Keywords")
MARKINGS = {
    getattr(pdfium.raw, f"FPDF_ANNOT_{kind.upper()}"): f"{kind} mark"
    for kind in (
        "highlight",
        "underline",
        "strikeout",
        "ink",
        "stamp",
        "square",
        "circle",
        "redact",
    )
}


def read(source: Source) -> Document:
    try:
        pdf = pdfium.PdfDocument(source.path)
    except pdfium.PdfiumError as error:
        locked = error.err_code == pdfium.raw.FPDF_ERR_PASSWORD
        raise ToolError(f"it is {'locked with a password' if locked else 'corrupt'}") from error
    pdf.init_forms()
    summary, shown = f"PDF, {counted(len(pdf), 'page')}", source.request.picture
    if shown is not None and shown > len(pdf):
        raise ToolError(f"it has only {counted(len(pdf), 'page')}")
    pages = _Pages(pdf, source)
    if shown is None and not (source.request.pattern or source.compared):
        first = source.request.start or 1
        shown = first if 0 < first <= len(pdf) and _is_scan(pdf[first - 1]) else None
    parts = [
        paged("pages", "Text, numbered by page", len(pdf), pages.lines, "page"),
        formatting("pages", "Layout", lambda: _layout(pdf)),
        numbered("properties", "Properties", list(_properties(pdf)), aside=True, unit="item"),
    ]
    document = Document(
        summary,
        parts,
        unread=pages.unread,
        doubts=pages.ocr.doubts,
        uncompared="fonts, positions and drawn lines",
    )
    if shown is None:
        return document
    image = for_model(_picture(pdf[shown - 1], source.secrets, PICTURE_EDGE), source.vision)
    if source.request.picture:
        hint = [line._replace(number=shown) for line in pages.guessed(shown - 1)]
        parts = [Part("pages", "", lambda _: hint, shown)] * bool(hint)
        pages.skipped += [at + 1 for at in range(len(pdf))]
    summary += f". The picture is page {shown}"
    return replace(document, summary=summary, parts=parts, images=(image,))


class _Pages:
    def __init__(self, pdf: Any, source: Source) -> None:
        self._pdf, self._source, asked = pdf, source, source.request
        self.ocr = Ocr(MOST_PAGES if asked.pattern or asked.start or asked.end else FIRST_PAGES)
        self.skipped: list[int] = []
        """Pages with something that is not text."""

    def lines(self, index: int) -> Iterator[Line | str]:
        page, asked = self._pdf[index], self._source.request
        yield from (texts := _text(page).splitlines())
        if _is_scan(page):
            beyond = index >= (asked.end or len(self._pdf)) or self._source.compared
            yield from ([] if beyond else self.guessed(index)) or [remark(UNREAD)]
        elif not texts:
            yield remark("(blank page)")
        yield from _annotations(self._pdf, page)
        if _is_scan(page) or _images(page):
            self.skipped.append(index + 1)
        for image in _images(page) if self._source.compared else ():
            yield f"(picture {zlib.crc32(bytes(image.get_data())):08x})"

    def guessed(self, index: int) -> list[Line]:
        page = self._pdf[index]
        picture = partial(_picture, page, self._source.secrets, OCR_EDGE)
        return self.ocr.lines(picture) if _is_scan(page) else []

    def unread(self) -> Iterator[str]:
        if self.skipped:
            where = places("page", sorted(set(self.skipped)))
            yield f"the scans and pictures on {where}, but for any OCR (`picture` shows a page)"
        if count := self._pdf.count_attachments():
            yield counted(count, "attached file")
        if self._pdf.get_formtype() in (
            pdfium.raw.FORMTYPE_XFA_FULL,
            pdfium.raw.FORMTYPE_XFA_FOREGROUND,
        ):
            yield "its XFA form"


def _images(page: Any) -> list[Any]:
    return list(page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE]))


def _is_scan(page: Any) -> bool:
    """It shows something but has no text, or is a picture with no more text than a stamp."""
    letters = len(_text(page).strip())
    if not letters:
        return bool(pdfium.raw.FPDFPage_CountObjects(page))
    boxes = (image.get_bounds() for image in _images(page)) if letters < STAMP else ()
    covered: float = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return bool(covered > page.get_width() * page.get_height() / 2)


def _picture(page: Any, secrets: Secrets, edge: int) -> Image.Image:
    bitmap = page.render(edge / max(page.get_size()))
    picture: Image.Image = bitmap.to_pil()
    if secrets.values:
        text, place = page.get_textpage(), bitmap.get_posconv(page).to_bitmap
        codes = (pdfium.raw.FPDFText_GetUnicode(text, at) for at in range(text.count_chars()))
        for start, end, _ in secrets.spans("".join(map(chr, codes))):
            for at in range(start, end):
                left, bottom, right, top = text.get_charbox(at, loose=True)
                xs, ys = map(sorted, zip(place(left, top), place(right, bottom), strict=True))
                picture.paste("black", (xs[0] - 1, ys[0] - 1, xs[1] + 2, ys[1] + 2))
    return picture


def _text(page: Any) -> str:
    # PDFium marks a hyphen at a line's end with one of these.
    text: str = page.get_textpage().get_text_range()
    return text.replace("\x02", "-").replace("\ufffe", "-")


def _annotations(pdf: Any, page: Any) -> Iterator[str]:
    """Form fields and notes, which are no part of a page's text."""
    raw = pdfium.raw
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        note = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(note)
        if kind == raw.FPDF_ANNOT_WIDGET and pdf.formenv:
            name = _string(raw.FPDFAnnot_GetFormFieldName, pdf.formenv, note)
            value = _string(raw.FPDFAnnot_GetFormFieldValue, pdf.formenv, note)
            yield f"(form field {quoted(name)} = {quoted(value)})"
        elif kind != raw.FPDF_ANNOT_POPUP and (
            text := _string(raw.FPDFAnnot_GetStringValue, note, b"Contents")
        ):
            yield f"(note {quoted(text)})"
        elif kind == raw.FPDF_ANNOT_LINK and (address := _address(pdf, note)):
            yield f"(link to {address})"
        elif kind in MARKINGS:
            yield f"({MARKINGS[kind]})"
        raw.FPDFPage_CloseAnnot(note)


def _address(pdf: Any, note: Any) -> str:
    raw = pdfium.raw
    action = raw.FPDFLink_GetAction(raw.FPDFAnnot_GetLink(note))
    buffer = ctypes.create_string_buffer(raw.FPDFAction_GetURIPath(pdf, action, None, 0))
    raw.FPDFAction_GetURIPath(pdf, action, buffer, len(buffer))
    return buffer.value.decode(errors="replace")


def _string(getter: Any, *arguments: Any) -> str:
    size = getter(*arguments, None, 0)
    buffer = (pdfium.raw.FPDF_WCHAR * (size // 2))()
    getter(*arguments, buffer, size)
    return bytes(buffer).decode("utf-16-le", "replace").rstrip("\0")


def _properties(pdf: Any) -> Iterator[Line]:
    for key, value in pdf.get_metadata_dict(skip_empty=True).items():
        yield (fact if key in OWN_PROPERTIES else remark)(f"{key}: {value}")


def _layout(pdf: Any) -> Iterator[str]:
    for index in range(pdf.count_attachments()):
        yield f"attached file {quoted(pdf.get_attachment(index).get_name())}"
    sizes = [pdf.get_page_size(index) for index in range(len(pdf))]
    for index, size in enumerate(sizes):
        if index == 0 or size != sizes[index - 1]:
            width, height = (round(points * MM_PER_POINT) for points in size)
            yield f"from page {index + 1}: {width}×{height} mm"
    for entry in pdf.get_toc():
        yield f"bookmark, level {entry.level + 1}: {entry.get_title()}"
