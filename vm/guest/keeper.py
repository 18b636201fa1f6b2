"""A small process that runs one command at a time and stays with whatever that leaves running.

It is apart from the guest program, so background jobs can go on printing when that restarts. On
Linux it adopts its command's orphans, so all that the command started stays its descendant,
however it detaches. Its process name says which episode they belong to. Elsewhere they are known
by the command's session, or on Windows by its job.

Requests and reports are marshalled over standard input and output. The end of input means stop.
"""

from __future__ import annotations

import marshal
import os
import select
import signal
import subprocess
import sys
import threading
import time
from codecs import getincrementaldecoder
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from . import process_table, shield, warden
from .capture import LOG_LIMIT, Capture

if sys.platform == "win32":
    from .win32 import commands

NAME_PREFIX = "keeper-"
IDLE_NAME = NAME_PREFIX + "idle"
PR_SET_NAME, PR_SET_CHILD_SUBREAPER = 15, 36
STRAGGLERS_S = 0.2
FIRST_REPORT_S = 0.2
ORPHANS_S = 2.0
REQUESTS, REPORTS = 0, 1


def _report(message: dict[str, Any]) -> None:
    with suppress(OSError), open(REPORTS, "wb", closefd=False) as reports:
        reports.write(marshal.dumps(message))


def _read(descriptor: int) -> bytes | None:
    """None if there is nothing yet, and empty at the end."""
    if sys.platform == "win32":
        return commands.read(descriptor)
    try:
        return os.read(descriptor, 2**18)
    except BlockingIOError:
        return None


def _set_blocking(descriptor: int, blocking: bool) -> None:
    if sys.platform != "win32":
        os.set_blocking(descriptor, blocking)


