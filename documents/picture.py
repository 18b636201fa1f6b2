"""Images, scaled to what the model can take."""

from io import BytesIO
from pathlib import Path

from PIL import ExifTags, ImageOps, UnidentifiedImageError
from PIL import Image as Pillow

from longdesk.core.errors import ToolError
from longdesk.core.text import counted
from longdesk.core.tool import Image
from longdesk.core.vision import Vision
from longdesk.documents.document import Document, Source, listed, numbered
from longdesk.documents.limits import MAX_PIXELS, MB
from longdesk.documents.ocr import Ocr

# Named, because some of Pillow's other formats run outside programs.
FORMATS = ("PNG", "JPEG", "GIF", "TIFF", "WEBP", "BMP", "ICO", "AVIF")
MAX_PNG_BYTES = 1 * MB
SCAN_DPI = 199
BACKDROP = (200, 200, 200, 255)


def opened(path: Path) -> Pillow.Image:
    Pillow.MAX_IMAGE_PIXELS = None
    try:
        return Pillow.open(path, formats=FORMATS)
    except UnidentifiedImageError as error:
        raise ToolError("it is a corrupt image") from error


def upright(frame: Pillow.Image) -> Pillow.Image:
    if frame.width * frame.height > MAX_PIXELS:
        raise ToolError(f"it has more than the limit of {MAX_PIXELS:,} pixels")
    picture = ImageOps.exif_transpose(frame)
    if picture.mode.startswith("I;16"):
        picture = picture.convert("I").point(lambda level: level / 257)
    return picture.convert("RGBA")


def read(source: Source) -> Document:
    file, asked = opened(source.path), source.request
    frames, frame = getattr(file, "n_frames", 1), asked.picture or 1
    if frame > frames:
        raise ToolError(f"it has only {counted(frames, 'frame')}")
    file.seek(frame - 1)
    picture = upright(file)
    turned = file.getexif().get(0x0112, 1) != 1
    dpi = float(file.info["dpi"][0]) if "dpi" in file.info else 0
    clear = picture.getchannel("A").getextrema() != (255, 255)
    if clear:
        picture = Pillow.alpha_composite(Pillow.new("RGBA", picture.size, BACKDROP), picture)
    image = for_model(picture, source.vision)
    summary = listed(
        f"{file.format} image, {picture.width}×{picture.height} pixels, mode {file.mode}",
        counted(source.path.stat().st_size, "byte"),
        f"{dpi:.0f} dpi" * bool(dpi),
        f"frame {frame} of {frames}" * (frames > 1),
        "turned as its EXIF data says" * turned,
        "transparent where shown light grey" * clear,
        f"shown at {image.width}×{image.height}" * (image.width != picture.width),
    )
    if source.compared:
        size = f"{picture.width}×{picture.height}"
        facts = {"format": str(file.format), "size": size, "mode": file.mode, "frames": str(frames)}
        return Document(summary, facts=facts | {"dpi": f"{dpi:.0f}"})
    ocr, parts = Ocr(), []
    is_photo = ExifTags.Base.ExposureTime in file.getexif().get_ifd(ExifTags.IFD.Exif)
    if asked.pattern or asked.view == "content" or (dpi > SCAN_DPI and not is_photo):
        parts.append(numbered("text", "", ocr.lines(lambda: picture)))
    unread = ["what the picture shows, but for the OCR's guess", *["other frames"] * (frames > 1)]
    return Document(summary, parts, (image,), unread=lambda: unread, doubts=ocr.doubts)


def for_model(picture: Pillow.Image, vision: Vision) -> Image:
    picture = picture.convert("RGB").resize(vision.fit(*picture.size), Pillow.Resampling.LANCZOS)
    picture.info.clear()
    picture.save(png := BytesIO(), "PNG", compress_level=3)
    if png.tell() <= MAX_PNG_BYTES:
        return Image(png.getvalue(), "image/png", *picture.size)
    picture.save(jpeg := BytesIO(), "JPEG", quality=85)
    return Image(jpeg.getvalue(), "image/jpeg", *picture.size)
