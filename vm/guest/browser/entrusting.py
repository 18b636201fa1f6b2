"""Operations for a site's own secrets. The host judges a field before it sends one."""

from __future__ import annotations

import html
import os
import re
from contextlib import suppress

from ..desktop.session import desktop
from ..operations import Call, Refusal, operation
from ..process_table import descendants, ids_in, open_files, read_proc, table
from .browsers import Browser, find_all
from .hand import Hand, acting, keys
from .pipe import Failed, Message
from .record import RECORD
from .tabs import Interrupted, Silent
from .windows import Window, browser_of, front_tab

FOCUS_S = 1.0
NO_FIELD = "This secret goes only into a one-line field of a page in Chromium. Nothing was done."
TELLTALE = re.compile(
    rb"[\0 ](--?(remote-debugging-port|host-(resolver-)?rules|proxy-(server|pac-url)|log-net-log"
    rb"|ignore-certificate-errors|disable-web-security|ssl-key-log-file|load-extension(?==[^\0 ])))"
)
_passwords: set[str] = set()


def _listener(browser: Browser, pid: int) -> str:
    """A sign that something else could read the browser's pages or its traffic."""
    if browser.meddled or browser.pipe.shared:
        return browser.meddled or "another program has used its debugging pipe"
    if flag := TELLTALE.search(read_proc(pid, "cmdline")):
        return f"it was started with {flag[1].decode()}"
    if b"\nTracerPid:\t0\n" not in read_proc(pid, "status"):
        return "a debugger is attached to it"
    own = {os.getpid(), pid, *(child.pid for child in descendants(table(), [pid]))}
    for other in {*ids_in("/proc")} - own:
        if any(os.path.dirname(path) == browser.folder for _, path, _ in open_files(other)):
            return "another program holds its debugging pipe"
    return ""


def _require_privacy(call: Call, window: Window) -> None:
    browser = browser_of(window, call.pace)
    if not (browser and front_tab(browser, window, call.pace)):
        raise Refusal(NO_FIELD)
    if why := _listener(browser, window["pid"]):
        raise Refusal(f"This browser gets no secret, since {why}. Close it, and `open` the page.")


def _focused(hand: Hand) -> Message | None:
    for document in list(hand.tab.documents.values()):
        with suppress(Failed, Silent):
            if facts := document.call(hand.pace, "chooseForSecret", "", limit=2):
                return {**facts, "document": document.id}
    return None


@operation()
def choose(call: Call, window: Window, control: str, name: str) -> Message:
    """Facts about a field, or with no `control` about the one that has the keyboard."""
    _require_privacy(call, window)
    hand, found = Hand(call, window, control, name), None
    with suppress(Failed, Interrupted):
        if hand.tab.dialog:
            raise Interrupted
        if control:
            hand.reach("aim", "", False)
            facts = hand.call("chooseForSecret")
            found = facts and {**facts, "document": hand.document.id}
        elif call.pace.until(lambda: _focused(hand), FOCUS_S, every=0.05):
            found = _focused(hand)
    if not found:
        raise Refusal(NO_FIELD)
    return found


@operation()
def put(call: Call, window: Window, field: Message, name: str, value: str, replace: bool) -> None:
    """A document keeps its origin for life, and no other document can be reached by its id."""
    _require_privacy(call, window)
    RECORD.scrubber.learn(value, "", value)
    if field["password"] and len(value) > 3:
        _passwords.add(value)
    with acting(call, window, f"{field['document']}.", name) as hand:
        document = hand.document
        hand.acted = True
        hand.browser.entrusted.add(field["origin"])
        taken = document.call(hand.pace, "putSecret", value, field, replace)
        if taken == "moved":
            raise Refusal(f"{name} changed or lost the keyboard. Nothing was done.")
        if not taken:
            raise Refusal(f"{name} did not take the value.")
        if replace:
            hand.send(keys("End"))  # For pages that look at a field only after a key.


def _gives_away(data: object) -> bool:
    text = html.unescape(data.decode(errors="replace")) if isinstance(data, bytes) else ""
    return any(one in text or (len(text) > 3 and text in one) for one in _passwords.copy())


@operation(repeatable=True)
def drop_selection(call: Call) -> None:
    """Chromium offers all that is selected for the middle button to paste, even a password.

    And a site may send a password back, in a page from which it can be copied.
    """
    if not (browsers := find_all()):
        return
    with desktop() as session:
        windows = [one.id for one in session.windows.all() if str(one.pid) in browsers]
        if not (held := session.selections):
            return
        for name in "PRIMARY", "CLIPBOARD":
            owned = {held.owned_by(name, window) for window in windows} - {False}
            if name == "PRIMARY" and True in owned:
                held.hold(name, {}, call.pace)
            elif _passwords and owned:  # Wayland does not say whose it is
                forms = held.save(name, call.pace).values()
                if any(_gives_away(form.data) for form in forms):
                    held.hold(name, {}, call.pace)


@operation(repeatable=True)
def take_back(call: Call) -> None:
    for browser in find_all().values():
        for tab, asked in browser.take_secrets_back():
            tab.until(asked.done, call.pace, 0 if tab.dialog else 1)
    drop_selection(call)
