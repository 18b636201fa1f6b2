"""What a value means for each kind of field, and whether the field then holds it."""

import re
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from posixpath import basename
from typing import Any

from pydantic import BaseModel

from longdesk.core.errors import ToolError
from longdesk.core.text import in_quotes
from longdesk.vm.computer.controls.names import named, plain
from longdesk.vm.computer.controls.surface import Control
from longdesk.vm.computer.controls.web import dates
from longdesk.vm.computer.controls.web.menus import await_new, listing, matching
from longdesk.vm.computer.controls.web.page import Page

FIRST_OPTIONS = 50
LONGEST_BY_KEYS = 300
HINTS_S = 0.7
TRUTH = {"true": "true", "yes": "true", "on": "true", "1": "true"}
TRUTH |= {"false": "false", "no": "false", "off": "false", "0": "false"}
UNREAD = "(not read back: the page moved on)"


class Reading(BaseModel):
    value: str
    exact: bool | None = None
    """Of a password, whose value stays in the page."""


def _number(text: str) -> Decimal | None:
    with suppress(InvalidOperation):
        return number if (number := Decimal(text)).is_finite() else None
    return None


def means(shown: str, value: str) -> bool:
    """A page may trim a text, pad a number and add a mask's punctuation, but drop nothing."""
    if shown.split() == value.split():
        return True
    if _number(value) is not None:
        ungrouped = re.sub(r"^[$€£¥]\s*|(?<=\d)[,\s](?=\d{3}\b)", "", shown)
        if _number(ungrouped) is not None and not re.match(r"0\d", value):
            return _number(ungrouped) == _number(value)
    bare_shown, bare_value = (re.sub(r"(?<=.)-|[\s()/]", "", text) for text in (shown, value))
    return bare_shown == bare_value and any(map(str.isdigit, value))


