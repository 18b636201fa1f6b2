"""Owning a machine: starting, checkpointing and stopping it. Using one is `Computer`."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from longdesk.core.destinations import Destination, Refusal
from longdesk.core.errors import GuestFault, MachineError, Stopped, UsageError
from longdesk.vm.computer import Computer
from longdesk.vm.isolation.allow_list import AllowList, is_loopback
from longdesk.vm.isolation.gateway import Gateway
from longdesk.vm.isolation.gateway.remote import RemoteDoorway
from longdesk.vm.link import Link


@dataclass(frozen=True)
class Abilities:
    confined: bool
    """It is ours, sees nothing of the host, and has a network only if asked."""
    checkpoints: bool
    root: bool = False
    outputs: bool = True
    """What a run makes there is copied to the host."""


@dataclass(frozen=True)
class MachineSettings:
    folder: Path
    """For this run's disk and checkpoints. It outlives the process, so that `resume` finds it."""
    state_home: Path
    """For what runs share: named machines and images."""
    network: bool = False
    screen: tuple[int, int] = (1280, 800)
    notify: Callable[[str], None] = lambda text: None
    confirm: Callable[[str], bool] = lambda question: False
    ask_password: Callable[[str], str | None] = lambda prompt: None
    check_stop: Callable[[], None] = lambda: None
    """To be polled during a long wait. Raises once the user has stopped the run."""
    request_stop: Callable[[], None] = lambda: None
    """Stops the run as the user would, from any thread."""
    allow: tuple[str, ...] = ()
    """The only destinations that it may reach, each as HOST[:PORT]."""
    timezone: str = "UTC"
    locale: str = "C"
    """That, or a language and a country with no encoding, as in `de_DE`."""
    root: bool = False
    """Whether executors are to have it, on a kind that `can_root`."""

    def is_stopping(self) -> bool:
        try:
            self.check_stop()
        except Stopped:
            return True
        return False


def computer_on(link: Link, check_stop: Callable[[], None], has_screen: bool | None) -> Computer:
    """Waits for the guest program's first answer. The link is closed if none comes."""
    try:
        with link.watch(check_stop):
            return Computer(link, has_screen)
    except BaseException:
        link.close()
        raise


class Machine(ABC):
    abilities: Abilities
    description: str
    """What the roles are told about it."""

    def __init__(self, argument: str, settings: MachineSettings) -> None:
        """`argument` is a machine's name, or the whole address for SSH."""
        self.argument, self.settings = argument, settings
        self.allow_list = AllowList(map(Destination.parse, settings.allow))
        self._gateway: Gateway | None = None
        if not all(is_loopback(each.host) for each in self.allow_list.destinations):
            from longdesk.vm.isolation.gateway.proxy import configured_proxies

            configured_proxies()

    @property
    def shared(self) -> bool:
        """Whether something else can change its disk between this run's processes."""
        return bool(self.argument) or not self.abilities.confined

    def check(self) -> None:  # noqa: B027
        """Raise `UsageError` if it cannot start. Asks the user whatever must be asked first."""

    @abstractmethod
    def start(self) -> Computer:
        """Start it on the disk that it last had. If it is running, return its computer."""

    @abstractmethod
    def stop(self) -> None:
        """End all that we started, within a second or so, and keep the disk. Safe to repeat."""

    @property
    def can_allow(self) -> bool:
        """Whether `allow` works, also if the list began empty. Ask after `start`."""
        return self._gateway is not None

    def allow(self, destination: Destination) -> None:
        """Open one more destination at once, and at every later start of this object."""
        if not self._gateway:
            raise MachineError("This machine's network cannot be opened host by host.")
        self._gateway.allow(destination)

    def take_refusals(self) -> list[Refusal]:
        """What the guest tried in vain since the last call: each once, and only the first few."""
        if gateway := self._gateway:
            gateway.catch_up()
        return self.allow_list.take_refusals()

    def checkpoint(self, name: str) -> None:
        """Keep the disk's state under this name, in place of any earlier one."""
        raise MachineError("This machine has no checkpoints.")

    def can_restore(self, name: str) -> bool:
        """Whether going back to a checkpoint undoes only this run's work. Ask after `start`."""
        return self.abilities.checkpoints

    def restore(self, name: str) -> Computer:
        """Go back to a checkpoint, with no app left open that could save over it."""
        raise MachineError("This machine has no checkpoints.")

    def read_checkpoint(self, name: str, path: str, limit: int) -> bytes | None:
        """A file as a checkpoint has it, or None if it has none. Links are followed as they were.

        Raises `GuestFault` with the reason if that cannot be told. The guest notices nothing.
        """
        raise GuestFault("this machine cannot read its checkpoints")

    def discard(self) -> None:
        """Stop, and delete what is kept for this run. A named machine's disk stays."""
        self.stop()

    def before_move(self, folder: Path) -> int:
        """Its files are about to go there. Returns the bytes that it keeps elsewhere."""
        return 0

    def delete_named(self) -> None:
        """Delete a named machine's own disk."""
        raise UsageError("There is no sandbox or container of that name.")

    def _open_gateway(self, inside: int | RemoteDoorway) -> None:
        """For a kind whose guest has a network namespace with no way out."""
        try:
            self._gateway = Gateway(inside, self.allow_list, self.settings.notify)
        except MachineError:
            if self.allow_list.destinations:
                raise

    def _close_gateway(self) -> None:
        gateway, self._gateway = self._gateway, None
        if gateway:
            gateway.close()

    def _reach(self) -> str:
        """For its description."""
        if self.settings.network:
            return "outbound network access"
        return (
            "no network but the hosts that the user allows" if self.settings.allow else "no network"
        )
