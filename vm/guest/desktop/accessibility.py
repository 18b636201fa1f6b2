"""Reads apps' accessibility trees (AT-SPI) over D-Bus. It only ever asks; it changes nothing."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from jeepney import DBusAddress, HeaderFields, Message, MessageType, new_method_call
from jeepney.io.blocking import DBusConnection, open_dbus_connection

from ..operations import Pace, Refusal
from ..process_table import read_proc
from .activity import ACTIVITY
from .portable import Window

ATSPI = "org.a11y.atspi."
PROPERTIES = "org.freedesktop.DBus.Properties"
IN_FLIGHT = 100
"""The bus limits how many replies a connection may be waiting for."""
ANSWER_S = 3.0
JOINING_S = 2.0
SCREEN = 1 if os.environ.get("WAYLAND_DISPLAY") else 0
"""What boxes are counted from. On Wayland apps know only their own windows, which is 1."""
ALL, ANY, IN_ORDER = 1, 2, 1

PAGE_TAB_LIST, PASSWORD_TEXT, TERMINAL, POPUP, WEB_PAGE = 38, 40, 60, 69, 95  # Roles.
# Bits of an object's state.
ACTIVE, CHECKED, EDITABLE, EXPANDED, FOCUSED = 1, 4, 7, 10, 12
MULTI_LINE, PRESSED, SELECTED, SHOWING, MANAGES_DESCENDANTS = 17, 20, 23, 25, 31


Question = bytes
"""A method call as it is sent, but for its serial number."""


def _call(to: DBusAddress, method: str, signature: str | None = None, *body: Any) -> Question:
    return bytes(new_method_call(to, method, signature, body).serialise(serial=1))


@lru_cache(maxsize=8192)
def _form(
    bus: str, length: int, interface: str, method: str, signature: str | None, *body: Any
) -> list[bytes]:
    """What goes before and after an object's path. Writing each call anew doubles a reading."""
    blank = "/".ljust(length, "_")
    question = _call(DBusAddress(blank, bus, interface), method, signature, *body)
    return question.split(blank.encode() + b"\0", 1)


class Node(NamedTuple):
    bus: str
    path: str

    def ask(self, method: str, signature: str | None = None, *body: Any) -> Question:
        interface, _, name = method.rpartition(".")
        return self._fill_in(ATSPI + interface, name, signature, *body)

    def get(self, attribute: str) -> Question:
        interface, _, name = attribute.rpartition(".")
        return self._fill_in(PROPERTIES, "Get", "ss", ATSPI + interface, name)

    def text(self, end: int = -1) -> Question:
        return self.ask("Text.GetText", "ii", 0, end)

    def matches(self, *states: int, role: int | None = None) -> Question:
        """Asks for all below it that have these states and this role."""
        roles = (_bits([role]), ANY) if role else ([], ALL)  # ALL of one role matches others too.
        rule: Any = _bits(states), ALL, {}, ALL, *roles, [], ALL, False
        address = DBusAddress(self.path, self.bus, ATSPI + "Collection")
        return _call(address, "GetMatches", "(aiia{ss}iaiiasib)uib", rule, IN_ORDER, 0, True)

    def _fill_in(self, *call: Any) -> Question:
        return f"{self.path}\0".encode().join(_form(self.bus, len(self.path), *call))


REGISTRY = Node("org.a11y.atspi.Registry", "/org/a11y/atspi/accessible/root")
DAEMON = DBusAddress("/org/freedesktop/DBus", "org.freedesktop.DBus", "org.freedesktop.DBus")

_awake: set[Node] = set()
_awaited: set[int] = set()


