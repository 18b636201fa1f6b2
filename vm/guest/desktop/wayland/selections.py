"""The clipboard and the primary selection, for a program that has no window."""

from __future__ import annotations

import os
import select
import threading
import time
from contextlib import suppress
from types import SimpleNamespace
from typing import NamedTuple

from ...operations import Pace
from ..activity import ACTIVITY
from ..typists_tools import NOT_FOR_HISTORY, SAVING_S, TEXT_TARGETS, Content, saving_order
from ..x11.selections import Selections
from .wire import Proxy, Wire


class Form(NamedTuple):
    data: bytes


def _let_all_hear(selections: DataControl | Bridged, pace: Pace) -> None:
    """Apps and clipboard managers learn of a new selection by another way than of our keys."""
    for _ in range(10):
        reads = selections.reads
        ACTIVITY.wait_for_rest(pace, 1)
        selections.serve()
        if selections.reads == reads:
            return


class DataControl:
    """By the protocol that wlroots and KWin have for clipboard managers."""

    def __init__(self, wire: Wire, protocol: str, seat: Proxy) -> None:
        self._wire, self._manager, self.reads = wire, wire.bind(protocol), 0
        self._offers: dict[str, Proxy | None] = {}
        self._kinds: dict[Proxy, list[str]] = {}
        self._device = self._manager.send("get_data_device", seat, listener=self)

    def owned_by(self, name: str, window: int) -> None:
        return None

    def text(self, text: str) -> Content:
        return {
            **dict.fromkeys(TEXT_TARGETS, Form(text.encode())),
            NOT_FOR_HISTORY: Form(b"secret"),
        }

    def save(self, name: str, pace: Pace) -> Content:
        self.serve()
        offer, content = self._offers.get(name), {}
        deadline = time.monotonic() + SAVING_S * pace.slowness
        for kind in sorted(self._kinds.get(offer, []) if offer else [], key=saving_order):
            source, sink = os.pipe()
            with open(source, "rb", buffering=0) as pipe, open(sink, "wb") as far_end:
                with self._wire.changed:
                    if not offer or offer not in self._kinds or time.monotonic() > deadline:
                        break
                    offer.send("receive", kind, sink)
                far_end.close()
                data = bytearray()
                while select.select([pipe], [], [], max(0, deadline - time.monotonic()))[0]:
                    if not (piece := pipe.read(2**20)):
                        content[kind] = Form(bytes(data))
                        break
                    data += piece
        return content

    def hold(self, name: str, content: Content, pace: Pace) -> None:
        def write(kind: str, descriptor: int) -> None:
            with suppress(OSError, KeyError), open(descriptor, "wb") as pipe:
                self.reads += 1
                os.set_blocking(descriptor, True)
                pipe.write(content[kind].data)

        source = None
        if content:
            source = made = self._manager.send("create_data_source")
            made.listener = SimpleNamespace(
                on_send=lambda *both: threading.Thread(
                    target=write, args=both, daemon=True
                ).start(),
                on_cancelled=lambda: made.send("destroy"),
            )
            for kind in content:
                made.send("offer", kind)
        self._device.send("set_primary_selection" if name == "PRIMARY" else "set_selection", source)
        self.serve()
        _let_all_hear(self, pace)

    def serve(self) -> None:
        self._wire.sync()

    def on_data_offer(self, offer: Proxy) -> None:
        offer.listener = SimpleNamespace(on_offer=self._kinds.setdefault(offer, []).append)

    def on_selection(self, offer: Proxy | None, name: str = "CLIPBOARD") -> None:
        if old := self._offers.get(name):
            del self._kinds[old.send("destroy")]
        self._offers[name] = offer

    def on_primary_selection(self, offer: Proxy | None) -> None:
        self.on_selection(offer, "PRIMARY")


class Bridged(Selections):
    """GNOME has no such protocol, but keeps Xwayland's selections in step with its own."""

    def owned_by(self, name: str, window: int) -> None:
        return None

    def hold(self, name: str, content: Content, pace: Pace) -> None:
        super().hold(name, content, pace)
        _let_all_hear(self, pace)
