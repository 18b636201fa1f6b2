"""Runs one script on a thread of its own, and stops it when its time is up or nobody listens."""

from __future__ import annotations

import ctypes
import io
import os
import re
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import asdict
from typing import Any

from . import failures, files
from .api import MissingApp, Problem, arguments_of, path_of, service
from .edits import HOOK, compiled
from .names import namespace
from .subject import Account, Subject

NEWS_S = 0.2
TICK_S = 0.05
UNHEARD_S = 5.0
STOPPING_S = 1.0
MOST_OUTPUT = 2**24
INTERFACES = re.compile(r", supportedInterfaces=\{[\w.,]*\}")
"""In how an object prints. They fill a page."""

_one_at_a_time = threading.Lock()


class Stopped(BaseException):
    pass


class Output(io.TextIOBase):
    def __init__(self) -> None:
        self.size = 0
        self._pieces: list[str] = []

    def write(self, text: str) -> int:
        if self.size <= MOST_OUTPUT:
            self._pieces.append(INTERFACES.sub("", text))
        self.size += len(text)
        return len(text)

    def take(self) -> str:
        taken = self._pieces[:]
        del self._pieces[: len(taken)]
        return "".join(taken)


class Run:
    def __init__(
        self,
        path: str,
        script: str,
        folder: str,
        seconds: float,
        slowness: float,
        variables: dict[str, str],
        outdated: bool,
    ) -> None:
        self._script, self._seconds, self._slowness = script, seconds, slowness
        self._began, self._unheard_s = time.monotonic(), 0.0
        self._output = Output()
        self._result: dict[str, Any] | None = None
        self._told_to_stop, self._failed = False, True
        place = (path, outdated, folder, variables)
        self._supervisor = threading.Thread(target=self._supervise, args=place, daemon=True)
        self._supervisor.start()

    def news(self, stop: bool) -> dict[str, Any]:
        self._unheard_s, self._told_to_stop = 0.0, stop
        self._supervisor.join(NEWS_S)
        result = self._result
        return {"output": self._output.take(), "result": result}

    def _supervise(self, path: str, outdated: bool, folder: str, variables: dict[str, str]) -> None:
        if not _one_at_a_time.acquire(timeout=STOPPING_S * self._slowness):
            self._result = asdict(Account(["Not run: an earlier script is still busy."]))
            return
        account = Account()
        notes = account.notes
        try:
            code = compiled(self._script)
            with _closing_strays(account):
                subject = Subject(path, self._script, outdated, account)
                try:
                    with _surroundings(folder, variables, self._output):
                        notes += self._watch(code, namespace(subject))
                finally:
                    account.failed = self._failed
                    subject.finish()
        except SyntaxError as error:
            self._output.write("".join(traceback.format_exception_only(type(error), error)))
            notes.append("Not run.")
        except MissingApp as missing:
            account.missing_app = str(missing)
        except Problem as problem:
            notes.append(f"Not run: {problem}")
        except Exception as error:  # noqa: BLE001  (the guest program must hear of it)
            account.failed = True
            notes.append(f"Check the document, for this went wrong: {failures.described(error)}")
        finally:
            _one_at_a_time.release()
            self._result = asdict(account)

    def _watch(self, code: list[Any], names: dict[str, Any]) -> list[str]:
        worker = threading.Thread(target=self._execute, args=(code, names), daemon=True)
        if why := self._why_stop():
            return [why]
        worker.start()
        while worker.is_alive() and not (why := self._why_stop()):
            worker.join(TICK_S)
            # Not by the clock, since a long call of LibreOffice's can hold up all of Python.
            self._unheard_s += TICK_S
        if not why:
            return []
        frame = sys._current_frames().get(worker.ident or 0)
        self._output.write(
            failures.lines(self._script, traceback.extract_stack(frame) if frame else [])
        )
        threading.Thread(target=_interrupt, args=(worker,), daemon=True).start()
        worker.join(STOPPING_S * self._slowness)
        self._failed = True
        return [why]

    def _why_stop(self) -> str:
        if time.monotonic() - self._began > self._seconds:
            return f"It timed out after {self._seconds:g} s and was stopped."
        if self._output.size > MOST_OUTPUT:
            return "It printed without end and was stopped."
        unheard = self._unheard_s > UNHEARD_S * self._slowness
        return "It was stopped." if self._told_to_stop or unheard else ""

    def _execute(self, code: list[Any], names: dict[str, Any]) -> None:
        with suppress(Stopped):
            try:
                for part in code:
                    value = eval(part, names)
                if value is not None and type(value).__name__ != "pyuno":
                    print(value)
                self._failed = False
            except SystemExit as leaving:
                self._failed = bool(leaving.code)
                self._output.write(f"exit: {leaving.code}\n" * self._failed)
            except Stopped:
                raise
            except BaseException as error:  # noqa: BLE001
                self._output.write(failures.explained(self._script, error, names[HOOK].last_object))


def _interrupt(worker: threading.Thread) -> None:
    """Again and again, for it may catch everything. A call that blocks has to return first."""
    started = time.monotonic()
    while worker.is_alive():
        ident = ctypes.c_ulong(worker.ident or 0)
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ident, ctypes.py_object(Stopped))
        worker.join(0.001 if time.monotonic() - started < STOPPING_S else 0.1)


@contextmanager
def _surroundings(folder: str, variables: dict[str, str], output: Any) -> Iterator[None]:
    """They are the whole process's, so they are put back."""
    earlier, stdin = {name: os.environ.get(name) for name in variables}, sys.stdin
    try:
        with suppress(OSError):
            os.chdir(folder)
        os.environ.update(variables)
        sys.stdin = io.StringIO()
        with redirect_stdout(output), redirect_stderr(output):
            yield
    finally:
        sys.stdin = stdin
        os.chdir(os.path.expanduser("~"))
        for name, value in earlier.items():
            os.environ.pop(name, None)
            os.environ.update({} if value is None else {name: value})


@contextmanager
def _closing_strays(account: Account) -> Iterator[None]:
    """Other documents that the script loaded with no window would keep their locks for ever."""
    desktop = service("frame.Desktop")
    before = list(desktop.getComponents())
    try:
        yield
    finally:
        for other in list(desktop.getComponents()):
            if other in before or not hasattr(other, "getArgs"):
                continue
            has_screen = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
            if arguments_of(other).get("Hidden") or not has_screen:
                if other.isModified():
                    account.unsaved = True
                    account.notes.append(f"Edits to {path_of(other) or other.Title} are dropped.")
                files.close(other)
