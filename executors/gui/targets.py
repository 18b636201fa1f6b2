"""Which control a target means. One that could mean several means none.

A target is a whole name (`Save`), a role and a name (`button Save`), a name and words of its row or
group (`Edit in A-17`), or a reference (`@12`). A part of a name is never enough.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from rapidfuzz import fuzz, process

from longdesk.core.text import in_quotes
from longdesk.executors.gui.listing import REFERENCE, Listing, is_usable
from longdesk.executors.gui.words import NothingDone, Words
from longdesk.vm.computer.controls.names import named, plain
from longdesk.vm.computer.controls.surface import FIELDS, PRESSED, WORDS, Control, View

ROLE_FIRST = re.compile(rf"({'|'.join(FIELDS | PRESSED | WORDS)}) (.+)", re.S)
MOST_CANDIDATES = 12
LABEL_WITHIN = 2
"""Places in reading order, so that an explanation may stand between the two."""
MOST_NAMESAKES = 2
"""Among the candidates for another name, which a list's every "Edit" would otherwise crowd out."""


def _is_field(control: Control) -> bool:
    return control.role in FIELDS


def _has_words(words: str, text: str) -> bool:
    """As whole words, so that "A-12" is found neither in "A-123" nor in "A-12.5"."""
    edged = rf"(?<!\w)(?<!\w[-./@]){re.escape(plain(words))}(?![-./@]?\w)"
    return bool(words.strip() and re.search(edged, plain(text)))


def _without_label(found: list[Control], view: View) -> list[Control]:
    """A control and the clickable words right beside it are one thing to a person."""
    if len(found) != 2 or len(proper := [one for one in found if one.role not in WORDS]) != 1:
        return found
    first, second = map(view.controls.index, found)
    together = all(one.within in ("", proper[0].within) for one in found)
    return proper if together and abs(second - first) <= LABEL_WITHIN else found


@dataclass(frozen=True)
class Target:
    template: str
    words: Words
    listing: Listing
    value: str | None = None
    """What it is to be filled with. Without one it is to be clicked."""

    @property
    def referred(self) -> Control | None:
        return self.listing.referred_to(self.template.strip())

    def among(self, view: View) -> list[Control]:
        if referred := self.referred:
            return [view.by_id[referred.id]] if referred.id in view.by_id else []
        found = _without_label(next(filter(None, self._readings(view)), []), view)
        first = [control for control in found if "repeated" not in control.states]
        return first if len(first) == 1 else found

    def one(self, view: View) -> Control:
        if len(found := self.among(view)) == 1:
            return found[0]
        name = in_quotes(self.words.name(self.template))
        if found:
            why = (
                f"{name} could be any of {len(found):,} controls. Give a reference, or NAME in ROW"
            )
        elif self.referred:
            why, found = f"{name} is gone or out of reach. There are", self._alike(view)
        else:
            what = "reference" if REFERENCE.fullmatch(self.template) else self._kind
            where = f"the dialog {in_quotes(view.title)}" if view.asks else in_quotes(view.title)
            why, found = f"There is no {what} {name} in {where}. There are", self._alike(view)
        lines = [self.listing.line(control, referred=True) for control in found[:MOST_CANDIDATES]]
        raise NothingDone("\n".join([f"{why}:", *(lines or ["none"])]))

    @property
    def _kind(self) -> str:
        return "control" if self.value is None else "field"

    def _readings(self, view: View) -> Iterator[list[Control]]:
        """The whole text as a name comes first, so that any name can be given as it stands."""
        name, controls = self.words.name(self.template), view.controls
        yield self._by_name(name, view.by_name.get(plain(name), ()))
        yield self._called(self.template, controls)
        for joint in re.finditer(" in ", self.template):
            place = self.words.name(self.template[joint.end() :].strip('"'))
            within = {each for each in {c.within for c in controls} if _has_words(place, each)}
            there = [control for control in controls if control.within in within]
            yield self._called(name := self.template[: joint.start()], there)
            yield [control for control in there if control.role == name and name not in WORDS]

    def _called(self, template: str, controls: Sequence[Control]) -> list[Control]:
        found = self._by_name(self.words.name(template), controls)
        if not found and (role := ROLE_FIRST.fullmatch(template)):
            template, controls = role[2], [each for each in controls if each.role == role[1]]
        return found or self._by_name(self.words.name(template.strip('"')), controls)

    def _by_name(self, name: str, controls: Sequence[Control]) -> list[Control]:
        if not name.strip():
            return []
        wanted = plain(name)
        alike = [control for control in controls if plain(control.name) == wanted]
        tiers: list[Callable[[Control], bool]] = (
            [is_usable, lambda _: True]
            if self.value is None
            else [_is_field, lambda control: control.role in ("cell", "button")]
        )
        for fits in tiers:
            if found := named(name, filter(fits, alike), lambda control: control.name):
                return found
        if self.value is None:
            return []
        group = [c for c in controls if c.role == "radio" and plain(c.within) == wanted]
        return named(self.value, group, lambda control: control.name)

    def _alike(self, view: View) -> list[Control]:
        name = plain(self.referred.name if self.referred else self.words.name(self.template))
        fields = view.fields if self.value is not None else ()
        controls = fields or [c for c in view.controls if is_usable(c) or view.asks]
        names = [plain(f"{c.within} {c.name}" if c.role == "radio" else c.name) for c in controls]
        namesakes, best = Counter[str](), []
        for found, _, at in process.extract(name, names, scorer=fuzz.WRatio, limit=None):
            namesakes[found] += 1
            if namesakes[found] <= MOST_NAMESAKES or found == name:
                best.append(controls[at])
        return best
