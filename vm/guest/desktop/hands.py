"""Operations that move the pointer and press keys. Points are screenshot pixels."""

from __future__ import annotations

import math
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress

from ..browser.browsers import outwait_new_dialogs
from ..operations import Call, DisplayLost, Pace, Refusal, on_detach, operation
from . import keys
from .activity import ACTIVITY
from .portable import Manner
from .session import Session, desktop
from .settling import BLIND_QUIET_S, SETTLER

DOUBLE_CLICK_S = 0.5
DOUBLE_CLICK_PIXELS = 8
DRAG_STEPS = 20
BUTTON_KEYS = {"Return", "KP_Enter", " ", "Alt_L"}
ENDINGS = {"Return": "\n", "Tab": "\t"}
UNTYPABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")

_one_at_a_time = threading.RLock()
_last_click = (-math.inf, (0, 0))
_typed_at = -math.inf
"""When text was last typed that did not end with Tab or Enter."""


@contextmanager
def acting(call: Call, *, raw: bool = False) -> Iterator[tuple[Session, Pace]]:
    """`raw` is for single events, which a person at a live view must never see held back."""
    with _one_at_a_time, desktop() as session:
        if not raw:
            session.windows.wait_until_ready(call.pace)
        SETTLER.before_action(session.camera)
        try:
            yield session, call.pace
        finally:
            SETTLER.after_action()


@contextmanager
def _holding(session: Session, combination: str | None, pace: Pace) -> Iterator[None]:
    names = keys.chord(combination) if combination else []
    if not names:
        session.keyboard.release()
        pace.check()
        yield
        return
    with session.keyboard.ready(names, pace):
        for name in names:
            session.keyboard.key(name, down=True)
        session.keyboard.flush()
        yield
        ACTIVITY.wait_for_rest(pace)  # some apps ask for the modifiers when they get to the click
        pace.pause(BLIND_QUIET_S * ACTIVITY.blind)


@contextmanager
def _apart_from_last_click(point: tuple[int, int], pace: Pace) -> Iterator[None]:
    """Two clicks that were asked for apart must not arrive as a double click."""
    global _last_click
    when, where = _last_click
    if math.dist(point, where) <= DOUBLE_CLICK_PIXELS:
        pace.sleep(when + DOUBLE_CLICK_S - time.monotonic())
    yield
    _last_click = time.monotonic(), point


@operation(repeatable=True)
def position(call: Call) -> tuple[int, int]:
    with _one_at_a_time, desktop() as session:
        return session.pointer.position()


@operation(repeatable=True)
def move(call: Call, point: list[int]) -> None:
    with acting(call, raw=True) as (session, _):
        session.pointer.move(*point)


@operation()
def click(call: Call, point: list[int] | None, button: str, count: int, held: str | None) -> None:
    if point and held and ACTIVITY.blind:  # Wine forgets held keys when the pointer jumps.
        move(call, point)
        call.pace.pause(BLIND_QUIET_S)
    with acting(call) as (session, pace), _holding(session, held, pace):
        if point:
            session.pointer.move(*point)
        outwait_new_dialogs(pace)
        with _apart_from_last_click(session.pointer.position(), pace):
            session.pointer.click(button, count)


@operation()
def drag(call: Call, start: list[int], end: list[int], held: str | None) -> None:
    """Toolkits take an instant drag for a click, and a drop needs the target's consent."""
    with acting(call) as (session, pace), _holding(session, held, pace):
        pointer = session.pointer
        pointer.check(*end)
        pointer.move(*start)
        with _apart_from_last_click(pointer.position(), pace):
            pointer.button("left", down=True)
        try:
            pace.pause(0.15)
            for step in range(1, DRAG_STEPS + 1):
                with suppress(Refusal):  # the way may cross a gap between monitors
                    pointer.move(*(a + (b - a) * step // DRAG_STEPS for a, b in zip(start, end)))
                pace.pause(0.008)
            ACTIVITY.wait_for_rest(pace)
            pointer.move(*end)
            pace.pause(0.2)
        finally:
            pointer.button("left", down=False)


@operation()
def scroll(
    call: Call, point: list[int] | None, direction: str, notches: int, held: str | None
) -> None:
    with acting(call) as (session, pace), _holding(session, held, pace):
        if point:
            session.pointer.move(*point)
        for _ in range(notches):
            session.pointer.scroll(direction)
            pace.sleep(0.002)  # GTK drops notches that share a timestamp


@operation()
def button(call: Call, name: str, down: bool) -> None:
    with acting(call, raw=True) as (session, _):
        session.pointer.button(name, down)


@operation()
def key(call: Call, name: str, down: bool) -> None:
    with acting(call, raw=True) as (session, pace):
        session.keyboard.lone_key(keys.canonical(name), down, pace)


@operation()
def press(call: Call, combination: str, repeat: int) -> None:
    chords = keys.chords(combination)
    names = [name for chord in chords for name in chord]
    if _typed_at == SETTLER.acted_at and repeat == len(names) == 1 and names[0] in ENDINGS:
        type_text(call, ENDINGS[names[0]], private=False)  # with the same care for that text
        return
    with acting(call) as (session, pace), session.keyboard.ready(names, pace):
        for index, chord in enumerate(chords * repeat):
            if index:
                session.windows.wait_until_ready(pace)
                ACTIVITY.wait_for_rest(pace)
            with session.windows.answering(pace) if BUTTON_KEYS & {*chord} else nullcontext():
                session.keyboard.tap(*chord)
                session.keyboard.flush()


@operation()
def hold(call: Call, combination: str, seconds: float) -> None:
    with acting(call) as (session, pace), _holding(session, combination, pace):
        pace.sleep(seconds)


@operation()
def type_text(
    call: Call, text: str, private: bool, at_once: bool = False, by_hand: bool = False
) -> None:
    """`at_once` is for a field that would judge each key by itself, and so wants a paste."""
    global _typed_at
    text = re.sub("\r\n?", "\n", text)
    control = UNTYPABLE.search(text)
    if control:
        raise Refusal(f"U+{ord(control[0]):04X} is not text. Press such keys with key.")
    with acting(call) as (session, pace), session.keyboard.ready([], pace):
        ACTIVITY.wait_for_rest(pace)  # the focus may still be on its way
        if private and not by_hand:
            session.keyboard.vet_secret(text)
        manner = Manner(private, at_once, after_text=_typed_at == SETTLER.acted_at)
        session.keyboard.type(text, pace, manner)
    if not text.endswith(("\n", "\t")):
        _typed_at = SETTLER.acted_at


@operation(repeatable=True)
def release_all(call: Call) -> None:
    with suppress(Refusal, DisplayLost), _one_at_a_time, desktop() as session:
        session.pointer.release()
        session.keyboard.restore()


on_detach(lambda: release_all(Call()))
