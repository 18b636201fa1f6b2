"""A task's container as a machine. Harbor starts it, and ends it after its own verifier."""

from contextlib import suppress

from longdesk.agent.harbor.container import Container
from longdesk.agent.harbor.installation import Installation
from longdesk.agent.harbor.stream import CommandStream
from longdesk.vm.computer import Computer
from longdesk.vm.link import Link
from longdesk.vm.machines.machine import Abilities, Machine, MachineSettings


class ContainerMachine(Machine):
    abilities = Abilities(confined=True, checkpoints=False, root=True, outputs=False)

    def __init__(
        self, container: Container, installation: Installation, settings: MachineSettings
    ) -> None:
        super().__init__("", settings)
        self._container, self._installation = container, installation
        self._computer: Computer | None = None
        # The harness watches this folder for changes, which for `/` would be the whole system.
        self._folder = installation.working_folder.rstrip("/")
        self.description = (
            "A disposable Linux container with a shell and no screen. Commands and relative paths "
            f"start in {self._folder or 'the home'}. Nobody is there to answer questions. The "
            "result is the state that you leave it in, running services included."
        )

    def start(self) -> Computer:
        if self._computer is None:
            link = Link(lambda: CommandStream(self._container, self._installation))
            self._computer = Computer(link, has_screen=False, working_folder=self._folder)
        return self._computer

    def stop(self) -> None:
        """What finished episodes left running stays, for the verifier."""
        computer, self._computer = self._computer, None
        if computer:
            computer.close(quit_guest=True)

    def discard(self) -> None:
        self.stop()
        with suppress(OSError):
            self._container.run(f"rm -rf {self._installation.folder}")
