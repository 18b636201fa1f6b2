"""ZRLE, the compressed encoding that every VNC server has: tiles of palettes and runs."""

from io import BytesIO

from PIL import Image

from longdesk.vm.machines.vnc.wire import Garbled

TILE = 64
RUNS = 128


def most_bytes(width: int, height: int) -> int:
    return 4 * width * height + 400 * (width // TILE + 1) * (height // TILE + 1)


def decode(data: bytes, width: int, height: int) -> Image.Image:
    picture, source = Image.new("RGB", (width, height)), BytesIO(data)
    try:
        for top in range(0, height, TILE):
            for left in range(0, width, TILE):
                size = min(TILE, width - left), min(TILE, height - top)
                picture.paste(_tile(source, size), (left, top))
    except (IndexError, ValueError) as error:
        raise Garbled("a damaged picture") from error
    return picture


def _tile(source: BytesIO, size: tuple[int, int]) -> Image.Image:
    read, (width, height) = source.read, size
    kind, whole = read(1)[0], 3 * width * height
    palette = [read(3) for _ in range(kind % RUNS)]
    if 1 < kind < RUNS:
        bits = 1 if kind == 2 else 2 if kind <= 4 else 4
        tile = Image.frombytes(
            "P", size, read((width * bits + 7) // 8 * height), "raw", f"P;{bits}"
        )
        tile.putpalette(b"".join(palette), "BGR")
        return tile
    pixels = bytearray(
        read(whole) if kind == 0 else palette[0] * (whole // 3) if kind == 1 else b""
    )
    while kind >= RUNS and len(pixels) < whole:
        index = read(1)[0] if palette else RUNS
        colour, length = palette[index % RUNS] if palette else read(3), 1
        while index >= RUNS and length <= whole:
            length += (more := read(1)[0])
            if more < 255:
                break
        pixels += colour * length
    return Image.frombytes("RGB", size, pixels, "raw", "BGR")
