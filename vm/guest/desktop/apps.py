"""The apps in the desktop's menu, and the command that opens something in one."""

from __future__ import annotations

import configparser
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from .. import software
from ..operations import Refusal

FILE_CODES = ("%f", "%F", "%u", "%U")
SHORT_NAMES = {
    "localc": "calc",
    "lowriter": "writer",
    "loimpress": "impress",
}
KINDS = {
    "browser": "WebBrowser",
    "editor": "TextEditor",
    "files": "FileManager",
    "terminal": "TerminalEmulator",
}
OWN_APPS = {
    "darwin": {"browser": "Safari", "editor": "TextEdit", "files": "Finder"},
    "win32": {
        "browser": "msedge",
        "editor": "notepad",
        "files": "explorer",
        "paint": "mspaint",
        "terminal": "conhost",
        "calculator": "calc",
        "settings": "ms-settings:",
    },
}


@dataclass(frozen=True)
class App:
    id: str
    name: str
    kinds: tuple[str, ...]
    words: tuple[str, ...]
    hidden: bool

    def command(self, target: str | None) -> list[str]:
        given = [target] if target else []
        words = self.words if set(FILE_CODES) & set(self.words) else (*self.words, "%f")
        filled = [
            given if word in FILE_CODES else [] if re.fullmatch("%.", word) else [word]
            for word in words
        ]
        return [word for part in filled for word in part]


def _folded(text: str) -> str:
    return re.sub(r"[\W_]", "", text).casefold()


def _read(path: Path) -> App | None:
    parser = configparser.RawConfigParser(strict=False, delimiters=("=",))
    try:
        parser.read(path, encoding="utf-8")
        entry = parser["Desktop Entry"]
        words = tuple(shlex.split(entry["Exec"]))
        if "true" in (entry.get("Terminal"), entry.get("Hidden")) or not shutil.which(words[0]):
            return None
        kinds = entry.get("GenericName", ""), *entry.get("Categories", "").split(";")
        return App(path.stem, entry["Name"], kinds, words, entry.get("NoDisplay") == "true")
    except (configparser.Error, LookupError, ValueError):
        return None


def installed() -> list[App]:
    own = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
    shared = os.environ.get("XDG_DATA_DIRS") or "/usr/local/share:/usr/share"
    paths: dict[str, Path] = {}
    for folder in (own, *shared.split(":")):
        for path in sorted(Path(folder, "applications").glob("*.desktop")):
            paths.setdefault(path.name, path)
    return [app for app in map(_read, paths.values()) if app]


def default_for(kind: str) -> App | None:
    """The app that the desktop opens a MIME type with."""
    for query in (["gio", "mime"], ["xdg-mime", "query", "default"]):
        if shutil.which(query[0]):
            said = subprocess.run([*query, kind], capture_output=True, text=True).stdout
            words = said.partition("\n")[0].split()
            return next((app for app in installed() if f"{app.id}.desktop" in words), None)
    return None


def of_the_system(name: str) -> str:
    """What macOS or Windows opens for it. Windows knows its apps by the Start menu's links."""
    wanted = _folded(name)
    for folder in filter(None, map(os.environ.get, ("APPDATA", "PROGRAMDATA"))):
        for link in Path(folder, "Microsoft/Windows/Start Menu/Programs").rglob("*.lnk"):
            if wanted in map(_folded, (link.stem, f"Microsoft {link.stem}")):
                return str(link)
    return OWN_APPS[sys.platform].get(wanted, name)


def find(name: str) -> App:
    """By its name, its kind, its program's name, a word of its name, or what it is for."""
    apps = sorted(installed(), key=lambda app: (app.hidden, len(app.words), len(app.name)))
    wanted = SHORT_NAMES.get(_folded(name), _folded(name))
    own_names = [(app, (app.id, app.name)) for app in apps]
    programs = [(app, (os.path.basename(app.words[0]), *app.name.split())) for app in apps]
    of_kind = [(app, (name,)) for app in apps if KINDS.get(wanted) in app.kinds]
    for app, names in (*own_names, *of_kind, *programs, *((app, app.kinds) for app in apps)):
        if wanted and wanted in map(_folded, names):
            return app
    for app in apps:
        if len(wanted) > 3 and any(wanted in _folded(text) for text in (app.name, *app.kinds)):
            return app
    menu = ", ".join(sorted({app.name for app in apps if not app.hidden}))
    missing = software.missing_program(name) or f"There is no app or file called {name!r}."
    raise Refusal(f"{missing} The apps are: {menu}.")
