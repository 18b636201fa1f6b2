"""What an app does to text on its way in, as far as its window's class tells."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

BUSY_APP_S = 30.0
TERMINAL = re.compile(
    r"term|rxvt|konsole|console|kitty|alacritty|tilix|ptyxis|ghostty|^(st|kgx|foot(client)?)\b",
    re.I,
)
BROWSER = re.compile(r"chrom|firefox|navigator|edge|brave|vivaldi|opera", re.I)
OFFICE_SETTINGS = "libreoffice/4/user/registrymodifications.xcu"
CORRECTIONS = {
    b"UseReplacementTable",
    b"TwoCapitalsAtStart",
    b"CapitalAtStartSentence",
    b"ChangeUnderlineWeight",
    b"ChangeDash",
    b"ReplaceDoubleQuote",
    b"ReplaceSingleQuote",
    b"AutoInput",
}
LEFT_ALONE = re.compile(r"[^\W_]|\d[\d.,]*")
LEFT_ALONE_IN_A_CELL = re.compile(r"[^\W_]+|-?[\d.,]+%?|=.*")


@dataclass(frozen=True)
class Quirks:
    app: str

    @property
    def is_terminal(self) -> bool:
        return bool(TERMINAL.search(self.app))

    @property
    def is_browser(self) -> bool:
        return bool(BROWSER.search(self.app))

    @property
    def is_office(self) -> bool:
        return self.app.lower().startswith(("libreoffice", "soffice"))

    @property
    def is_sheet(self) -> bool:
        return self.app == "libreoffice-calc"

    @cached_property
    def corrects(self) -> bool:
        """LibreOffice corrects and completes, unless its settings have all of that off."""
        if not self.app.startswith("libreoffice-"):  # its dialogs leave text alone
            return False
        folder = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
        try:
            settings = Path(folder, OFFICE_SETTINGS).read_bytes()
        except OSError:
            return True
        return not set(re.findall(rb'name="(\w+)"[^>]*><value>false<', settings)) >= CORRECTIONS

    def would_change(self, text: str) -> bool:
        safe = LEFT_ALONE_IN_A_CELL if self.is_sheet else LEFT_ALONE
        return self.corrects and not safe.fullmatch(text)
