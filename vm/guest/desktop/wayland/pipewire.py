"""The monitors that the portal shares, each of which is a stream of PipeWire's."""

from __future__ import annotations

import ctypes
import struct
from ctypes import CFUNCTYPE, POINTER, Structure, c_int32, c_uint32, c_void_p
from typing import Any, Callable

from ...operations import Refusal
from .libraries import library
from .monitors import XBGR, XRGB, Picture

PIPEWIRE = """pw_init:vpp pw_thread_loop_new:ppp pw_thread_loop_get_loop:pp pw_thread_loop_start:ip
pw_context_new:pppp pw_context_connect_fd:ppipp pw_properties_new_string:pp pw_stream_new:pppp
pw_stream_add_listener:vpppp pw_stream_connect:ipiuipu pw_stream_update_params:ippu
pw_stream_dequeue_buffer:pp pw_stream_queue_buffer:ipp"""
PROPERTIES = b"media.type=Video media.category=Capture media.role=Screen node.dont-reconnect=true"
INPUT, AUTOCONNECT_AND_MAP, CORRUPTED = 0, 1 | 4, 1

# The numbers of spa/utils/type.h and spa/param/.
ID, INT, OBJECT, CHOICE, ONE_OF = 3, 4, 15, 19, 3
FORMAT_OBJECT, BUFFERS_OBJECT = 0x40003, 0x40004
OFFERED_FORMATS, FORMAT, BUFFERS = 3, 4, 5
MEDIA_TYPE, MEDIA_SUBTYPE, VIDEO_FORMAT, VIDEO_SIZE, DATA_TYPE = 1, 2, 0x20001, 0x20003, 6
VIDEO, RAW, IN_MEMORY = 2, 1, 1 << 1 | 1 << 2
FORMATS = {8: XRGB, 12: XRGB, 7: XBGR, 11: XBGR}


class Chunk(Structure):
    _fields_ = (("offset", c_uint32), ("size", c_uint32), ("stride", c_int32), ("flags", c_int32))


class Data(Structure):
    _fields_ = (
        ("source", c_uint32 * 5),
        ("room", c_uint32),
        ("start", c_void_p),
        ("chunk", POINTER(Chunk)),
    )


class Buffer(Structure):
    _fields_ = (("counts", c_uint32 * 2), ("metas", c_void_p), ("datas", POINTER(Data)))


ParamChanged, Process = CFUNCTYPE(None, c_void_p, c_uint32, c_void_p), CFUNCTYPE(None, c_void_p)


class Events(Structure):
    _fields_ = (
        ("version", c_uint32),
        ("before", c_void_p * 4),
        ("param_changed", ParamChanged),
        ("between", c_void_p * 2),
        ("process", Process),
        ("after", c_void_p * 3),
    )


def _pod(kind: int, *words: int, rest: bytes = b"") -> bytes:
    body = struct.pack(f"{len(words)}I", *words) + rest
    return struct.pack("II", len(body), kind) + body + bytes(-len(body) % 8)


def _parameter(kind: int, name: int, properties: dict[int, bytes]) -> Any:
    """As a list of one."""
    listed = b"".join(struct.pack("II", key, 0) + value for key, value in properties.items())
    return ctypes.byref(ctypes.c_char_p(_pod(OBJECT, kind, name, rest=listed)))


def _properties(address: int) -> dict[int, tuple[int, ...]]:
    """The words of each, or of its choices, of which the first is the one made."""
    body = ctypes.string_at(address + 8, c_uint32.from_address(address).value)[8:]
    found = {}
    while body:
        key, _, size, kind = struct.unpack_from("4I", body)
        found[key] = struct.unpack_from(f"{size // 4}I", body, 16)[4 * (kind == CHOICE) :]
        body = body[16 + size + -size % 8 :]
    return found


class Stream:
    def __init__(self, pipewire: Any, core: int, node: int, on_picture: Callable[[], None]) -> None:
        self.picture: Picture | None = None
        self._pipewire, self._on_picture, self._shape = pipewire, on_picture, (0, 0, XRGB)
        properties = pipewire.pw_properties_new_string(PROPERTIES)
        self._stream = pipewire.pw_stream_new(core, b"longdesk", properties)
        self._hook = (c_void_p * 16)()
        self._events = Events(param_changed=ParamChanged(self._agree), process=Process(self._take))
        pipewire.pw_stream_add_listener(self._stream, self._hook, ctypes.byref(self._events), None)
        formats = _pod(CHOICE, ONE_OF, 0, 4, ID, next(iter(FORMATS)), *FORMATS)
        wanted = {MEDIA_TYPE: _pod(ID, VIDEO), MEDIA_SUBTYPE: _pod(ID, RAW), VIDEO_FORMAT: formats}
        offer = _parameter(FORMAT_OBJECT, OFFERED_FORMATS, wanted)
        pipewire.pw_stream_connect(self._stream, INPUT, node, AUTOCONNECT_AND_MAP, offer, 1)

    def _agree(self, _: int, name: int, parameter: int | None) -> None:
        if name == FORMAT and parameter:
            agreed = _properties(parameter)
            width, height, *_choices = agreed[VIDEO_SIZE]
            self._shape = width, height, FORMATS[agreed[VIDEO_FORMAT][0]]
            buffers = _parameter(BUFFERS_OBJECT, BUFFERS, {DATA_TYPE: _pod(INT, IN_MEMORY)})
            self._pipewire.pw_stream_update_params(self._stream, buffers, 1)

    def _take(self, _: int) -> None:
        width, height, form = self._shape
        while buffer := self._pipewire.pw_stream_dequeue_buffer(self._stream):
            data = POINTER(Buffer).from_address(buffer).contents.datas.contents
            chunk = data.chunk.contents
            size = chunk.stride * height
            whole = chunk.stride >= width * 4 and chunk.offset + size <= data.room
            # One that is empty only tells that the pointer has moved.
            if data.start and chunk.size and whole and not chunk.flags & CORRUPTED:
                pixels = ctypes.string_at(data.start + chunk.offset, size)
                self.picture = Picture(width, height, chunk.stride, form, pixels)
                self._on_picture()
            self._pipewire.pw_stream_queue_buffer(self._stream, buffer)


_connected: list[Stream] = []
"""The library calls each for as long as the program runs."""


def load() -> Any:
    return library("libpipewire-0.3.so.0", "pipewire", PIPEWIRE)


def connect(descriptor: int, nodes: list[int], on_picture: Callable[[], None]) -> dict[int, Stream]:
    pipewire = load()
    pipewire.pw_init(None, None)
    thread = pipewire.pw_thread_loop_new(b"longdesk", None)
    context = pipewire.pw_context_new(pipewire.pw_thread_loop_get_loop(thread), None, 0)
    if not (core := context and pipewire.pw_context_connect_fd(context, descriptor, None, 0)):
        raise Refusal("PipeWire, which carries the screen's picture, cannot be reached.")
    streams = {node: Stream(pipewire, core, node, on_picture) for node in nodes}
    _connected.extend(streams.values())
    pipewire.pw_thread_loop_start(thread)
    return streams