def has(state: Sequence[int] | None, bit: int) -> bool:
    return bool(state and state[bit // 32] >> bit % 32 & 1)


def _bits(numbers: Sequence[int]) -> list[int]:
    """As signed words of 32 bits."""
    packed = sum(1 << number for number in numbers).to_bytes(16, "little")
    return [int.from_bytes(packed[at : at + 4], "little", signed=True) for at in range(0, 16, 4)]


@dataclass
class Bus:
    connection: DBusConnection
    pace: Pace
    timed_out: bool = False

    def all(self, questions: Sequence[Question]) -> list[Any]:
        """Asks many at once. One that fails or takes too long is answered with None."""
        answers: list[Any] = [None] * len(questions)
        for start in range(0, len(questions), IN_FLIGHT):
            self.pace.check()
            waiting, batch = {}, bytearray()
            for index, question in enumerate(questions[start : start + IN_FLIGHT], start):
                serial = next(self.connection.outgoing_serial)
                batch += question[:8] + serial.to_bytes(4, "little") + question[12:]
                waiting[serial] = index
            self.connection.sock.sendall(batch)
            deadline = time.monotonic() + ANSWER_S * self.pace.slowness
            while waiting:
                try:
                    reply = self.connection.receive(timeout=max(0, deadline - time.monotonic()))
                except TimeoutError:
                    self.timed_out = True
                    return answers
                index = waiting.pop(reply.header.fields.get(HeaderFields.reply_serial), -1)
                if index >= 0 and reply.header.message_type is MessageType.method_return:
                    answers[index] = _unwrapped(reply)
        return answers

    def groups(self, *groups: Sequence[Question]) -> list[list[Any]]:
        answers = iter(self.all([question for group in groups for question in group]))
        return [list(islice(answers, len(group))) for group in groups]

    def one(self, question: Question) -> Any:
        return self.all([question])[0]

    def answer(self, question: Question) -> Any:
        """Where silence must not pass for an empty window."""
        if (given := self.one(question)) is None:
            raise Refusal("The app does not answer.")
        return given

    def below(self, top: Node, *states: int, role: int | None = None) -> list[Node]:
        return [Node(*match) for match in self.answer(top.matches(*states, role=role))]

    def children(self, nodes: Sequence[Node]) -> list[list[Node]]:
        answers = self.all([node.ask("Accessible.GetChildren") for node in nodes])
        return [[Node(*child) for child in children or ()] for children in answers]

    def apps(self) -> dict[Node, int | None]:
        """Each with its pid."""
        [apps], method = self.children([REGISTRY]), "GetConnectionUnixProcessID"
        pids = self.all([_call(DAEMON, method, "s", app.bus) for app in apps])
        return dict(zip(apps, pids))

    def top_of(self, window: Window) -> Node | None:
        """The object that stands for a window: of its process, and best by title and state."""
        apps, pid = self.apps(), window.pid
        if pid and pid not in (*apps.values(), *_awaited):
            _awaited.add(pid)
            if b"/libQt" in read_proc(pid, "maps"):  # It joins once the bus has started.
                self.pace.until(lambda: pid in self.apps().values(), JOINING_S, every=0.02)
                apps = self.apps()
        own = [app for app, owner in apps.items() if owner == pid]
        tops = [top for found in self.children(own or list(apps)) for top in found]
        if any(app not in _awake for app in own):
            # A browser builds its tree only once someone asks what a screen reader would.
            _awake.update(own)
            wanted = ("Accessible.GetAttributes", "Accessible.GetRelationSet")
            self.all([node.ask(method) for node in (*own, *tops) for method in wanted])
            self.pace.pause(0.05)
            ACTIVITY.wait_for_rest(self.pace)
        facts = self.groups(
            [top.get("Accessible.Name") for top in tops],
            [top.ask("Accessible.GetRole") for top in tops],
            [top.ask("Accessible.GetState") for top in tops],
            [top.ask("Component.GetExtents", "u", SCREEN) for top in tops],
        )
        ranked = [
            (_likeness(window, name or "", role, state, box), top)
            for top, name, role, state, box in zip(tops, *facts)
            if own or (name and name == window.title)
        ]
        return max(ranked)[-1] if ranked else None


def _likeness(window: Window, name: str, role: int, state: Any, box: Any) -> tuple[bool, ...]:
    titled = name == window.title, bool(name) and name.startswith(window.title[:40])
    placed = bool(box) and all(abs(own - other) < 40 for own, other in zip(box, window.box))
    return *titled, role != POPUP, placed, has(state, ACTIVE) == window.active


def _unwrapped(reply: Message) -> Any:
    if reply.header.fields.get(HeaderFields.signature) == "v":
        return reply.body[0][1]
    return reply.body[0] if len(reply.body) == 1 else reply.body


@contextmanager
def connect(pace: Pace) -> Iterator[Bus]:
    launcher = DBusAddress("/org/a11y/bus", "org.a11y.Bus", "org.a11y.Bus")
    try:
        with open_dbus_connection("SESSION") as session:
            address = Bus(session, pace).one(_call(launcher, "GetAddress"))
        connection = open_dbus_connection(address or "", auth_timeout=ANSWER_S * pace.slowness)
    except (OSError, KeyError, ValueError, RuntimeError) as error:
        raise Refusal("This desktop has no accessibility bus. Use the screenshot.") from error
    with connection:
        yield Bus(connection, pace)
