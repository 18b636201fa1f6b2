"""Commands on the guest."""

import secrets
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, TypedDict, Unpack

from pydantic import BaseModel, ValidationError

from longdesk.core.errors import GuestFault, Interruption, MachineError, ToolError
from longdesk.vm.computer import powershell
from longdesk.vm.guest.capture import LIVE_BYTES as LIVE_BYTES
from longdesk.vm.link import Link

KEPT_BYTES = 8 * 2**20
# The command comes through standard input: an argument has a size limit, and `pgrep -f NAME`
# would find the very shell that runs it.
READ_AND_RUN = 'IFS= read -r -d "" __command; eval "$__command"'


class Options(TypedDict, total=False):
    """The guest's `shell.start` explains them."""

    clean: bool
    tag: str
    variables: dict[str, str]
    hidden: dict[str, str]
    watched: str


class Output(BaseModel):
    head: str
    tail: str
    omitted: int
    """Bytes between head and tail. If there are none, all is in `head`."""
    log: str
    """The guest file that holds all of it, if one was needed."""

    @property
    def text(self) -> str:
        gap = f"\n[{self.omitted:,} bytes left out]\n" if self.omitted else ""
        return self.head + gap + self.tail


class ChangedFiles(BaseModel):
    """A few paths, each with the number of files that it stands for, or 0 if only for itself."""

    written: list[tuple[str, int]]
    deleted: list[tuple[str, int]]
    whole: bool
    """False if there were too many folders or changes to see them all."""
    in_office: list[str]
    """Written files that a LibreOffice window still shows as they were."""


class Outcome(BaseModel):
    exit_code: int
    ended_by: Literal["", "timeout", "flood", "stop", "cap"]
    cap: str = ""
    """Which of the sandbox's caps it went past, as a sentence that lacks its subject."""
    others_capped: list[str] = []
    """What else has been ended for that since the last command."""
    stdout: Output
    stderr: Output
    left_running: dict[int, str]
    changed: ChangedFiles


class News(BaseModel):
    output: list[str]
    result: Outcome | None


@dataclass(frozen=True)
class Completed:
    exit_code: int
    """128 plus the signal's number if one ended it."""
    stdout: str
    stderr: str
    timed_out: bool


class Shell:
    def __init__(self, link: Link) -> None:
        self._link = link

    def run(
        self,
        command: str,
        *,
        timeout: float,
        clean: bool = False,
        stdin: bytes = b"",
        variables: Mapping[str, str] = {},
    ) -> Completed:
        """Run one command in the home folder. What it starts in the background stays up.

        With `clean`, nothing that the guest's user can write decides which programs and modules
        the command gets. `timeout` is in seconds on a machine of ordinary speed.
        """
        script, stdin = READ_AND_RUN, encoded(command) + b"\0" + stdin
        if self._link.hello.system == "win32":
            script, stdin = powershell.READ_AND_RUN, powershell.payload(encoded(command), variables)
        seconds = timeout * self._link.slowness
        outcome = self.run_script(script, stdin, seconds, clean=clean, variables=dict(variables))
        # A command may catch the signal and exit with 0, but it has not done its work.
        exit_code = outcome.exit_code or (124 if outcome.ended_by else 0)
        stderr = outcome.stderr.text + f"\nThe command {outcome.cap}\n" * bool(outcome.cap)
        return Completed(exit_code, outcome.stdout.text, stderr, outcome.ended_by == "timeout")

    def run_script(
        self,
        script: str,
        stdin: bytes,
        seconds: float,
        keep: tuple[int, int] = (KEPT_BYTES, KEPT_BYTES),
        on_output: Callable[[str], None] = lambda text: None,
        **options: Unpack[Options],
    ) -> Outcome:
        """`keep` is how many bytes to keep at each end of the two streams."""
        link, job, seen = self._link, secrets.token_hex(8), 0
        start: dict[str, Any] = {"script": script, "seconds": seconds, "keep": keep, **options}
        try:
            reply = link.call("shell.start", payload=stdin, job=job, **start)
            while True:
                news = News.model_validate(reply.value)
                if news.output:
                    seen += len(news.output)
                    on_output("".join(news.output))
                if news.result:
                    return news.result
                reply = link.call("shell.poll", job=job, seen=seen)
        except ValidationError as error:
            message = "The guest program's answer about a command makes no sense."
            raise GuestFault(message) from error
        except (Interruption, KeyboardInterrupt):
            with link.unwatched(), suppress(MachineError):
                link.call("shell.stop", job=job, timeout=0.5)
            raise

    def launch(self, command: str) -> None:
        """Start a bash command that belongs to no episode, and neither wait for it nor listen."""
        self._link.call("shell.launch", command=encoded(command).decode())

    def start_watching(self, folder: str) -> None:
        """Returns at once, and saves the first command that has it `watched` a wait."""
        self._link.call("watching.prepare", folder=folder)

    def how_to_install(self, programs: list[str], modules: list[str]) -> list[str]:
        """A sentence for each of these that the machine lacks, if we know its package."""
        reply = self._link.call("software.advice", programs=programs, modules=modules)
        return reply.parsed(list[str], "software")

    def has_processes(self, tag: str) -> bool:
        return bool(self._link.call("shell.count_running", tag=tag).value)

    def release_processes(self, tag: str) -> None:
        """Let all that the episode with this tag left running outlive it."""
        with self._link.unwatched():
            self._link.call("shell.release", tag=tag)

    def end_processes(self, tag: str) -> None:
        """End all that the episode with this tag left running in the shell, and nothing else."""
        with self._link.unwatched():
            survivors = self._link.call("shell.end", tag=tag).value
        if survivors:
            raise GuestFault(f"These could not be ended: {', '.join(map(str, survivors))}.")


def encoded(command: str) -> bytes:
    if "\0" in command:
        raise ToolError(r"A command cannot hold a NUL character. Write it as printf '\0'.")
    return command.encode(errors="replace")
