"""Makes controls of a tree: what a person needs of it, and no containers."""

import re
from typing import NamedTuple

from longdesk.vm.computer.controls.native import lists, values
from longdesk.vm.computer.controls.native.labels import Labels, group, tip
from longdesk.vm.computer.controls.native.lists import Combo, Row
from longdesk.vm.computer.controls.native.tree import Part, Tree
from longdesk.vm.computer.controls.surface import WORDS, Control
from longdesk.vm.computer.windows import Box
from longdesk.vm.guest.desktop.elements.kinds import State

FIELDS = {"password text": "password", "spin button": "spinner", "date editor": "date"}
FIELDS |= {"slider": "slider", "text": "field"}
TICKED = {"check box": "checkbox", "radio button": "radio", "switch": "switch"}
BUTTONS = {"push button": "button", "toggle button": "button", "link": "link"}
STATES = {"required": State.REQUIRED, "invalid": State.INVALID, "expanded": State.EXPANDED}
TROUBLE = re.compile(r"error|warning", re.I)
MOST_OPTIONS = 60
ANCHORS = "Corner control"
"""A picture of nine points in LibreOffice, which passes for as many radio buttons."""
POINTER = re.compile(r"[-\d.,]+ / [-\d.,]+\s+0[.,]00 x 0[.,]00")
ARROW = "arrow"
PATH = "File path"
NAME_BOX = "Name Box"


class Found(NamedTuple):
    control: Control
    part: Part
    """What is clicked."""
    combo: Combo | None = None


