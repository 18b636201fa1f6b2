"""A running command's output, for live views."""

import re
from collections.abc import Callable

from longdesk.core.secrets import Secrets
from longdesk.executors.cli.output import readable
from longdesk.vm.computer.shell import LIVE_BYTES

LIVE_CHARACTERS = 100_000
MARGIN = 200
"""Enough beside a cut to recognise any form of a secret that crosses it."""
# An unfinished line, and before it a full line of base64 or of a dump, which the next may go on.
UNDECIDED = re.compile(r"(?m)^(?:(?:\S{40,}|[0-9a-f]{4,8}:? .*)\n)?.*\Z")


class LiveOutput:
    """The journal cleans each piece alone, so a secret that spans pieces is hidden here."""

    def __init__(self, secrets: Secrets, show: Callable[[str], None]) -> None:
        self._secrets, self._show, self._room = secrets, show, LIVE_CHARACTERS
        self._text, self._shown = "", 0

    def add(self, text: str) -> None:
        if self._room <= 0:
            return
        if self._secrets.values and len(text.encode()) >= LIVE_BYTES - 3:
            # The guest has left out what came before.
            self._text, self._shown = "", MARGIN
        self._text += text
        end = len(self._text)
        if self._secrets.values and (undecided := UNDECIDED.search(self._text)):
            end = max(undecided.start(), end - 2 * MARGIN)
        self._show_until(end)

    def close(self) -> None:
        self._show_until(len(self._text))

    def _show_until(self, end: int) -> None:
        if end <= self._shown or self._room <= 0:
            return
        text = readable(self._secrets.hide(self._text, slice(self._shown, end)))
        self._text, self._shown = self._text[max(0, end - MARGIN) :], min(end, MARGIN)
        self._room -= len(text)
        self._show(text + "\n[further output is not shown live]\n" * (self._room <= 0))
