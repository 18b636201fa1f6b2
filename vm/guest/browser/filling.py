"""Operations that fill a field with keys and clicks.

Each gives what the field then holds, or None if it went away or a dialog opened over it.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import Any

from mycdp import dom, input_

from ..desktop import hands
from ..operations import Call, Refusal, operation
from .hand import CTRL, Hand, acting, keys
from .pipe import Command, Message
from .probing import hears_keys
from .record import RECORD
from .windows import Window

MOST_STEPS = 2000
LATE_S = 1.0


def _focus(hand: Hand) -> Message:
    field = hand.reach("focusField")
    if field.get("unfocused"):
        hand.click()
        field = hand.reach("focusField")
    if field.get("unfocused"):
        raise Refusal(f"{hand.name} does not take the keyboard. Click it and type.")
    return field


def _read_back(hand: Hand, expected: str = "", leaving: str = "") -> Message | None:
    read: Message | None = hand.call("readBack", expected, leaving)
    hand.calm = bool(read and read["calm"])
    return read


def _typed(pieces: Iterable[str]) -> list[Command]:
    events: list[Command] = []
    for piece in pieces:
        if len(piece) == 1 and piece.isprintable() and piece <= "\uffff":
            events += keys(piece)
        elif piece:
            events.append(input_.insert_text(piece))
    return events


@operation()
def text(
    call: Call, window: Window, control: str, name: str, value: str, how: dict[str, bool]
) -> Message | None:
    """All at once but for a last key, which is for pages that listen for those.

    `how` says whether it is `private`, typed all `by_keys`, whether to `leave` the field for a
    moment, and whether it is done in `passing`, on the way to another.
    """
    with acting(call, window, control, name) as hand:
        if dialog := hand.tab.dialog:
            hand.wait_for_dialog()
            hands.press(call, "ctrl+a BackSpace", 1)
            hands.type_text(call, value.replace("\n", " ").replace("\t", " "), how["private"])
            dialog.text = value
            return {"value": value}
        field = _focus(hand)
        if "\n" in value and not field["lines"]:
            raise Refusal(f"{name} takes only one line. Nothing was done.")
        if 0 <= field["most"] < len(value.encode("utf-16-le")) // 2:
            raise Refusal(f"{name} takes at most {field['most']} characters. Nothing was done.")
        if how["private"]:
            RECORD.scrubber.learn(control, "", value)
        if how["by_keys"] or len(value) < 2:
            clear = not field["empty"] and (how["by_keys"] or not value)
            hand.send(keys("Backspace") * clear + _typed(value))
        elif how.get("passing") and not hears_keys(hand.document, hand.pace):
            hand.send(_typed([value]))
        else:
            hand.send(_typed([value[:-1]]))
            hand.send(_typed([value if hand.call("focusSuccessor") else value[-1]]))
        return _read_back(hand, value, "on" if how.get("passing") else "back" * how["leave"])
    return None


@operation()
def toggle(call: Call, window: Window, control: str, name: str, wanted: str) -> Message | None:
    with acting(call, window, control, name) as hand:

        def is_set() -> bool:
            return bool(hand.call("valueNow") in (wanted, None))

        if not is_set():
            hand.click()
            hand.pace.until(is_set, LATE_S, every=0.02)  # Some wait for their server's yes.
        return _read_back(hand)
    return None


def _one_key(options: list[list[object]], now: int, wanted: int) -> str | None:
    """A key that goes straight to the entry, so that the page hears of no other on the way."""
    usable = [index for index, (_, can, _) in enumerate(options) if can]
    later, earlier = [at for at in usable if at > now], [at for at in usable if at <= now]
    initial = str(options[wanted][0])[:1].lower()
    # The search ignores accents, so an entry that begins with one may come first.
    initials = ((at, str(options[at][0])[:1].lower()) for at in later + earlier)
    alike = [at for at, first in initials if first == initial or not first.isascii()]
    ends = {"ArrowDown": later[:1], "Home": usable[:1], "End": usable[-1:]}
    ends["ArrowUp"] = [at for at in earlier if at != now][-1:]
    if initial.isascii() and initial.isalnum():
        ends[initial] = alike[:1]
    return next((key for key, end in ends.items() if end == [wanted]), None)


def _drop_down(hand: Hand, options: list[list[object]], wanted: int) -> None:
    now = next((index for index, (_, _, chosen) in enumerate(options) if chosen), -1)
    if now == wanted:
        return
    if key := _one_key(options, now, wanted):
        hand.send(keys(key))
        return
    hand.send(keys(" "))
    if not hand.pace.until(lambda: hand.call("isOpen"), 2):
        raise Refusal(f"{hand.name} does not open.")
    before = sum(1 for _, usable, _ in options[:wanted] if usable)
    after = sum(1 for _, usable, _ in options[wanted + 1 :] if usable)
    way = ["Home", *["ArrowDown"] * before] if before < after else ["End", *["ArrowUp"] * after]
    hand.send(keys(*way, "Enter"))


@operation()
def choose(
    call: Call, window: Window, control: str, name: str, labels: list[str]
) -> Message | None:
    with acting(call, window, control, name) as hand:
        field = _focus(hand)
        options = field["options"]
        wanted = [index for index, option in enumerate(options) if option[0] in labels]
        if len(wanted) != len(labels):
            raise Refusal(f"The entries of {name} have changed. Nothing was done.")
        if len(wanted) != 1 and not field["several"]:
            raise Refusal(f"{name} takes one entry. Nothing was done.")
        if not all(options[index][1] for index in wanted):
            raise Refusal(f"That entry of {name} is disabled. Nothing was done.")
        if not field["open"]:
            _drop_down(hand, options, wanted[0])
        for index, (_, usable, chosen) in enumerate(options if field["open"] else []):
            if usable and chosen != (index in wanted) and (field["several"] or not chosen):
                hand.click(f"#{index}", CTRL * field["several"])
        return _read_back(hand)
    return None


def _segments(node: Message) -> Iterator[tuple[str, int]]:
    """The parts of a date field that can be typed in, in the order that the locale has them."""
    attributes = dict(zip(*[iter(node.get("attributes", []))] * 2))
    if attributes.get("role") == "spinbutton" and "disabled" not in attributes:
        yield attributes.get("pseudo", "").split("-")[-2], node["backendNodeId"]
    for child in (*node.get("shadowRoots", []), *node.get("children", [])):
        yield from _segments(child)


@operation()
def date(
    call: Call, window: Window, control: str, name: str, parts: dict[str, int]
) -> Message | None:
    """No `parts` empty it."""
    with acting(call, window, control, name) as hand:
        field, document = _focus(hand), hand.document
        handle = document.handle(hand.pace, hand.own)
        node = document.ask(hand.pace, dom.describe_node(object_id=handle, depth=-1, pierce=True))
        segments = dict(_segments(node["node"]))
        document.release_handles()
        if "hour" in parts and "ampm" in segments:
            parts = {**parts, "hour": parts["hour"] % 12 or 12, "ampm": parts["hour"] // 12}
        if parts and (lacking := set(segments) - {*parts, "second", "millisecond"}):
            needs = " and ".join(sorted(lacking - {"ampm"}))
            raise Refusal(f"{name} also needs the {needs}. Nothing was done.")
        for index, (segment, number) in enumerate(segments.items()):
            if index or not field["empty"]:
                document.ask(hand.pace, dom.focus(backend_node_id=dom.BackendNodeId(number)))
            width = {"year": 4, "millisecond": 3}.get(segment, 2)
            typed = list(f"{parts.get(segment, 0):0{width}}")
            if segment == "ampm":  # Its letters differ by language, but not its order.
                typed = ["Backspace", "ArrowDown" if parts.get("ampm") else "ArrowUp"]
            hand.send(keys(*typed) if parts else keys("Backspace"))
        return _read_back(hand, leaving="back")
    return None


@operation()
def slide(call: Call, window: Window, control: str, name: str, value: float) -> Message | None:
    with acting(call, window, control, name) as hand:
        _focus(hand)
        now, least, most = hand.call("sliderFacts")
        if least < most and not least <= value <= most:
            raise Refusal(f"{name} goes from {least:g} to {most:g}. Nothing was done.")
        for up, down in (("PageUp", "PageDown"), ("ArrowUp", "ArrowDown")):
            if now == value or (up == "PageUp" and abs(value - now) < (most - least) / 5):
                continue
            hand.send(keys(up if value > now else down))
            before, now = now, hand.call("sliderFacts")[0]
            steps = round((value - now) / abs(now - before)) if now != before else 0
            hand.send(keys(*[up if steps > 0 else down] * min(abs(steps), MOST_STEPS)))
            now = hand.call("sliderFacts")[0]
        return _read_back(hand)
    return None


def _file(path: str) -> str:
    home = os.path.expanduser("~")
    for folder in (home, os.path.join(home, "Desktop")):
        found = os.path.abspath(os.path.join(folder, os.path.expanduser(path)))
        if os.path.isfile(found) and os.access(found, os.R_OK):
            return found
    raise Refusal(f"There is no file {path} that can be read. Nothing was done.")


@operation()
def upload(call: Call, window: Window, control: str, name: str, paths: list[str]) -> Message | None:
    """As the file chooser would hand them over, so also to a field that the page hides."""
    files = [_file(path) for path in paths]
    with acting(call, window, control, name) as hand:
        field = hand.call("uploadFacts")
        if "problem" in field:
            raise hand.refuse(field["problem"], field.get("by", ""))
        if len(files) > 1 and not field["several"]:
            raise Refusal(f"{name} takes one file. Nothing was done.")
        handle = hand.document.handle(hand.pace, hand.own)
        hand.send([dom.set_file_input_files(files, object_id=handle)], hand.document.session)
        hand.document.release_handles()
        return _read_back(hand)
    return None


@operation()
def several(call: Call, window: Window, steps: list[Message]) -> int:
    """How many of them went just as expected. The next may have been begun."""
    ways: dict[str, Any] = {"text": text, "toggle": toggle, "choose": choose, "date": date}
    for done, step in enumerate(steps):
        try:
            read = ways[step["op"]](call, window, step["control"], "", **step["arguments"])
        except Refusal:
            call.pace.check()
            return done
        if read is None or read["value"] != step["expected"]:
            return done + (read is None)
    return len(steps)
