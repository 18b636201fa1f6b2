"""A running machine, as those who use it see it. Nothing outside `vm` talks to the guest."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import TYPE_CHECKING

from longdesk.core.errors import MachineError, ToolError
from longdesk.core.secrets import Secrets
from longdesk.vm.computer.files import Files, ReadOnlyFiles
from longdesk.vm.computer.kept_browser import KeptBrowser
from longdesk.vm.computer.office import Office, ReadOnlyOffice
from longdesk.vm.computer.osworld import OSWorld
from longdesk.vm.computer.paths import Paths
from longdesk.vm.computer.processes import Processes
from longdesk.vm.computer.shell import Shell
from longdesk.vm.computer.unsaved import UnsavedWork
from longdesk.vm.link import Link

if TYPE_CHECKING:  # They load Pillow, which a command that only reads a run does not need.
    from longdesk.vm.computer.desktop import Desktop
    from longdesk.vm.computer.screen import Screen


class ReadOnlyComputer:
    """All that an auditor is given. Nothing in it writes, clicks or runs."""

    def __init__(self, link: Link, paths: Paths, has_screen: bool) -> None:
        self._link, self._secrets, self.has_screen = link, paths.secrets, has_screen
        self.has_shell, self.has_windows = link.has_shell, link.has_windows
        self.files = ReadOnlyFiles(link, paths)
        self.processes = Processes(link, paths)
        self.office = ReadOnlyOffice(link, paths)

    def screen(self) -> "Screen":
        from longdesk.vm.computer.screen import Screen

        return Screen(self._link, self._secrets)


class Computer:
    def __init__(
        self,
        link: Link,
        has_screen: bool | None = None,
        *,
        working_folder: str = "",
        secrets: Secrets | None = None,
    ) -> None:
        """A `working_folder` takes the home's place in all but the meaning of `~`."""
        hello = link.hello
        folder = working_folder or hello.home
        self.link, self.slowness, self.secrets = link, link.slowness, secrets or Secrets()
        paths = Paths(hello.home, folder, self.secrets)
        self.home = paths.hide(folder)
        self.has_screen = bool(hello.display) if has_screen is None else has_screen
        self.has_shell, self.has_windows = link.has_shell, link.has_windows
        self.files = Files(link, paths)
        self.system = hello.system
        """`linux`, `darwin` or `win32`. Only Linux has `office` and controls by name."""
        self.shell = Shell(link)
        self.office = Office(link, paths)
        self.unsaved = UnsavedWork(link)
        self.kept_browser = KeptBrowser(link)
        self.osworld = OSWorld(link)
        self.read_only = ReadOnlyComputer(link, paths, self.has_screen)
        self.processes = self.read_only.processes
        self.verbatim: Computer = self
        """The same computer without the secrets, for work on real names."""

    def with_secrets(self, secrets: Secrets) -> "Computer":
        """One that takes and gives paths with placeholders, and hides values in what it shows.

        The content of files, and commands with their output, pass as they are.
        """
        if not secrets.values:
            return self.verbatim
        folder = self.verbatim.home
        told = Computer(self.link, self.has_screen, working_folder=folder, secrets=secrets)
        told.verbatim = self.verbatim
        return told

    def desktop(self) -> "Desktop":
        """A new one each time, since it remembers the last frame that its viewer fetched."""
        from longdesk.vm.computer.desktop import Desktop

        return Desktop(self.link, self.secrets)

    def watch(self, check: Callable[[], None]) -> AbstractContextManager[None]:
        """While any call waits, poll `check`. If it raises, the call is cancelled."""
        return self.link.watch(check)

    def unwatched(self) -> AbstractContextManager[None]:
        """For this thread's clean-up or viewing, which must go on when an episode cannot."""
        return self.link.unwatched()

    def close_browsers(self) -> None:
        """So that their logins are on the disk before the machine is ended."""
        with suppress(MachineError, ToolError), self.unwatched():
            self.link.call("browser.leaving.close_all", timeout=15)

    def close(self, *, quit_guest: bool = False) -> None:
        self.link.close(quit_guest=quit_guest)
