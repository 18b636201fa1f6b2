"""The programs that run on the guest."""

from collections.abc import Iterable

from pydantic import BaseModel

from longdesk.core.destinations import MADE_UP, address_in
from longdesk.vm.computer.paths import Paths
from longdesk.vm.link import Link


class Process(BaseModel):
    pid: int
    parent: int
    name: str
    user: str
    """Empty for the desktop's own user."""
    command: str
    stopped: bool
    age_s: float


class ProcessListing(BaseModel):
    processes: list[Process]
    ports: list[tuple[str, str, int, int]]
    """The protocol, address, port and pid of each listener."""


class JobProcess(BaseModel):
    """A process that an episode left running."""

    pid: int
    parent: int
    tag: str
    command: str
    operands: str
    """What may name the files that it works on: its arguments, and its script's text."""
    writing: list[str]
    serves: bool


class Terminal(BaseModel):
    title: str
    folders: list[str]
    """Several, if its program has several windows or tabs."""


def _is_the_gateways(protocol: str, address: str, port: int, pid: int) -> bool:
    """In a sandbox the host itself listens: as the name server, and for each allowed name."""
    is_name_server = (protocol, address, port) == ("udp", "0.0.0.0", 53)
    is_made_up = (parsed := address_in(address)) is not None and parsed in MADE_UP
    return not pid and (is_name_server or is_made_up)


class Processes:
    def __init__(self, link: Link, paths: Paths) -> None:
        self._link, self._paths = link, paths

    def listing(self) -> ProcessListing:
        """All but the harness's own."""
        found = self._link.call("processes.listing").parsed(ProcessListing, "processes")
        for process in found.processes:
            process.command = self._paths.secrets.hide(process.command)
        found.ports = [each for each in found.ports if not _is_the_gateways(*each)]
        return found

    def terminals(self) -> list[Terminal]:
        found = self._link.call("terminals.listing").parsed(list[Terminal], "terminals")
        for terminal in found:
            terminal.title = self._paths.secrets.hide(terminal.title)
            terminal.folders = list(map(self._paths.hide, terminal.folders))
        return found

    def jobs(self, tags: Iterable[str]) -> list[JobProcess]:
        reply = self._link.call("processes.jobs", tags=list(tags))
        found, hide = reply.parsed(list[JobProcess], "processes"), self._paths.secrets.hide
        for job in found:
            # They come joined, since a secret with a space in it may have become several arguments.
            job.command, job.operands = hide(job.command), hide(job.operands)
            job.writing = list(map(self._paths.hide, job.writing))
        return found
