"""A task's container as a machine. Harbor starts it, and ends it after its own verifier."""

import posixpath
from contextlib import suppress

from longdesk.agent.harbor.container import Container
from longdesk.agent.harbor.installation import Installation
from longdesk.agent.harbor.stream import CommandStream
from longdesk.vm.computer import Computer
from longdesk.vm.computer.files import Files
from longdesk.vm.link import Link
from longdesk.vm.machines.machine import Abilities, Machine, MachineSettings


class WorkingFiles(Files):
    """As in the shell there: a relative path starts at the working folder, and `~` at home."""

    def __init__(self, link: Link, working_folder: str) -> None:
        super().__init__(link, link.hello.home)
        self._working_folder = working_folder

    def absolute(self, path: str) -> str:
        at_home = path == "~" or path.startswith("~/")
        return super().absolute(path if at_home else posixpath.join(self._working_folder, path))


class ContainerMachine(Machine):
    abilities = Abilities(confined=True, checkpoints=False, root=True, outputs=False)

    def __init__(
        self, container: Container, installation: Installation, settings: MachineSettings
    ) -> None:
        super().__init__("", settings)
        self._container, self._installation = container, installation
        self._computer: Computer | None = None
        self.description = (
            "A disposable Linux container with a shell and no screen. Commands and relative paths "
            f"start in {installation.working_folder}. Nobody is there to answer questions. The "
            "result is the state that you leave it in, running services included."
        )

    def start(self) -> Computer:
        if self._computer is None:
            link = Link(lambda: CommandStream(self._container, self._installation))
            computer = Computer(link, has_screen=False)
            # The harness watches the home folder for changes, and here the work is done elsewhere.
            if (folder := self._installation.working_folder) != "/":
                computer.home, computer.files = folder, WorkingFiles(link, folder)
            self._computer = computer
        return self._computer

    def stop(self) -> None:
        """What finished episodes left running stays, for the verifier."""
        computer, self._computer = self._computer, None
        if computer:
            computer.link.close(quit_guest=True)

    def discard(self) -> None:
        self.stop()
        with suppress(OSError):
            self._container.run(f"rm -rf {self._installation.folder}")