class Description:
    def __init__(self, tree: Tree) -> None:
        self.tree, self._labels = tree, Labels(tree)
        self.drawn: list[Box] = []
        self._all: list[Found] = []
        for root in tree.roots:
            self._visit_all(root)
        if "chooser" in tree.traits:
            self._name_choosers_fields()
        used = self._labels.used
        # A slider beside a spin field of the same name is a second way to the same value.
        spun = {one.control[2:4] for one in self._all if one.control.role == "spinner"}
        self._all = [
            o for o in self._all if o.control.role != "slider" or o.control[2:4] not in spun
        ]
        self.found = {one.control.id: one for one in self._all if not _is_spent(one, used)}
        """In reading order."""

    def _add(
        self,
        part: Part,
        role: str,
        name: str,
        value: str = "",
        *more: str,
        within: str | None = None,
        options: tuple[str, ...] = (),
        combo: Combo | None = None,
        key: str = "",
    ) -> None:
        states = [word for word, state in STATES.items() if part.state & state]
        # LibreOffice brings its toolbars up to date only a while after each action.
        lags = self.tree.is_office and part.inside("tool bar")
        if not part.state & State.USABLE and role not in WORDS and not lags:
            states.insert(0, "disabled")
        within = group(part) if within is None else within
        within = "" if within == name else within
        control = Control(key or part.id, role, name, value, (*states, *more), within, options)
        self._all.append(Found(control, part, combo))

    def _name_choosers_fields(self) -> None:
        """For opening a file, GTK shows a field only once a path is being typed."""
        top = self.tree.top
        for at, (control, part, combo) in enumerate(self._all):
            if control.role == "list" and not control.name:
                self._all[at] = Found(control._replace(name="File type"), part, combo)
        fields = [one for one in self._all if one.control.role == "field"]
        if not any(one.part.labels for one in fields):
            typed = next((one for one in fields if one.part.has(State.FOCUSED)), None)
            self._all = [one for one in self._all if one is not typed]
            path = Control(f"{top.id}/path", "field", PATH, typed.control.value if typed else "")
            self._all.insert(0, Found(path, typed.part if typed else top))

    def _visit_all(self, holder: Part) -> None:
        for part in _in_reading_order(holder.children):
            self._visit(part)

    def _visit(self, part: Part) -> None:
        role = part.role
        if combo := lists.combo(part):
            self._combo(combo)
        elif role == "combo box":
            return
        elif lists.is_menu_entry(part):
            self._menu_entry(part)
        elif role in FIELDS and (role != "text" or _is_field(part)):
            self._field(part)
        elif part.name == ANCHORS and part.child("radio button"):
            self._draw(part)
        elif role in TICKED:
            name = self._labels.of_button(part) or self._labels.of_field(part, part)
            within = self._labels.of_radios(part) if role == "radio button" else None
            self._add(part, TICKED[role], name, ticked(part), within=within)
        elif role in BUTTONS:
            self._button(part)
        elif role == "page tab list":
            self._tabs(part)
        elif role in ("table", "list") and _is_listing(part):
            self._table(part)
        elif role == "table cell" and part.parent and part.inside("document"):
            self._add(part, "cell", part.name, lists.words(part), within=part.parent.name)
        elif role == "table row":
            self._page_row(part)
        else:
            self._other(part)

    def _other(self, part: Part) -> None:
        role = part.role
        if role in ("canvas", "document", "terminal") or (role == "image" and _is_large(part)):
            self._draw(part)
        if role in ("label", "static", "text", "paragraph", "heading", "terminal"):
            self._words(part)
        elif role == "progress bar" and len(part.numbers) == 3:
            self._add(part, "text", self._labels.of_field(part, part) or "Progress", _share(part))
        elif _is_shape(part):
            self._add(part, "image", part.name, "", "clickable", *_selected(part))
        elif (
            role in ("list item", "icon", "table cell") and part.name and part.has(State.SELECTABLE)
        ):
            self._add(part, "option", part.name, "", *_selected(part))
            return
        if part.inside("web page") or not (part.words and role == "label"):
            self._visit_all(part)

    def _draw(self, part: Part) -> None:
        if box := self.tree.in_view(part):
            self.drawn.append(box)
        elif not self.tree.placed and part.has(State.SHOWING):
            self.drawn = [self.tree.screen]

    def _words(self, part: Part) -> None:
        words = part.words
        titles = part.parent and part.parent.role == "panel" and part.parent.name == words
        if not words or titles or (part.inside("web page") and not _is_pages_own(part)):
            return
        if self.tree.is_office and part.depth == 2 and "dialog" not in self.tree.traits:
            return  # a tooltip
        if alert := part.inside("alert"):
            said = (alert.name, *(icon.name for icon in alert.below("icon", "image")))
            states = ["invalid"] if any(TROUBLE.search(name) for name in said) else []
            self._add(part, "message", words, "", *states, within="")
        elif part.inside("status bar"):
            if not POINTER.fullmatch(words):
                self._add(part, "text", words, within="status bar")
        else:
            states = ["clickable"] if part.has(State.EDITABLE) else []
            self._add(part, "heading" if part.role == "heading" else "text", words, "", *states)

    def _field(self, part: Part) -> None:
        role, value = FIELDS[part.role], part.text or ""
        if role == "slider" or (part.text is None and part.numbers):
            value = number(part)
        elif parts := lists.date_parts(part):
            numbers = [int(parts[letter].numbers[0]) for letter in "ymd"]
            value = "{:04}-{:02}-{:02}".format(*numbers) if all(numbers) else ""
        elif role == "spinner" and values.possible_orders(value):
            role = "date"
        fixed = part.role in ("text", "password text") and not part.has(State.EDITABLE)
        states = ["readonly"] if fixed and part.has(State.USABLE) else []
        self._add(part, role, self._labels.of_field(part, part, value), value, *states)

    def _button(self, part: Part) -> None:
        label = self._labels.stated(part) if part.role == "toggle button" and part.name else ""
        if label not in ("", part.name):  # it shows what was chosen from its palette
            self._add(part, "list", label, part.name)
            return
        name = self._labels.of_button(part) or self._labels.of_field(part, part)
        states = ["pressed"] if part.has(State.CHECKED | State.PRESSED) else []
        self._add(part, BUTTONS[part.role], name, "", *states)
        if self.tree.is_office and (arrow := _arrow(part, self.tree)):
            self._add(arrow, "menu", f"{name} options")
        for held in part.children:  # a menu that it has dropped, or what an expander shows
            inner = held.role == "menu" or lists.is_menu_entry(held) or part.has(State.EXPANDED)
            if inner and held.has(State.SHOWING) and held.words != name:
                self._visit(held)

    def _tabs(self, bar: Part) -> None:
        tabs = [part for part in bar.children if part.role == "page tab"]
        for tab in tabs:
            # Qt's current tab says that it has the focus.
            states = ["selected"] * tab.has(State.SELECTED | State.FOCUSED)
            if tab.name:
                # LibreOffice makes a dialog's tabs anew whenever their two rows change places.
                remade = self.tree.is_office and "dialog" in self.tree.traits
                key = f"{self.tree.top.id}/{tab.name}" if remade else ""
                self._add(tab, "tab", tab.name, "", *states, within="", key=key)
        for part in bar.children:
            (self._visit_all if part in tabs else self._visit)(part)

    def _menu_entry(self, part: Part) -> None:
        path = [lists.words(p) for p in part.above() if lists.is_menu_entry(p)]
        opens = (
            part.role == "menu" or bool(part.children) or bool(part.inside("menu bar") and not path)
        )
        value = ticked(part) if part.has(State.CHECKED) else ""
        if name := lists.words(part):
            within = " > ".join(reversed(path)) or ("" if part.inside("menu bar") else "menu")
            self._add(part, "menu" if opens else "item", name, value, within=within)
        for entry in lists.menu_entries(part):
            self._menu_entry(entry)

    def _combo(self, combo: Combo) -> None:
        value = combo.value
        name = self._labels.of_field(combo.box, combo.whole, value or "")
        if combo.entry and self.tree.window.app == "libreoffice-calc" and not name:
            bar = combo.whole.inside("tool bar")
            name = NAME_BOX if bar and "Formula" in bar.name else ""
        name = name or (tip(combo.entry) if combo.entry else "")
        if value is None:
            self._draw(combo.whole)
        options = combo.options
        self._add(
            combo.entry or combo.button,
            "combo" if combo.entry else "list",
            name,
            value or "",
            *["value unknown"] * (value is None),
            options=tuple(row.label for row in options[:MOST_OPTIONS]),
            combo=combo,
            key=combo.box.id,
        )
        if any(self.tree.popup_of(row.main) for row in options if row.main.has(State.SHOWING)):
            for row in options:
                self._add(row.main, "option", row.label, within=name)

    def _table(self, part: Part) -> None:
        rows = lists.rows(part)
        if part.parent and part.parent.role == "spreadsheet":
            self._draw(part.parent)
            for cell in part.children:
                self._add(cell, "cell", cell.name, cell.text or "", within="")
            return
        headers = [header for header in part.children if header.role == "column header"]
        name = self._labels.of_field(part, part)
        chosen = ", ".join(row.label for row in rows if row.selected)
        if name and not part.inside("window"):
            self._add(part, "list", name, chosen)
        for header in headers:
            if header.words and part.columns > 1:
                self._add(header, "button", header.words, within=name or "columns")
        ticks = lists.tick_places(rows)
        for row in rows:
            if row.label:
                branch = self.tree.by_id.get(next(iter(row.cells[0].labels), ""), part)
                self._row(row, name if branch is part else lists.words(branch), ticks)

    def _row(self, row: Row, within: str, ticks: list[int]) -> None:
        others = [lists.words(cell) for cell in row.cells if cell is not row.main]
        parts = row.parts
        if any(others) or not ticks:
            role, value = "row" if any(others) else "option", "\t".join(others).strip()
            self._add(row.main, role, row.label, value, *["selected"] * row.selected, within=within)
        for tick in (parts[at] for at in ticks if at < len(parts)):
            if tick.name and tick.role != "check box":  # Qt draws it at the start of the cell
                tick = self.tree.piece(tick, "box", tick.box and (*tick.box[:2], 20, tick.box[3]))
            self._add(
                tick, "checkbox", row.label, ticked(tick), within=within, key=f"{tick.id}/tick"
            )
        for part in parts:
            if part.role in BUTTONS:
                self._add(part, "button", self._labels.of_button(part), within=" ".join(row.texts))

    def _page_row(self, row: Part) -> None:
        first, said = len(self._all), " ".join(map(lists.words, row.children))
        self._visit_all(row)
        self._all[first:] = [
            line._replace(control=line.control._replace(within=said)) for line in self._all[first:]
        ]


