"""Gives a control a value as a person would, and reads it back."""

from collections.abc import Callable, Sequence
from datetime import date
from typing import TypeVar

from longdesk.core.errors import ToolError
from longdesk.core.text import in_quotes
from longdesk.vm.computer.controls.names import named, plain
from longdesk.vm.computer.controls.native import lists, values
from longdesk.vm.computer.controls.native.describing import NAME_BOX, PATH
from longdesk.vm.computer.controls.native.lists import Row
from longdesk.vm.computer.controls.native.pointing import Pointing
from longdesk.vm.computer.controls.native.tree import Part, Tree
from longdesk.vm.guest.desktop.elements.kinds import State

T = TypeVar("T")
LINE = "End shift+Home"
READ_BACK_S = 0.6
MOST_LISTED = 40
LONGEST = 200
"""Longer text is left out of messages, since a secret that was cut short would not be hidden."""
TELLING_DAY = date(2045, 11, 28)
"""Each of its numbers fits only its own place."""


class Filling:
    def __init__(self, hand: Pointing, key: str, value: str, private: bool) -> None:
        self._hand, self._key, self._value, self._private = hand, key, value, private
        self._found = hand.usable(key)
        self._tree, self._before = hand.eyes.look().tree, self._found.control.value

    def do(self) -> str:
        control = self._found.control
        if "readonly" in control.states:
            raise ToolError("It is read-only.")
        if control.name == PATH and self._found.part is self._tree.top:
            return self._path()
        ways = {
            "field": self._text,
            "password": self._text,
            "spinner": self._amount,
            "combo": self._combo,
            "date": self._date,
            "list": self._choose,
            "checkbox": self._tick,
            "radio": self._tick,
            "switch": self._tick,
            "button": self._tick,
            "slider": self._slide,
            "cell": self._cell,
        }
        if control.role not in ways or self._found.part.role == "push button":
            raise ToolError("It takes no value. Click it.")
        return ways[control.role]()

    def _held(self) -> str:
        self._hand.rest()
        return self._hand.current(self._key).control.value

    def _expect(self, is_right: Callable[[str], bool]) -> str:
        held = [""]

        def probe() -> bool:
            held[0] = self._held()
            return is_right(held[0])

        if self._hand.until(probe, READ_BACK_S):
            return held[0]
        hidden = self._private or self._found.control.role == "password" or len(held[0]) > LONGEST
        raise ToolError(f"It now holds {'something else' if hidden else in_quotes(held[0])}.")

    def _focus(self, part: Part) -> None:
        """Keys go wherever the focus is, so it must be seen to have arrived."""

        def arrived() -> bool:
            self._hand.rest()
            now = self._hand.eyes.look(afresh=True).tree.by_id.get(part.id)
            around = [now, *now.below(), now.inside("combo box")] if now else []
            return any(one and one.has(State.FOCUSED) for one in around)

        if part.has(State.FOCUSED) and self._tree.window.active and self._tree.exposed(part):
            return
        self._hand.click(part)
        if not self._hand.until(arrived, 1.0):
            raise ToolError("It did not take the focus when clicked, so nothing was typed.")

    def _replace(self, text: str) -> None:
        part = self._found.part
        if not part.has(State.MULTI_LINE) and {"\n", "\t", "\r"} & set(text):
            raise ToolError("It takes one line, with no tabs.")
        self._focus(part)
        # An app may keep Ctrl+A for its document, even in a dialog.
        select = "ctrl+a" if part.has(State.MULTI_LINE) or part.role == "spin button" else LINE
        self._hand.press(select if text else f"{select} BackSpace")
        if text:
            # Qt's spin fields drop each key that does not fit, and would take 120 for 1200.
            at_once = part.role == "spin button" and not part.has(State.EDITABLE)
            self._hand.type(text, self._private, at_once=at_once)

    def _text(self) -> str:
        value = self._value.replace("\r\n", "\n")
        self._replace(value)
        if self._found.control.role == "password":
            return self._expect(lambda held: bool(held) == bool(value))
        if self._found.part.has(State.MULTI_LINE):
            return self._expect(lambda held: held == value or self._is_start(held, value))
        self._close_suggestions()
        return self._expect(lambda held: held == value or _masked(value, held))

    def _is_start(self, held: str, value: str) -> bool:
        """Only the start of a very long text is read."""
        return self._hand.current(self._key, afresh=False).part.partial and value.startswith(held)

    def _close_suggestions(self) -> None:
        """They would cover the next control, and take the next key."""
        self._hand.rest()
        # GTK's go with an arrow key, and would pass Escape on to their dialog.
        for key in "Right", "Escape":
            if len(self._hand.eyes.look().tree.popups) > len(self._tree.popups):
                self._hand.press(key)
                self._hand.settle()

    def _commit(self) -> None:
        """Enter would close a dialog, and Tab does not apply what is in a toolbar."""
        in_bar = "dialog" not in self._tree.traits and self._tree.is_office
        self._hand.press("Return" if in_bar else "Tab")
        if in_bar:
            self._hand.settle()

    def _amount(self) -> str:
        self._replace(values.without_unit(self._value, self._before))
        self._commit()
        try:
            return self._expect(lambda held: values.same_amount(self._value, held))
        except ToolError as error:
            became = "" if self._private else f", which became {in_quotes(self._held())}"
            raise ToolError(f"It does not take that{became}. {self._put_back()}") from error

    def _put_back(self) -> str:
        if self._held() != self._before:
            self._found = self._hand.current(self._key, afresh=False)
            self._replace(self._before)
            self._commit()
        return f"It holds {in_quotes(self._held())}."

    def _combo(self) -> str:
        value = self._value
        self._replace(value)
        self._close_suggestions()
        if self._tree.is_office and self._held() != value:
            self._hand.press("Delete")  # its completion, which typing cannot see beside a sheet
        self._commit()
        if self._found.control.name == NAME_BOX:  # it names the place in its own way
            return self._held()
        return self._expect(lambda held: values.same_amount(value, held))

    def _date(self) -> str:
        if not (day := values.day(self._value)):
            raise ToolError("Give the date as 2027-03-04.")
        if parts := lists.date_parts(self._found.part):
            self._focus(next(iter(parts.values())))
            numbers = {"y": f"{day.year:04}", "m": f"{day.month:02}", "d": f"{day.day:02}"}
            self._hand.type("".join(numbers[letter] for letter in parts), self._private)
            return self._expect(lambda held: held == self._value)
        shown = self._found.control.value
        orders = values.possible_orders(shown)

        def enter(when: date, order: str) -> bool:
            text = values.written(when, order, shown)
            self._replace(text)
            self._commit()
            held = self._held()
            self._found = self._hand.current(self._key, afresh=False)
            return values.pieces(held) == values.pieces(text)

        # 03/04/27 could mean three days, so a date that can mean only one is tried first.
        order = (
            orders[0]
            if len(orders) == 1
            else next((o for o in orders if enter(TELLING_DAY, o)), "")
        )
        if order and enter(day, order):
            return self._value
        raise ToolError(f"It does not take that date. {self._put_back()}")

    def _tick(self) -> str:
        wanted, role = values.truth(self._value), self._found.control.role

        def state() -> str:
            self._hand.rest()
            seen = self._hand.eyes.look(afresh=True)
            if (
                self._key not in seen.found
                and self._found.part.id.removesuffix("/box") in seen.tree.by_id
            ):
                return "false"  # it was the last tick in one of Qt's lists
            now = self._hand.current(self._key, afresh=False).control
            return str("pressed" in now.states).lower() if role == "button" else now.value

        control, word = self._found.control, str(wanted).lower()
        held = str("pressed" in control.states).lower() if role == "button" else control.value
        if role == "radio" and held == "true" and not wanted:
            raise ToolError("A radio button is turned off by choosing another.")
        for _ in range(2 if held == "mixed" else 1):
            if held != word:
                self._hand.click(self._found.part)
                self._hand.until(lambda before=held: state() != before, READ_BACK_S)  # type: ignore[misc]
                held = state()
        if held != word:
            raise ToolError(f"It was clicked, and is still {held}.")
        return held

    def _choose(self) -> str:
        found, hand = self._found, self._hand
        if found.part.role in ("table", "list"):
            return self._choose_row()
        if self._value and named(self._value, [found.control.value]):
            return found.control.value
        hand.click(found.part)
        hand.rest()
        try:
            if not hand.until(lambda: self._dropped(hand.eyes.look(afresh=True).tree)):
                raise ToolError("It did not open a list.")
            row = self._pick(self._dropped)
        except ToolError:
            if len(hand.eyes.look().tree.popups) > len(self._tree.popups):
                hand.press("Escape")
                hand.settle()
            raise
        hand.settle()
        if self._key not in hand.eyes.look().found:  # the choice has changed the dialog
            return row.label
        return self._expect(lambda held: plain(held) == plain(row.label))

    def _dropped(self, tree: Tree) -> Part | None:
        """The open list: within its combo box, or else a window of its own."""
        own = tree.by_id.get(self._key)
        for holder in (*([own] if own else []), *tree.roots[1:]):
            for held in holder.below("menu", "list", "table"):
                if any(p.has(State.SHOWING) and tree.popup_of(p) for p in held.children):
                    return held
        return None

    def _choose_row(self) -> str:
        own = lists.rows(self._found.part)
        sources = [table for table in self._tree.top.below("table") if table.id != self._key]
        drags = any("drag" in label.words.casefold() for label in self._tree.top.below("label"))
        if drags and sources and not named(self._value, own, lambda row: row.label):
            return self._drag_in(max(sources, key=lambda table: table.box or (0,)), len(own))
        row = self._pick(lambda tree: tree.by_id.get(self._key))
        self._expect(lambda held: row.label in held)
        return row.label

    def _drag_in(self, source: Part, held: int) -> str:
        """A pivot table's fields are dragged from the list on the right."""
        rows = lists.rows(source)
        if len(matches := named(self._value, rows, lambda row: row.label)) != 1:
            raise ToolError(self._no_entry([row.label for row in rows], bool(matches)))
        left, top, width, height = self._hand.reach(matches[0].main.id)
        x, y, across, down = self._hand.reach(self._key)
        self._hand.drag((left + width // 2, top + height // 2), (x + across // 2, y + down - 8))
        self._hand.settle()
        now = [row.label for row in lists.rows(self._hand.current(self._key).part)]
        if len(now) <= held:
            raise ToolError("It was dragged there, and the list did not take it.")
        return ", ".join(now)

    def _pick(self, list_in: Callable[[Tree], Part | None]) -> Row:
        eyes, drops = self._hand.eyes, self._found.part.role not in ("table", "list")
        held = list_in(eyes.look().tree)
        rows = [row for row in lists.rows(held) if row.label] if held else []
        if held and held.partial and rows and not self._meant(rows, lambda row: row.label):
            labels = eyes.column(held, rows[0].cells.index(rows[0].main))
            places = self._meant(range(len(labels)), labels.__getitem__)
            if not places or (len(places) > 1 and not drops):
                raise ToolError(self._no_entry(labels, bool(places)))
            self._hand.wind_to(held.id, places[0])
            held = list_in(eyes.look().tree)
            rows = lists.rows(held) if held else []
        matches = self._meant(rows, lambda row: row.label)
        # One that drops down may repeat its recent entries at the top.
        if len({tuple(row.texts) for row in matches} if drops else matches) != 1:
            raise ToolError(self._no_entry([row.label for row in rows], bool(matches)))
        row = matches[0]
        if not row.main.has(State.USABLE):
            raise ToolError("That entry is disabled.")
        if drops or not row.selected:
            self._hand.choose(row.main)
        return row

    def _meant(self, among: Sequence[T], label: Callable[[T], str]) -> list[T]:
        """By its label, else as an amount: "12" for "12 pt"."""
        alike = (one for one in among if values.same_amount(self._value, label(one)))
        return named(self._value, among, label) or list(alike)

    def _no_entry(self, labels: list[str], several: bool) -> str:
        labels = list(dict.fromkeys(filter(None, labels)))
        if not self._private:
            labels.sort(key=lambda label: plain(self._value) not in plain(label))
        more = f", and {len(labels) - MOST_LISTED} more" * (len(labels) > MOST_LISTED)
        listed = ", ".join(
            in_quotes(label) for label in labels[:MOST_LISTED] if len(label) <= LONGEST
        )
        fault = "several such entries" if several else "no such entry"
        return f"It has {fault}. It has: {listed}{more}."

    def _slide(self) -> str:
        part, wanted = self._found.part, values.amount(self._value)
        if not wanted or len(part.numbers) != 3:
            raise ToolError("It takes a number.")
        goal, (_, least, most) = wanted[0], part.numbers
        if not least <= goal <= most:
            raise ToolError(f"It goes from {least:g} to {most:g}.")
        self._focus(part)
        if (now := float(self._held())) != round(now, wanted[1]):  # the click fell between steps
            self._hand.press("Home")
            now = float(self._held())
        for keys in ("Page_Up", "Page_Down"), ("Right", "Left"), ("Up", "Down"):
            for key in keys:  # one press shows which way a key goes, and how far
                if now == goal:
                    break
                self._hand.press(key)
                before, now = now, float(self._held())
                if now != before:
                    presses = round((goal - now) / (now - before))
                    if presses:
                        self._hand.press(
                            key if presses > 0 else keys[key == keys[0]], min(abs(presses), 500)
                        )
                        now = float(self._held())
                    break
        return self._expect(lambda held: abs(float(held or "nan") - goal) < 0.5 / 10 ** wanted[1])

    def _cell(self) -> str:
        """What a cell shows depends on its formula and its format, so any change will do."""
        value, before = self._value, self._found.control.value
        if {"\n", "\t", "\r"} & set(value):
            raise ToolError("A cell takes one line, with no tabs.")
        self._hand.click(self._found.part)
        self._hand.rest()
        if self._found.part.inside("document"):
            # In an empty cell, Ctrl+A would select the whole table.
            if before:
                self._hand.press("ctrl+a BackSpace")
            self._hand.type(value, self._private)
            return self._expect(lambda held: held == value.strip())
        if value:
            self._hand.type(value + "\n", self._private)
        else:
            self._hand.press("Delete")
        self._hand.settle()
        if self._hand.eyes.look().tree.window.id != self._tree.window.id:
            raise ToolError("The app did not take it, and has opened a dialog.")
        if not value[:1].isalpha() and value:
            return self._expect(lambda held: bool(held) or value.startswith("=") or held != before)
        return self._expect(lambda held: plain(held) == plain(value))

    def _path(self) -> str:
        def shows_field() -> bool:
            self._hand.rest()
            self._found = self._hand.current(self._key)
            return self._found.part.role == "text"

        if not self._tree.window.active or self._tree.grabbed:
            raise ToolError(f"It is covered by {self._tree.obstacle()}.")
        self._hand.press("ctrl+l")
        if not self._hand.until(shows_field):
            raise ToolError("This file chooser has no field for a path.")
        return self._text()


def _masked(value: str, held: str) -> bool:
    """A field may add its own punctuation, as to a telephone number."""
    return (
        value.isalnum()
        and value == "".join(filter(str.isalnum, held))
        and not set(held) & set(".,")
    )
