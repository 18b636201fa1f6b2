"""One action on a page: reaching a control, input events, and the wait for the page's answer."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from mycdp import input_, page

from ..desktop.activity import ACTIVITY
from ..desktop.session import desktop
from ..operations import Call, Refusal
from .browsers import outwait_new_dialogs
from .pipe import Command, Failed, Message
from .tabs import Document, Interrupted, Silent, Tab
from .windows import Window, require_tab

USABLE_S = 2.0
"""How long an action waits for its control to be enabled and uncovered."""
LOAD_S = 30.0
"""For a page that the action began to load. What a timer does later is not waited for."""
REQUEST_S = 10.0
POLL_S = 0.5
BODY_S = 0.3
OPENING_S = 1.0
RESTLESS_S = 1.0
"""What a page gets that keeps changing with no request under way."""
CTRL = 2
KEY_CODES = {"Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27, "PageUp": 33, "PageDown": 34}
KEY_CODES |= {"End": 35, "Home": 36, "ArrowUp": 38, "ArrowDown": 40}
PROBLEMS = {
    "gone": "is no longer on the page",
    "disabled": "is disabled",
    "readonly": "is read-only",
    "hidden": "cannot be brought into view",
    "covered": "is covered by {by}",
    "moving": "keeps moving",
}


def keys(*names: str) -> list[Command]:
    """Each is a key's name or a character."""
    events = []
    for name in names:
        code, number = name if name in KEY_CODES else "", KEY_CODES.get(name, 0)
        if not code and name.isascii() and (name.isalnum() or name == " "):
            code = (
                "Space" if name == " " else f"{'Digit' if name.isdigit() else 'Key'}{name.upper()}"
            )
            number = ord(name.upper())
        text = "\r" if name == "Enter" else "" if name in KEY_CODES else name
        key = partial(
            input_.dispatch_key_event, key=name, code=code, windows_virtual_key_code=number
        )
        events += [key("keyDown", text=text), key("keyUp")]
    return events


def pointer(point: list[float], *, press: bool, modifiers: int = 0) -> list[Command]:
    event = partial(input_.dispatch_mouse_event, x=point[0], y=point[1], modifiers=modifiers)
    button = partial(event, button=input_.MouseButton.LEFT, click_count=1)
    click = [button("mousePressed", buttons=1), button("mouseReleased")] if press else []
    return [event("mouseMoved"), *click]