def ticked(part: Part) -> str:
    return "mixed" if part.has(State.MIXED) else "true" if part.has(State.CHECKED) else "false"


def number(part: Part) -> str:
    return f"{part.numbers[0]:g}" if part.numbers else ""


def _share(part: Part) -> str:
    now, least, most = part.numbers
    return f"{(now - least) / (most - least):.0%}" if most > least else ""


def _selected(part: Part) -> list[str]:
    return ["selected"] * part.has(State.SELECTED)


def _is_field(part: Part) -> bool:
    return part.text is not None and part.has(State.EDITABLE | State.FOCUSABLE)


def _is_listing(part: Part) -> bool:
    """Rather than a part of a document or page, or a box of other controls."""
    if part.inside("document") or (part.inside("web page") and not part.has(State.FOCUSABLE)):
        return False
    return bool(lists.rows(part)) or part.role == "table"


def _arrow(button: Part, tree: Tree) -> Part | None:
    """Only its width tells that one of LibreOffice's toolbar buttons also drops something down."""
    bar, box = button.parent, button.box
    if not (bar and bar.role == "tool bar" and box and 1.2 < box[2] / box[3] < 1.4):
        return None
    width = box[2] // 4
    return tree.piece(button, ARROW, (box[0] + box[2] - width, box[1], width, box[3]))


def _is_shape(part: Part) -> bool:
    named = part.name and not part.name.startswith("PageShape")
    kinds = ("image", "panel", "other", "canvas")
    return bool(named and part.role in kinds and part.inside("document", "spreadsheet"))


def _is_pages_own(part: Part) -> bool:
    """A page gives its words twice, in a block and in that block's runs. Labels are names."""
    holder = part.parent
    if part.role == "heading" or not holder:
        return True
    told = holder.role in ("heading", "label")
    return part.role == "static" and not told and any(map(str.isalnum, part.words))


def _is_large(part: Part) -> bool:
    return bool(part.box and min(part.box[2:]) > 64)


def _is_spent(line: Found, labels: set[Part]) -> bool:
    return line.part in labels and line.control.role == "text"


def _in_reading_order(parts: list[Part]) -> list[Part]:
    """Toolkits list children in the order of their making. Columns stay together."""
    boxes = {part: part.box for part in parts if part.box}
    if len(parts) < 2 or len(boxes) < len(parts) or parts[0].inside("web page", "document"):
        return parts
    keys, line, bottom = {}, 0, -(2**31)
    for part in sorted(parts, key=lambda part: boxes[part][1]):
        left, top, _, height = boxes[part]
        if top >= bottom:
            line, bottom = line + 1, top + min(height, 30) * 2 // 3
        keys[part] = line, left
    return sorted(parts, key=keys.__getitem__)