class Filling:
    def __init__(self, page: Page, control: Control, value: str, private: bool) -> None:
        self._page, self._control, self._private = page, control, private
        self._value = re.sub("\r\n?", "\n", value)
        self._name = in_quotes(control.name, 10_000)

    def run(self) -> str:
        match self._control.role:
            case "checkbox" | "switch" | "radio":
                return self._toggle()
            case "list":
                return self._choose() if self._control.options else self._pick()
            case "combo" if not self._control.options:
                return self._type_and_pick()
            case "date":
                return self._date()
            case "slider":
                return self._slide()
            case "upload":
                return self._upload()
            case "field" | "password" | "combo" | "spinner":
                return self._type()
        raise ToolError(f"{self._name} is a {self._control.role}, which takes no value.")

    def plan(self, *, last: bool) -> dict[str, Any]:
        """For a field that needs only one step on the guest, and must then hold just this value."""
        control, value = self._control, self._value
        arguments: dict[str, Any]
        match control.role:
            case "field" | "spinner" if control.role == "field" or _number(value) is not None:
                how = {"private": False, "by_keys": False, "leave": True, "passing": not last}
                op, arguments = "text", {"value": value, "how": how}
            case "checkbox" | "switch" | "radio" if value in ("true", "false"):
                op, arguments = "toggle", {"wanted": value}
            case "list" if value in control.options:
                op, arguments = "choose", {"labels": [value]}
            case "date" if parts := dates.read(value):
                op, arguments = "date", {"parts": parts}
            case _:
                return {}
        return {"op": op, "control": control.id, "arguments": arguments, "expected": value}

    def _act(self, op: str, control: Control | None = None, **arguments: Any) -> Reading | None:
        reply = self._page.act(f"filling.{op}", control or self._control, **arguments)
        return None if reply.value is None else reply.parsed(Reading, "browser")

    def _said(self, text: str) -> str:
        secret = self._private or self._control.role == "password"
        return "the value" if secret else in_quotes(text, 10_000)

    def _checked(self, read: Reading | None, right: object) -> str:
        if read is None:
            return UNREAD
        if right:
            return read.value
        secret = self._private or self._control.role == "password"
        holds = "something else" if secret else self._said(read.value)
        raise ToolError(f"{self._name} did not take {self._said(self._value)}: it holds {holds}.")

    def _keys(self, control: Control, text: str, *, by_keys: bool, leave: bool) -> Reading | None:
        how = {"private": self._private, "by_keys": by_keys, "leave": leave}
        return self._act("text", control, value=text, how=how)

    def _type(self) -> str:
        if self._control.role == "spinner" and self._value and _number(self._value) is None:
            raise ToolError(f"{self._name} takes a number, such as 1234.5. Nothing was done.")
        # Masks and boxes of one character take only single keys.
        for by_keys in (False, True)[: 1 + (len(self._value) <= LONGEST_BY_KEYS)]:
            read = self._keys(self._control, self._value, by_keys=by_keys, leave=True)
            right = read and (means(read.value, self._value) if read.exact is None else read.exact)
            if right or read is None:
                break
        return self._checked(read, right)

    def _toggle(self) -> str:
        wanted = TRUTH.get(self._value.strip().lower())
        if wanted is None:
            raise ToolError(f"{self._name} takes true or false. Nothing was done.")
        if wanted == self._control.value:
            return wanted
        if self._control.role == "radio" and wanted == "false":
            raise ToolError(f"{self._name} is turned off only by choosing another of its group.")
        read = self._act("toggle", wanted=wanted)
        return self._checked(read, read and read.value == wanted)

    def _date(self) -> str:
        if (parts := dates.read(self._value.strip())) is None:
            raise ToolError(f"{self._name} takes {dates.FORMS}. Nothing was done.")
        read = self._act("date", parts=parts)
        return self._checked(read, read and dates.same(read.value, parts))

    def _slide(self) -> str:
        if (number := _number(self._value)) is None:
            raise ToolError(f"{self._name} takes a number. Nothing was done.")
        read = self._act("slide", value=float(number))
        return self._checked(read, read and _number(read.value) == number)

    def _upload(self) -> str:
        paths = [line for line in self._value.split("\n") if line]
        if not paths:
            raise ToolError(f"{self._name} takes the path of a file. Nothing was done.")
        read = self._act("upload", paths=paths)
        if read and not read.value:  # Pages that send a file at once empty the field again.
            return "(emptied by the page, which was given the file)"
        return self._checked(read, read and read.value.split("\n") == list(map(basename, paths)))

    def _no_entry(self, wanted: str, found: int, names: list[str]) -> ToolError:
        trouble = "several entries" if found else "no entry"
        near = [name for name in names if plain(wanted) in plain(name) and not self._private]
        return ToolError(
            f"{self._name} has {trouble} {self._said(wanted)}. It offers: {listing(near + names)}."
        )

    def _choose(self) -> str:
        names = list(self._control.options)
        if len(names) >= FIRST_OPTIONS:
            names = self._page.look(list[str], "entries", control=self._control.id)
        labels = [self._value]
        if not named(self._value, names):
            parted = re.split("\n" if "\n" in self._value else "[,;]", self._value)
            labels = [label.strip() for label in parted if label.strip()]
            if "\n" not in self._value and not any(named(label, names) for label in labels):
                labels = [self._value] * bool(self._value)
        wanted = []
        for label in labels:
            found = named(label, range(len(names)), names.__getitem__)
            if len(found) != 1:
                raise self._no_entry(label, len(found), names)
            wanted += found
        chosen = [names[index] for index in sorted(set(wanted))]
        read = self._act("choose", labels=chosen)
        return self._checked(read, read and read.value == "\n".join(chosen))

    def _now(self) -> Control | None:
        controls = self._page.view().controls
        return next((one for one in controls if one.id == self._control.id), None)

    def _pick(self) -> str:
        """In a list that the page draws, and may fill only as its search field is typed in."""
        labels = self._value.split("\n")
        for label in labels:
            now = self._now() or self._control
            if not named(label, now.value.split("\n")):
                self._pick_one(now, label)
        after = self._now()
        read = after and Reading(value=after.value)
        shown = plain(read.value) if read else ""
        return self._checked(read, all(plain(label) in shown for label in labels))

    def _pick_one(self, control: Control, label: str) -> None:
        page = self._page
        before = [one for one in page.view().controls if one.role != "option"]
        if "expanded" not in control.states:
            page.act("acting.click", control)

        def search_field() -> Control | None:
            focus = page.look(str, "focus", near=control.id)
            fields = (one for one in page.view().controls if one.role in ("field", "combo"))
            return next((one for one in fields if one.id == focus), None)

        new = await_new(page, before, lambda new: matching(label, new) or search_field())
        offered = new
        if not matching(label, new) and (search := search_field()):
            self._keys(search, label, by_keys=False, leave=False)
            new = await_new(page, before, lambda new: matching(label, new))
        found = matching(label, new)
        if len(found) != 1:
            self._close(control, new)
            entries = [one for one in new + offered if one.role == "option"] or new
            raise self._no_entry(label, len(found), [one.name for one in entries])
        page.act("acting.click", found[0])

    def _close(self, control: Control, opened: list[Control]) -> None:
        """Escape comes last, since it may also close the dialog around the list."""
        page, entries = self._page, {one.id for one in opened}
        with suppress(ToolError):
            page.act("acting.click", control)
        if not entries.isdisjoint(page.view().by_id):
            page.act("acting.escape", control)

    def _type_and_pick(self) -> str:
        page, value = self._page, self._value
        before = [one for one in page.view().controls if one.role != "option"]
        read = self._keys(self._control, value, by_keys=False, leave=False)
        new = await_new(page, before, lambda new: matching(value, new), HINTS_S) if value else []
        found = [one for one in matching(value, new) if one.role != "message"]
        if len(found) > 1:
            raise self._no_entry(value, len(found), [one.name for one in found])
        if not found:
            return self._checked(read, read and means(read.value, value))
        page.act("acting.click", found[0])
        after = self._now()
        # Some show the choice beside the field, and empty that.
        shown = matching(value, page.view().controls) if after and not after.value else []
        read = after and Reading(value=shown[0].name if shown else after.value)
        return self._checked(read, read and plain(value) in plain(read.value))