class Command:
    def __init__(self, request: dict[str, Any], child_ended: int) -> None:
        self._timeout, self._child_ended = request["timeout"], child_ended
        self._input = memoryview(request["stdin"])
        self._stdout = Capture(request["keep"][0], request["hidden"], request["log_folder"])
        self._stderr = Capture(request["keep"][1])
        self._live = getincrementaldecoder("utf-8")("replace") if request["live"] else None
        self._began, self._is_watched = time.time(), request["live"]
        shield.pass_on(shield.CHECK if request["clean"] else ())
        start: Callable[..., subprocess.Popen[bytes]] = subprocess.Popen
        if sys.platform == "win32":
            start = partial(commands.Process, keeps_state=request["live"])
        self._process = start(
            request["argv"],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=request["cwd"],
            env=request["environment"],
            start_new_session=True,
        )
        assert self._process.stdin and self._process.stdout and self._process.stderr
        self._stdin, self._output = self._process.stdin, self._process.stdout
        self._open = {self._output: self._stdout, self._process.stderr: self._stderr}
        for pipe in (self._stdin, *self._open):
            _set_blocking(pipe.fileno(), False)
        self._is_quiet = True
        if sys.platform == "win32":  # There a write waits for its reader.
            threading.Thread(target=self._feed, daemon=True).start()

    def run(self) -> dict[str, Any]:
        ended_by = self._wait()
        if ended_by:
            process_table.end_all(self._family)
        self._drain()
        cap, others = warden.ask(self._began, for_others=self._is_watched)
        left = self._family() if self._reap() or not process_table.HAS_PROC else []
        self._is_awaited = bool(left) and not process_table.HAS_PROC
        if self._output in self._open:
            self._stdout.start_log()
        else:
            self._stdout.add(b"", last=True)
        self._report_output()
        code = self._process.returncode
        return {
            "exit_code": 137 if code is None else 128 - code if code < 0 else code,
            "ended_by": "cap" if cap else ended_by,
            "cap": cap,
            "others_capped": others,
            "stdout": self._stdout.summary(),
            "stderr": self._stderr.summary(),
            "left_running": {process.pid: process.name for process in left[:20]},
            "leader": self._process.pid,
            "spent": bool(left or self._open),
        }

    def stay(self) -> None:
        """Until the last background program has ended and said all that it had to say."""
        while self._reap() or self._open:
            self._pump(60)
        while self._is_awaited and self._family():
            time.sleep(ORPHANS_S)
        self._stdout.close()

    def _wait(self) -> str:
        """Until the command exits, or must be ended for the reason returned."""
        now = time.monotonic()
        deadline, pause, next_report = now + self._timeout, FIRST_REPORT_S, now + FIRST_REPORT_S
        while self._process.returncode is None:
            if now >= deadline:
                return "timeout"
            if self._stdout.size + self._stderr.size > LOG_LIMIT:
                return "flood"
            if _read(REQUESTS) == b"":
                return "stop"
            if now >= next_report:
                # Reports grow rarer, so that an hour of chatter makes under a hundred.
                pause *= 1.1 if self._report_output() else 1
                next_report = now + pause
            self._pump(min(deadline, next_report) - now, REQUESTS)
            self._reap()
            now = time.monotonic()
        return ""

    def _drain(self) -> None:
        """Background jobs hold the pipes open, so their end is awaited only for a moment."""
        self._stdin.close()
        deadline = time.monotonic() + STRAGGLERS_S
        self._pump(0)
        while self._output in self._open and (left := deadline - time.monotonic()) > 0:
            self._pump(left)
        self._pump(0)

    def _pump(self, seconds: float, *also: int) -> None:
        if os.name == "posix":
            writing = [] if self._stdin.closed else [self._stdin]
            reading = [pipe.fileno() for pipe in self._open]
            select.select([*reading, self._child_ended, *also], writing, [], seconds)
            _read(self._child_ended)
            if not self._stdin.closed:
                self._feed()
        elif self._is_quiet:
            time.sleep(min(seconds, 0.005))
        self._is_quiet = True
        for pipe, capture in list(self._open.items()):
            chunk = _read(pipe.fileno())
            if chunk is not None:
                capture.add(chunk, last=not chunk)
                self._is_quiet = False
            if chunk == b"":
                del self._open[pipe]
                pipe.close()

    def _feed(self) -> None:
        try:
            self._input = self._input[self._stdin.write(self._input) or 0 :]
        except (OSError, ValueError):
            self._stdin.close()
        if not self._input:
            self._stdin.close()

    def _reap(self) -> bool:
        """Collect the children that have ended, and say whether any is left."""
        if os.name != "posix":
            return self._process.poll() is None
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self._process.pid:
                    self._process.returncode = os.waitstatus_to_exitcode(ended[1])
        except ChildProcessError:
            return False
        return True

    def _family(self) -> list[process_table.Process]:
        if not process_table.HAS_PROC:
            return process_table.started_by(self._process.pid, process_table.table())
        return process_table.descendants(process_table.table(), [os.getpid()])

    def _report_output(self) -> bool:
        text = self._live.decode(self._stdout.take_unseen()) if self._live else ""
        if text:
            _report({"output": text})
        return bool(text)


def _listen_to_signals() -> int:
    """Returns a descriptor that becomes readable when a child ends."""
    if os.name != "posix":
        return -1
    woken, wake = os.pipe()
    for descriptor in (woken, wake):
        os.set_blocking(descriptor, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    # A careless `pkill -f python` must not end us. Commands would inherit an ignored signal, but
    # a handled one is back to its default in them.
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        signal.signal(number, lambda *_: None)
    return woken


def main() -> None:
    if shield.is_up():
        warden.hold_below_harness(os.getpid())
    shield.prctl(PR_SET_CHILD_SUBREAPER, 1)
    child_ended = _listen_to_signals()
    while True:
        shield.prctl(PR_SET_NAME, IDLE_NAME.encode())
        _set_blocking(REQUESTS, True)
        try:
            request = marshal.load(sys.stdin.buffer)
        except EOFError:
            return
        _set_blocking(REQUESTS, False)
        shield.prctl(PR_SET_NAME, request["name"].encode())
        try:
            command = Command(request, child_ended)
        except (OSError, ValueError) as error:
            _report({"error": str(error), "spent": False})
            continue
        result = command.run()
        _report(result)
        command.stay()
        if result["spent"]:
            return