class Hand:
    def __init__(self, call: Call, window: Window, control: str, name: str) -> None:
        self.pace, self.control, self.name = call.pace, control, name
        self.browser, self.tab = require_tab(window, call.pace)
        self.began = time.monotonic()
        self.acted = self.calm = False
        self._tabs = set(self.browser.tabs)
        waiting = self.tab.requests.copy().values()
        old = (one for one in waiting if not one.heard and self.began - one.began > POLL_S)
        self._polls = {one.place for one in old} - {""}
        """Where the page keeps a request waiting for news, and asks again once it has any."""
        self.in_front = window["active"]

    @property
    def document(self) -> Document:
        return self.tab.find(self.control)[0]

    @property
    def own(self) -> str:
        return self.control.partition(".")[2]

    def call(self, function: str, *arguments: Any) -> Any:
        return self.document.call(self.pace, function, self.own, *arguments)

    def refuse(self, problem: str, by: str = "") -> Refusal:
        why = PROBLEMS[problem].format(by=json.dumps(by, ensure_ascii=False))
        return Refusal(f"{self.name} {why}.{'' if self.acted else ' Nothing was done.'}")

    def send(self, events: list[Command], session: str = "") -> None:
        """All at once: the browser keeps their order."""
        self.acted, self.calm = True, False
        session = session or self.tab.session
        for asked in [self.tab.pipe.send(session, event) for event in events]:
            self.tab.answer(asked, self.pace)

    def reach(self, function: str, part: str = "", *more: Any) -> Message:
        """Waits until the control can be used. Its point is in the frame of `session`."""
        document, deadline = self.document, time.monotonic() + USABLE_S * self.pace.slowness
        must_scroll = left_field = fronted = False
        while True:
            found: Message = document.call(self.pace, function, self.own + part, must_scroll, *more)
            if "problem" not in found:
                if not (found["inFront"] or fronted or document.holder):
                    fronted = True  # The address bar has the keyboard.
                    document.ask(self.pace, page.bring_to_front())
                    continue
                found = {**found, **self._through_frames(document, found["point"])}
            if "problem" not in found:
                return found
            if found["problem"] == "gone" or time.monotonic() > deadline:
                raise self.refuse(found["problem"], found.get("by", ""))
            if found.get("typing") and not left_field:
                left_field = (
                    True  # A calendar or a list of hints stays open until its field is left.
                )
                self.send(keys("Tab"))
                self.acted = False
            must_scroll = bool(document.holder) and not must_scroll
            self.pace.pause(0.03)

    def _through_frames(self, document: Document, point: list[float]) -> Message:
        """A frame in another process is sent its events directly, so that none can go astray."""
        session, aimed = document.session, point
        while document.holder:
            document, frame = document.holder
            found: Message = document.call(self.pace, "through", frame, point)
            if "problem" in found:
                return found
            point = found["point"]
            aimed = point if document.session == session else aimed
        return {"point": aimed, "session": session}

    def click(self, part: str = "", modifiers: int = 0) -> None:
        acted = self.acted
        for _ in range(5):
            found, document = self.reach("aim", part, True), self.document
            if found.get("leaving") and not document.holder:
                self.send(pointer(found["leaving"], press=False))
            self.send(pointer(found["point"], press=True, modifiers=modifiers), found["session"])
            if not document.call(self.pace, "hasMissed", limit=LOAD_S):
                return
            self.acted = acted
        raise self.refuse("moving")

    def wait_for_dialog(self) -> None:
        """It is the browser's own, so it takes its keys from the desktop, once it is drawn."""
        if not self.in_front:
            raise Refusal("The browser's window is not in front. Nothing was done.")
        outwait_new_dialogs(self.pace)
        ACTIVITY.wait_for_rest(self.pace, 1)

    def settle(self) -> None:
        """Until what the action began has loaded, and the page has stopped changing."""
        restless_since = time.monotonic()
        while not self.tab.dialog and self.tab.id in self.browser.tabs:
            if self._awaited():
                self.tab.until(lambda: not self._awaited() or self.tab.dialog, self.pace, LOAD_S)
                self.calm, restless_since = False, time.monotonic()
            if self.calm or time.monotonic() - restless_since > RESTLESS_S * self.pace.slowness:
                return
            try:
                self.calm = self._watched().call(self.pace, "rest", limit=RESTLESS_S)
            except (Failed, Interrupted):
                self.pace.pause(0.005)
            except Silent:
                return
            if time.monotonic() - self.began > LOAD_S * self.pace.slowness:
                return

    def wait_for_windows(self) -> None:
        """A tab that came or went may have had a window of its own."""
        if self._tabs != set(self.browser.tabs):
            ACTIVITY.wait_for_rest(self.pace, 2)
            with desktop() as session:
                self.pace.until(lambda: any(one.active for one in session.windows.all()), 0.5)

    def _watched(self) -> Document:
        with suppress(Failed):
            return self.document
        return self.tab.top(self.pace, RESTLESS_S)

    def _awaited(self) -> bool:
        now = time.monotonic()

        def young(times: list[float], limit: float) -> bool:
            """Counted from the action, since a page that polls always has a new request."""
            in_time = now - self.began < limit * self.pace.slowness
            return in_time and any(when >= self.began for when in times)

        def busy(tab: Tab) -> bool:
            frames, quiet = dict(tab.loading), now - BODY_S * self.pace.slowness
            requests = [one for one in tab.requests.copy().values() if one.place not in self._polls]
            asked = [one.began for one in requests if (one.heard or now) > quiet]
            return not tab.dialog and (
                young([frames.pop(tab.id, 0)], LOAD_S)
                or young([*frames.values(), *asked], REQUEST_S)
                or young([tab.opening], OPENING_S)
            )

        tabs = list(self.browser.tabs.values())
        return any(busy(tab) for tab in tabs if tab is self.tab or tab.born >= self.began)


@contextmanager
def acting(call: Call, window: Window, control: str, name: str) -> Iterator[Hand]:
    """An action that opens a dialog or leaves the page ends there, and counts as done."""
    hand = Hand(call, window, control, name)
    try:
        if hand.tab.dialog and not control.startswith(hand.tab.dialog.id):
            raise Interrupted
        yield hand
    except Interrupted:
        if not hand.acted:
            raise Refusal("The page has opened a dialog. Answer that first.") from None
    except Failed:
        if not hand.acted:
            raise hand.refuse("gone") from None
    except Silent:
        if not hand.acted:
            raise
    hand.settle()
    hand.wait_for_windows()
