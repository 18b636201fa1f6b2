"""The harness's own record of an executor's steps, since an auditor can neither run nor click."""

import io
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from difflib import SequenceMatcher
from functools import cached_property
from itertools import groupby

from PIL import Image as Pillow
from pydantic import ValidationError

from longdesk.agent.journal import Journal, events
from longdesk.agent.journal.calls import CALL_KINDS, Call, calls_in
from longdesk.agent.ledger import Ledger
from longdesk.auditors.observer import Observer
from longdesk.core.text import as_text, one_line, quoted, without_middle
from longdesk.core.tool import Image, ToolResult
from longdesk.core.vision import Vision
from longdesk.documents.tool import ReadVersion
from longdesk.vm.computer.viewport import encode

# In characters.
ROOM, ROOM_BESIDE_FILES, LEAST_ROOM = 3600, 2400, 500
MOST_UNASKED, MOST_ASKED = 2700, 16_000
ROOM_FOR_PAGES, MOST_OF_A_PAGE = 16_000, 7000
"""Where the steps are all the evidence. What decides may be anywhere on a page."""
MOST_LISTED, LISTED_UNASKED = 150, 30
UNREPORTED = 4
"""The last steps that are shown of an executor that left no report."""
SCRATCH = "/tmp/"
PICTURE_TOKENS = 820
"""Three quarters of the usual screen's width, at which its text is still legible."""
LEAST_REPEAT = 100


