"""Commands on the guest."""

import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from longdesk.core.errors import Interruption, MachineError, ToolError
from longdesk.vm.computer import Computer
from longdesk.vm.link import GuestFault

KEPT_BYTES = 8 * 2**20
# The command comes through standard input: an argument has a size limit, and `pgrep -f NAME`
# would find the very shell that runs it.
READ_AND_RUN = 'IFS= read -r -d "" __command; eval "$__command"'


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


def run(
    computer: Computer, command: str, *, timeout: float, clean: bool = False, stdin: bytes = b""
) -> Completed:
    """Run one bash command in the home folder. What it starts in the background stays up.

    With `clean`, nothing that the guest's user can write decides which programs and modules the
    command gets. `timeout` is in seconds on a machine of ordinary speed.
    """
    outcome = run_script(
        computer,
        READ_AND_RUN,
        encoded(command) + b"\0" + stdin,
        seconds=timeout * computer.slowness,
        keep=[KEPT_BYTES, KEPT_BYTES],
        clean=clean,
    )
    timed_out = outcome.ended_by == "timeout"
    # A command may catch the signal and exit with 0, but it has not done its work.
    exit_code = outcome.exit_code or (124 if outcome.ended_by else 0)
    stderr = outcome.stderr.text + f"\nThe command {outcome.cap}\n" * bool(outcome.cap)
    return Completed(exit_code, outcome.stdout.text, stderr, timed_out)


def launch(computer: Computer, command: str) -> None:
    """Start a bash command that belongs to no episode, and neither wait for it nor listen."""
    computer.link.call("shell.launch", command=encoded(command).decode())


def end_processes(computer: Computer, tag: str) -> None:
    """End all that the episode with this tag left running in the shell, and nothing else."""
    with computer.link.unwatched():
        survivors = computer.link.call("shell.end", tag=tag).value
    if survivors:
        raise GuestFault(f"These could not be ended: {', '.join(map(str, survivors))}.")


def encoded(command: str) -> bytes:
    if "\0" in command:
        raise ToolError(r"A command cannot hold a NUL character. Write it as printf '\0'.")
    return command.encode(errors="replace")


def run_script(
    computer: Computer,
    script: str,
    stdin: bytes,
    on_output: Callable[[str], None] = lambda text: None,
    **options: Any,
) -> Outcome:
    """`options` are those of the guest's `shell.start`."""
    link, job, seen = computer.link, secrets.token_hex(8), 0
    try:
        reply = link.call("shell.start", payload=stdin, job=job, script=script, **options)
        while True:
            news = News.model_validate(reply.value)
            if news.output:
                seen += len(news.output)
                on_output("".join(news.output))
            if news.result:
                return news.result
            reply = link.call("shell.poll", job=job, seen=seen)
    except ValidationError as error:
        raise GuestFault("The guest program's answer about a command makes no sense.") from error
    except (Interruption, KeyboardInterrupt):
        with link.unwatched(), suppress(MachineError):
            link.call("shell.stop", job=job, timeout=0.5)
        raise
