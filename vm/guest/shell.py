"""Runs commands under keepers, and ends what an episode has left running."""

from __future__ import annotations

import hashlib
import marshal
import os
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from . import environments, process_table, shield, watching
from .keeper import NAME_PREFIX
from .operations import Call, Refusal, on_detach, operation
from .spawning import home, spawn

TAG_VARIABLE = "LONGDESK_EPISODE"
LOG_FOLDER = os.path.join("~", ".cache", "longdesk", "output")
LONGEST_POLL_S = 4.0
FORGOTTEN_AFTER_S = 120

_idle_keepers: list[subprocess.Popen[bytes]] = []
_jobs: dict[str, Job] = {}
_unfinished: set[str] = set()
_leaders: dict[int, str] = {}
"""Off Linux, the tag of each command whose keeper is staying with what it left, by its pid."""


def _keeper_name(tag: str) -> str:
    """A process name holds 15 characters."""
    return (NAME_PREFIX + hashlib.sha256(tag.encode()).hexdigest())[:15]


def _new_keeper() -> subprocess.Popen[bytes]:
    package = __name__.rpartition(".")[0]
    root = Path(__file__).parents[package.count(".") + 1]
    start = f"import sys; sys.path[0:0] = sys.argv[1:]; from {package}.keeper import main; main()"
    without_site = ["-S"] if process_table.HAS_PROC else []
    with shield.passing_on(shield.HARNESS):
        return subprocess.Popen(
            [sys.executable, "-I", *without_site, "-X", "utf8", "-c", start, str(root)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=root.anchor,
            start_new_session=True,
        )


def _take_keeper() -> subprocess.Popen[bytes]:
    with suppress(IndexError):
        while (keeper := _idle_keepers.pop()).poll() is not None:
            continue
        return keeper
    return _new_keeper()


class Job:
    def __init__(
        self, tag: str, request: dict[str, Any], needs: ExitStack, changes: watching.Changes
    ) -> None:
        """`needs` is closed when the command has ended."""
        self._changes = changes
        self.tag, self.ended_at = tag, float("inf")
        self._output: list[str] = []
        self._result: dict[str, Any] | None = None
        self._changed = threading.Condition()
        self._keeper, self._needs = _take_keeper(), needs
        assert self._keeper.stdin and self._keeper.stdout
        self._requests, self._reports = self._keeper.stdin, self._keeper.stdout
        with suppress(BrokenPipeError):
            self._requests.write(marshal.dumps(request))
            self._requests.flush()
        threading.Thread(target=self._listen, daemon=True).start()

    def stop(self) -> None:
        with self._changed, suppress(OSError):
            if self._result is None:
                self._requests.close()

    def news(self, call: Call, seen: int) -> dict[str, Any]:
        """Wait for output past the first `seen` pieces, or for the result."""
        deadline = time.monotonic() + LONGEST_POLL_S
        with self._changed:
            while not (self._result or self._output[seen:] or time.monotonic() > deadline):
                if call.cancelled.is_set():
                    self.stop()
                self._changed.wait(0.05)
            if self._result and "error" in self._result:
                raise Refusal(f"The command could not be run to its end: {self._result['error']}.")
            return {"output": self._output[seen:], "result": self._result}

    def _listen(self) -> None:
        try:
            while "output" in (report := marshal.load(self._reports)):
                with self._changed:
                    self._output.append(report["output"])
                    self._changed.notify_all()
        except (EOFError, ValueError):
            report = {"error": "the process that watched over it was killed", "spent": True}
        self._needs.close()
        if report.get("left_running") and not process_table.HAS_PROC:
            _leaders[report["leader"]] = self.tag
        report["changed"] = self._changes.end()
        with self._changed:
            reusable = not (report["spent"] or self._requests.closed)
            if reusable:
                _idle_keepers.append(self._keeper)
            self._result, self.ended_at = report, time.monotonic()
            self._changed.notify_all()
        if not reusable:
            if not _idle_keepers:
                _idle_keepers.append(_new_keeper())
            with suppress(OSError), self._keeper:  # Closes its pipes and waits for it.
                pass
            _leaders.pop(report.get("leader"), None)


@operation()
def start(
    call: Call,
    job: str,
    script: str,
    seconds: float,
    keep: list[int],
    clean: bool = False,
    tag: str = "",
    variables: dict[str, str] | None = None,
    hidden: dict[str, str] | None = None,
    watched: str = "",
) -> dict[str, Any]:
    """Run `script` in the shell, with the payload as input. A `tag` makes it an episode's command.

    With a `watched` folder, the result tells of changed files there and in the usual places.
    """
    needs = ExitStack()
    environment = environments.clean(needs) if clean else environments.desktop()
    if tag:
        _unfinished.add(tag)
        environment[TAG_VARIABLE] = tag
    request = {
        "name": _keeper_name(tag),
        "argv": environments.shell_running(script),
        "stdin": call.payload,
        "cwd": home(),
        "environment": {**environment, **(variables or {})},
        "timeout": seconds,
        "keep": keep,
        "clean": clean,
        "live": bool(tag),
        "log_folder": os.path.expanduser(LOG_FOLDER) if tag else "",
        "hidden": {text.encode(): mark.encode() for text, mark in (hidden or {}).items() if text},
    }
    for name, old in list(_jobs.items()):
        if time.monotonic() - old.ended_at > FORGOTTEN_AFTER_S:
            _jobs.pop(name, None)
    changes = watching.begin(call, watched) if watched else watching.Changes()
    started = _jobs[job] = Job(tag, request, needs, changes)
    news = started.news(call, 0)
    if news["result"]:
        _jobs.pop(job, None)
    return news


@operation(repeatable=True)
def poll(call: Call, job: str, seen: int) -> dict[str, Any]:
    if job not in _jobs:
        raise Refusal(
            "The guest program died while this command ran, so the command was ended and may "
            "have done part of its work. It was not repeated. Check before you try again."
        )
    return _jobs[job].news(call, seen)


@operation(repeatable=True)
def stop(call: Call, job: str) -> None:
    if found := _jobs.get(job):
        found.stop()


@operation()
def launch(call: Call, command: str) -> int:
    return spawn(environments.shell_running(command), env=environments.desktop()).pid


def tags_of(everyone: list[process_table.Process]) -> dict[process_table.Process, str | None]:
    """The episode that started each. macOS hides the variables of its own programs."""
    tags = {each: process_table.variable(each.pid, TAG_VARIABLE) for each in everyone}
    for leader, tag in list(_leaders.items()):
        tags.update(dict.fromkeys(process_table.started_by(leader, everyone), tag))
    return tags


def _left_by(tag: str) -> list[process_table.Process]:
    """The keepers' descendants. The variable finds those whose keeper has been killed."""
    everyone, name = process_table.table(), _keeper_name(tag)
    keepers = [process.pid for process in everyone if process.name == name]
    marked = [each for each, its_tag in tags_of(everyone).items() if its_tag == tag]
    ancestors = keepers + [process.pid for process in marked]
    return list({*marked, *process_table.descendants(everyone, ancestors)})


@operation(repeatable=True)
def count_running(call: Call, tag: str) -> int:
    return len(_left_by(tag))


@operation(repeatable=True)
def release(call: Call, tag: str) -> None:
    """The episode has finished, so what it left running is meant to stay."""
    _unfinished.discard(tag)


@operation(repeatable=True)
def end(call: Call, tag: str) -> list[str]:
    """Returns what could not be ended."""
    if not tag:
        raise Refusal("Only an episode's processes can be ended.")
    for job in list(_jobs.values()):
        if job.tag == tag:
            job.stop()
    survivors = process_table.end_all(lambda: _left_by(tag))
    _unfinished.discard(tag)
    return [f"{process.name} (pid {process.pid})" for process in survivors]


@on_detach
def _end_unfinished() -> None:
    for job in list(_jobs.values()):
        job.stop()
    for tag in list(_unfinished):
        end(Call(), tag)
