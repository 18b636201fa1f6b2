"""What OSWorld's steps and getters mean on a longdesk machine.

Upstream trusts fixed sleeps, which a slow machine outlasts: a file read half a second after Ctrl+S
may be the old one. So after anything that sets an app working, the next look waits for it to rest.
"""

import posixpath
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from longdesk.agent.jobs.osworld.lacking import Lookout, script_text
from longdesk.core.errors import ToolError
from longdesk.core.waiting import wait_until
from longdesk.vm.computer import Computer
from longdesk.vm.computer.osworld import Command
from longdesk.vm.computer.shell import Completed
from longdesk.vm.computer.windows import Window

COMMAND_S = 120
OPEN_S = 180
REST_S = 30
MAX_FILE = 2**31
SENDS_INPUT = re.compile(r"pyautogui\.(?!FAILSAFE)|xdotool|wmctrl")
SLOW_APPS = re.compile(r"(\w+=\S* )*\S*(code|gimp|google-chrome|libreoffice|thunderbird|vlc)\b")
# Outside GNOME, xdg-open goes by a file's first bytes, and hands some Office files to the browser.
OPEN = ("sh", "-c", 'gio open "$0" || xdg-open "$0"')
OFFICE_SETTINGS = "~/.config/libreoffice/4/user/registrymodifications.xcu"
END_OF_SETTINGS = b"</oor:items>"
NO_SETTINGS = b'<oor:items xmlns:oor="http://openoffice.org/2001/registry">' + END_OF_SETTINGS
SAVE_UNASKED = (
    b'<item oor:path="/org.openoffice.Office.Common/Save/Document">'
    b'<prop oor:name="WarnAlienFormat" oor:op="fuse"><value>false</value></prop></item>\n'
)


class GuestActions:
    def __init__(self, computer: Computer, lookout: Lookout | None = None) -> None:
        self.computer, self._desktop = computer, computer.desktop()
        self._lookout = lookout or Lookout()
        self.expand = computer.osworld.expand
        self._disturbed = True

    def let_office_save_unasked(self) -> None:
        """Evaluators press Ctrl+S and expect a saved file, not a question about its format."""
        settings = self.fetch(OFFICE_SETTINGS) or NO_SETTINGS
        self.upload(
            OFFICE_SETTINGS, settings.replace(END_OF_SETTINGS, SAVE_UNASKED + END_OF_SETTINGS)
        )

    def execute(
        self, command: Command, shell: bool = False, seconds: float = COMMAND_S
    ) -> Completed:
        self.settle()
        try:
            done = self.computer.osworld.execute(command, shell, seconds)
        except ToolError:
            self._lookout.check(self.computer, command, shell)
            raise
        self._lookout.check(self.computer, command, shell, done.stderr)
        self._disturbed = bool(SENDS_INPUT.search(str(command)))
        return done

    def launch(self, command: Command, shell: bool = False) -> None:
        self._lookout.check(self.computer, command, shell)
        if not SLOW_APPS.match(command if isinstance(command, str) else "".join(command[:1])):
            self._start(command, shell)
            return
        earlier, guest = {window.id for window in self._desktop.windows()}, self.computer.osworld

        def started() -> bool:
            """One that plays a film never rests, and one that hands over opens no window."""
            opened = any(window.id not in earlier for window in self._desktop.windows())
            return guest.settle(REST_S) or opened

        guest.launch(command, shell)
        self.wait_until(started, OPEN_S)

    def _start(self, command: Command, shell: bool = False) -> None:
        self.computer.osworld.launch(command, shell)
        self._disturbed = True
        self.settle()

    def settle(self) -> None:
        if self._disturbed:
            self.computer.osworld.settle(REST_S)
            self._disturbed = False

    def upload(self, path: str, data: bytes) -> None:
        self._lookout.scripts |= script_text(path, data)
        self.computer.files.write(self.expand(path), data)

    def fetch(self, path: str) -> bytes | None:
        self.settle()
        files, path = self.computer.files, self.expand(path)
        return files.read(path, MAX_FILE) if files.stat(path).kind == "file" else None

    def directory_tree(self, path: str) -> Any:
        self.settle()
        return self.computer.osworld.directory_tree(self.expand(path))

    def open_file(self, path: str) -> None:
        """In its usual app, or as a program if there is no such file. Waits for the window."""
        path = self.computer.files.absolute(given := self.expand(path))
        exists = self.computer.files.stat(path).kind != "missing"
        name = posixpath.splitext(posixpath.basename(path))[0]
        try:
            self._start([*OPEN, path] if exists else [given])
        except ToolError as error:
            raise ToolError(f"There is no file or program {given} to open.") from error
        if not self.wait_until(lambda: self.find_window(name), OPEN_S):
            raise ToolError(f"No window for {path} opened.")
        self._disturbed = True
        self.activate_window(name)

    def find_window(self, name: str, strict: bool = False, by_class: bool = False) -> Window | None:
        """As wmctrl does: the whole title if strict, else any part of it in any case."""
        for window in self._desktop.windows():
            text = window.app if by_class else window.title
            text = text.replace("Chromium", "Google Chrome") if "Chrome" in name else text
            fits = text == name if strict else name.casefold() in text.casefold()
            # wmctrl writes a class as `instance.Class`.
            if fits or (by_class and text and name.casefold().endswith(f".{text.casefold()}")):
                return window
        return None

    def activate_window(self, name: str, strict: bool = False, by_class: bool = False) -> None:
        self._act_on(self._desktop.focus, name, strict, by_class)

    def close_window(self, name: str, strict: bool = False, by_class: bool = False) -> None:
        self._act_on(self._desktop.close_window, name, strict, by_class)

    def screenshot(self) -> bytes:
        self.settle()
        return self._desktop.screenshot().data

    def screen_size(self) -> tuple[int, int]:
        return self._desktop.size()

    def wait_until(self, condition: Callable[[], object], seconds: float) -> bool:
        return wait_until(condition, seconds * self.computer.slowness, 0.2)

    def _act_on(
        self, act: Callable[[Window], object], name: str, strict: bool, by_class: bool
    ) -> None:
        self.settle()
        if window := self.find_window(name, strict, by_class):
            self._disturbed = True
            with suppress(ToolError):  # As with wmctrl, a window that does not obey is no error.
                act(window)
