"""What a VNC server has told of its screen, lock keys and clipboard. It is asked when needed."""

import os
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from PIL import Image

from longdesk.vm.guest.desktop.frames import Frame
from longdesk.vm.guest.operations import DisplayLost
from longdesk.vm.machines.vnc import zrle
from longdesk.vm.machines.vnc.wire import Garbled, Wire

RAW, COPY, ZRLE = 0, 1, 16
RESIZE, CURSOR, POINTER_KIND, KEY_CODES, LIGHTS = -223, -239, -257, -258, -261
CLIPBOARD = 0xC0A1E5CE - 2**32
TEXT, ABILITIES, REQUEST, NOTIFY, PROVIDE = 1, 1 << 24, 1 << 25, 1 << 27, 1 << 28
SCROLL_LOCK = 0xFF14
#: Pixels of a VNC server's screen. An 8K screen has fewer.
MOST_PIXELS = 40_000_000
MOST_CLIPBOARD = 2**24
LONGEST_UPDATE_S = 120


class Remote:
    def __init__(self, wire: Wire, size: tuple[int, int], *, compressed: bool) -> None:
        self.wire, self.lock = wire, threading.RLock()
        self.is_qemu = self.takes_key_codes = self.has_clipboard = self.relative_mouse = False
        self.lights: int | None = None
        self.far_text: bytes | bool = False
        """What its own programs have copied, or only whether they have."""
        self.offered, self.taken = b"", False
        self._inflater, self._fault = zlib.decompressobj(), ""
        self.size, self._whole, self._painted = size, False, False
        self._picture = Image.new("RGB", (0, 0))
        self._frame: Frame | None = None
        wire.put("B3xBB??3H3B3x", 0, 32, 24, False, True, 255, 255, 255, 16, 8, 0)
        # Asking for the cursor's shape keeps it out of the picture.
        wanted = [COPY, *[ZRLE] * compressed, RAW, RESIZE, CURSOR]
        wanted += [POINTER_KIND, KEY_CODES, LIGHTS, CLIPBOARD]
        wire.put(f"BxH{len(wanted)}i", 2, len(wanted), *wanted)

    def send(self, layout: str, *values: object) -> None:
        with self._talking():
            self.wire.put(layout, *values)

    def frame(self) -> Frame:
        with self.lock:
            self.catch_up()
            self._frame = self._frame or Frame(*self.size, self._picture.tobytes("raw", "BGRX"))
            return self._frame

    def catch_up(self) -> None:
        """One round trip, after which the server has had all input and we have all changes."""
        with self._talking():
            self._round_trip(time.monotonic() + LONGEST_UPDATE_S)

    @contextmanager
    def _talking(self) -> Iterator[None]:
        with self.lock:
            try:
                if not self._fault:
                    yield
                    return
            except (Garbled, zlib.error) as error:
                self._fault = f"The VNC server sent {error}."
            except TimeoutError:
                self._fault = "The VNC server stopped answering."
            except (OSError, EOFError):
                os._exit(1)  # With no reply, the link connects again and asks a new program.
            raise DisplayLost(self._fault)

    def tell_clipboard(self, flags: int, data: bytes = b"") -> None:
        self.send(f"B3xiI{len(data)}s", 6, -4 - len(data), flags, data)

    def offer(self, text: bytes) -> None:
        """The server asks for the text once a program pastes."""
        with self.lock:
            self.offered, self.taken, self.far_text = text, False, False
            self.tell_clipboard(NOTIFY | TEXT * bool(text))

    def _round_trip(self, deadline: float) -> None:
        while self.wire.has_news():
            self._hear(deadline)
        self._painted, ask = False, True
        while not self._painted:
            if ask and self.is_qemu:  # When idle it looks only every 3 s. Any key wakes it.
                self.send("B?2xI", 4, False, SCROLL_LOCK)
            if ask:  # All changes, and one pixel anyway, so that there is always an answer.
                self.send("B?4xHH" * 2, 3, self._whole, *self.size, 3, False, 1, 1)
            ask = self._hear(deadline) == 0
        self._whole = True

    def _hear(self, deadline: float) -> int:
        (kind,) = self.wire.take("B")
        if kind == 3:
            self._hear_clipboard(*self.wire.take("3xi"))
        elif kind not in (0, 2):
            raise Garbled(f"a message of the unknown type {kind}")
        for _ in range(self.wire.take("xH")[0] if kind == 0 else 0):
            self._rectangle(*self.wire.take("HHHHi"))
            if time.monotonic() > deadline:
                break
        if time.monotonic() > deadline:
            raise Garbled("no end of messages")
        return int(kind)

    def _rectangle(self, left: int, top: int, width: int, height: int, encoding: int) -> None:
        if encoding == RESIZE:
            self.size, self._whole, self._painted = (width, height), False, False
        elif encoding == CURSOR:
            self.wire.read((4 * width + (width + 7) // 8) * height, 2**23)
        elif encoding == POINTER_KIND:
            self.is_qemu, self.relative_mouse = True, not left
        elif encoding == KEY_CODES:
            self.takes_key_codes = True
        elif encoding == LIGHTS:
            (self.lights,) = self.wire.take("B")
        else:
            self._paint((left, top, left + width, top + height), encoding)

    def _paint(self, box: tuple[int, int, int, int], encoding: int) -> None:
        wire, (width, height) = self.wire, self.size
        if not 0 < width * height <= MOST_PIXELS or box[2] > width or box[3] > height:
            raise Garbled(f"a picture at {box} of a screen of {width}x{height}, out of bounds")
        if self._picture.size != self.size:
            self._picture, self._frame = Image.new("RGB", self.size), None
        size = width, height = box[2] - box[0], box[3] - box[1]
        most = zrle.most_bytes(*size)
        if encoding == RAW:
            part = Image.frombytes("RGB", size, wire.read(4 * width * height, most), "raw", "BGRX")
        elif encoding == COPY:
            x, y = wire.take("HH")
            part = self._picture.crop((x, y, x + width, y + height))
        elif encoding == ZRLE:
            data = self._inflater.decompress(wire.read(wire.take("I")[0], 2 * most), most)
            part = zrle.decode(data, *size)
        else:
            raise Garbled(f"a picture in the encoding {encoding}, which was not asked for")
        self._painted |= box[:2] == (0, 0)
        if height > 1 or part.tobytes() != self._picture.crop(box).tobytes():
            self._picture.paste(part, box)
            self._frame = None

    def _hear_clipboard(self, length: int) -> None:
        data = self.wire.read(abs(length), MOST_CLIPBOARD)
        flags = int.from_bytes(data[:4]) if length < 0 else 0
        if flags & ABILITIES:
            self.has_clipboard = True
            self.tell_clipboard(ABILITIES | REQUEST | NOTIFY | PROVIDE | TEXT, bytes(4))
        elif flags & NOTIFY:
            self.far_text = bool(flags & TEXT)
        elif flags & PROVIDE:
            self.far_text = zlib.decompressobj().decompress(data[4:], MOST_CLIPBOARD)[4:-1]
        elif flags & REQUEST:
            text, self.taken = self.offered + b"\0", True
            self.tell_clipboard(PROVIDE | TEXT, zlib.compress(len(text).to_bytes(4) + text))
