"""The programs that run on the guest."""

from collections.abc import Iterable
from dataclasses import dataclass

from pydantic import BaseModel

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


class _Tagged(BaseModel):
    pid: int
    parent: int
    tag: str
    arguments: list[str]
    script: str
    writing: list[str]
    serves: bool


@dataclass(frozen=True)
class JobProcess:
    """A process that an episode left running."""

    pid: int
    parent: int
    tag: str
    command: str
    operands: str
    """What may name the files that it works on: its arguments, and its script's text."""
    writing: list[str]
    serves: bool


class Processes:
    def __init__(self, link: Link, paths: Paths) -> None:
        self._link, self._paths = link, paths

    def listing(self) -> ProcessListing:
        """All but the harness's own."""
        found = self._link.call("processes.listing").parsed(ProcessListing, "processes")
        for process in found.processes:
            process.command = self._paths.secrets.hide(process.command)
        return found

    def jobs(self, tags: Iterable[str]) -> list[JobProcess]:
        reply = self._link.call("processes.jobs", tags=list(tags))
        return list(map(self._job, reply.parsed(list[_Tagged], "processes")))

    def _job(self, found: _Tagged) -> JobProcess:
        # Joined first, since a secret with a space in it may have become several arguments.
        command = self._paths.secrets.hide(" ".join(found.arguments))
        # A script is the program, and not what the program changes.
        operands = [*found.arguments[1 + bool(found.script) :], found.script]
        text = self._paths.secrets.hide(" ".join(operands))
        writing = list(map(self._paths.hide, found.writing))
        return JobProcess(found.pid, found.parent, found.tag, command, text, writing, found.serves)