class Steps:
    """Of the latest round."""

    def __init__(self, observer: Observer, journal: Journal, ledger: Ledger) -> None:
        self._observer, self._journal, self._ledger = observer, journal, ledger
        self.last_is_pictured = False
        """The opening evidence shows the screen as the executor left it."""

    @cached_property
    def _calls(self) -> dict[int, Call]:
        if not self._ledger.rounds:
            return {}
        journal, episodes = self._journal, self._ledger.rounds[-1].episodes
        calls = calls_in(journal.entries(journal.latest("execution_started")[0].seq, CALL_KINDS))
        own = (it for it in calls if it.called.episode in episodes and it.called.tool != "report")
        return {call.called.step: call for call in own}

    @property
    def _changes(self) -> list[events.FileChange]:
        return self._ledger.files.changes.get(len(self._ledger.rounds), [])

    @property
    def _pointed(self) -> list[int]:
        """Those that the report points at, or that were cut short."""
        if not (round := self._ledger.unaudited):
            return []
        steps = (
            sorted(set(round.report.steps)) if round.report else sorted(self._calls)[-UNREPORTED:]
        )
        return [step for step in steps if step in self._calls]

    def files_read(self) -> list[str]:
        """What the executor read as its sources, the latest first. Its own drafts are none."""
        paths: list[object] = []
        for call in reversed(self._calls.values()):
            arguments = call.called.parsed(or_under="")
            if call.called.tool == "for_each":
                paths.append(arguments.get("table"))
            elif asked := _reading(call):
                paths += [it for it in (asked.path, *asked.also) if not it.startswith(SCRATCH)]
        return [path for path in paths if isinstance(path, str)]

    def readings_pointed_at(self) -> list[ReadVersion]:
        """What an executor read is no evidence, so the harness reads it again."""
        return list(filter(None, (_reading(self._calls[step]) for step in self._pointed)))

    def pointed_at(self) -> Iterator[ToolResult]:
        steps = [step for step in self._pointed if not _reading(self._calls[step])]
        readings, round = self._observer.readings.items(), self._ledger.unaudited
        room, most = ROOM_BESIDE_FILES if self._changes else ROOM, MOST_UNASKED
        if round and round.contract.on_screen and not self._changes:
            room, most = ROOM_FOR_PAGES, MOST_OF_A_PAGE
        earlier: dict[str, str] = {}
        shown = {line.strip(): id for id, (_, it) in readings for line in it.reading.lines}
        vision = self._observer.reader.vision
        smaller = replace(vision, max_tokens=min(vision.max_tokens, PICTURE_TOKENS))
        pictured: dict[str, str] = {}
        if round and not round.report and len(self._calls) > UNREPORTED:
            yield self._list(LISTED_UNASKED)
        for done, step in enumerate(steps):
            share = min(most, max(LEAST_ROOM, room // (len(steps) - done)))
            text, (digest, remark) = self._account(step, share, shown, earlier), self._picture(step)
            earlier[self._observer.next_id] = text
            room -= len(text)
            if digest in pictured:
                digest, remark = "", f"{remark} Its picture is that of {pictured[digest]}."
            elif digest:
                pictured[digest] = self._observer.next_id
            self.last_is_pictured = bool(pictured) and step == max(self._calls)
            yield self._note(step, text + remark, digest, smaller)

    def show(self, step: int) -> ToolResult:
        """Any one in full. For a number that is no step's, the list of them."""
        if step in self._calls:
            digest, remark = self._picture(step)
            text = self._account(step, MOST_ASKED, {}, {}) + remark
            return self._note(step, text, digest, self._observer.reader.vision)
        return self._list(MOST_LISTED)

    def _list(self, most: int) -> ToolResult:
        calls = list(self._calls.items())[-most:]
        lines = [f"{n}| {one_line(_in_words(call), 100)}{_outcome(call)}" for n, call in calls]
        text = "\n".join(lines) or "There were none."
        return self._observer.note("step", "The executor's steps", text, present=False)

    def _note(self, step: int, text: str, picture: str, vision: Vision) -> ToolResult:
        images = [_fitted(self._journal.load_image(picture), vision)] if picture else []
        present = bool(self._ledger.unaudited) and self._calls[step].called.tool != "read_file"
        subject = f"The executor's step {step}, as recorded"
        return self._observer.note("step", subject, text, images, present=present)

    def _account(
        self, step: int, room: int, shown: Mapping[str, str], earlier: Mapping[str, str]
    ) -> str:
        call = self._calls[step]
        words = one_line(_in_words(call), MOST_ASKED)
        words = without_middle(words, room // 5, room // 8, " […] ")
        if not call.returned:
            return f"{words}\nIt was cut short, so it may or may not have taken effect."
        output = _without_repeats(call.returned.text, shown)
        for id, account in earlier.items():
            output = without_passages(output, account, id)
        room -= len(words)
        gap = (
            "\n[…]\n"
            if room > MOST_OF_A_PAGE
            else f"\n[Cut: screenshot with step={step} has more]\n"
        )
        lines = without_middle(output, room // 3, 2 * room // 3, gap).splitlines()
        later = [quoted(change.path) for change in self._changes if change.time > call.end][:10]
        followed = f"Steps that followed: {sum(each > step for each in self._calls)}."
        changed = f"Files changed after it: {', '.join(later) or 'none'}."
        return "\n".join([words, *(f"| {line}" for line in lines), f"{followed} {changed}"])

    def _picture(self, step: int) -> tuple[str, str]:
        """Actions that were given together are pictured after the last of them."""
        for number, call in self._calls.items():
            if number >= step and call.returned and (digest := call.returned.picture):
                if number == step:
                    return digest, ""
                if self._ledger.rounds[-1].contract.on_screen and call.called.tool != "read_file":
                    return digest, f" The picture is from after step {number}."
        return "", ""


def _reading(call: Call) -> ReadVersion | None:
    if call.called.tool == "read_file" and call.returned and not call.returned.is_error:
        with suppress(ValidationError):
            return ReadVersion.model_validate(call.called.parsed(or_under=""))
    return None


def _in_words(call: Call) -> str:
    arguments = call.called.parsed(or_under="text")
    if len(arguments) == 1:
        return f"{call.called.tool}: {as_text(*arguments.values())}"
    return f"{call.called.tool} {as_text(arguments)}"


def _outcome(call: Call) -> str:
    return " (cut short)" if not call.returned else " (failed)" * call.returned.is_error


def _without_repeats(output: str, shown: Mapping[str, str]) -> str:
    """Executors print the files that the auditor has just been shown."""
    kept = []
    lines = filter(str.strip, output.splitlines())
    for id, group in groupby(lines, lambda line: shown.get(line.strip())):
        text = "\n".join(run := list(group))
        repeats = id and len(run) > 1 and len(text) >= LEAST_REPEAT
        kept.append(f"[{len(run)} lines that {id} also has]" if repeats else text)
    return "\n".join(kept)


def without_passages(output: str, account: str, id: str) -> str:
    """Pages share their menus. Only passages go, since a line alone may be a changed state."""
    lines, told = output.split("\n"), [line.removeprefix("| ") for line in account.split("\n")]
    if len(output) <= MOST_ASKED * 4:
        for at, _, size in reversed(SequenceMatcher(None, lines, told).get_matching_blocks()):
            # Its ends stay, as they may be the label of what differs.
            passage = lines[at + 2 : at + max(size - 2, 0)]
            if len(passage) > 2 and len("".join(passage)) >= LEAST_REPEAT:
                lines[at + 2 : at + size - 2] = [f"[{len(passage)} lines as in {id}]"]
    return "\n".join(lines)


def _fitted(image: Image, vision: Vision) -> Image:
    if (size := vision.fit(image.width, image.height)) == (image.width, image.height):
        return image
    with Pillow.open(io.BytesIO(image.data)) as picture:
        return encode(picture.convert("RGB"), size)
