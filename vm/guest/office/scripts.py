"""Has LibreOffice run a Python script on a document, and watches over it.

The script runs in LibreOffice's process, as a macro does. From another process, each cell costs
a millisecond, which is seventy times as much.

The price is that a script which crashes that process takes other documents' unsaved work with it.
Output of programs that a script starts is not captured. A snap or Flatpak cannot be reached.
"""

from __future__ import annotations

import json
import os
import signal
import sys
import time
from contextlib import suppress
from typing import Any

from .. import software, watching
from ..capture import Capture
from ..environments import display
from ..operations import Call, Pace, Refusal, on_detach, operation
from ..shell import LOG_FOLDER, TAG_VARIABLE
from . import documents
from .connection import connect, inside, running, started_here
from .urp import Remote

START_S = 60.0
ANSWER_S = 10.0
WINDING_UP_S = 10.0
QUIT_S = 5.0
BUSY = "LibreOffice is busy and does not answer."
CHECK = "Check what the script has done before you go on."
STILL_BUSY = f"{BUSY} The script is stopped once that ends. {CHECK}"
ENDED = f"LibreOffice did not answer and was ended. The next call starts a new one. {CHECK}"
CRASHED = "LibreOffice ended during the script. What its documents had not saved is lost."
NO_PYTHON = "LibreOffice cannot run Python here. "


@operation()
def run(
    call: Call,
    path: str,
    script: str,
    folder: str,
    watched: str,
    seconds: float,
    keep: int,
    tag: str,
    variables: dict[str, str],
    hidden: dict[str, str],
) -> dict[str, Any]:
    if sys.platform == "win32":
        raise Refusal("LibreOffice cannot be scripted this way on Windows.")
    marks = {text.encode(): mark.encode() for text, mark in hidden.items()}
    output = Capture(keep, marks, os.path.expanduser(LOG_FOLDER))
    request = {
        "path": path,
        "script": script,
        "folder": folder,
        "seconds": seconds,
        "slowness": call.slowness,
        "variables": {**variables, TAG_VARIABLE: tag},
    }
    pid, request["outdated"], notes = _holder(path, call)
    changes = watching.begin(call, watched)
    try:
        with connect(START_S * call.slowness, pid) as bridge:
            if not (helper := inside(bridge)):
                raise Refusal(NO_PYTHON + software.missing_module("uno"))
            result = _follow(helper, request, output, call)
    except OSError as error:
        raise Refusal(f"Not run: LibreOffice did not start or does not answer ({error}).") from None
    finally:
        changed = changes.end(by_office=True)
        output.add(b"", last=True)
        output.close()
    if app := result.pop("missing_app", ""):
        notes.append(software.missing_program(app))
    result["notes"] += notes
    return {**result, "output": output.summary(), "changed": changed}


def _holder(path: str, call: Call) -> tuple[int | None, bool, list[str]]:
    """The process that shows the document, whether its file is newer, and what else to say."""
    for pid, windows in documents.windows_by_process().items():
        try:
            with connect(ANSWER_S * call.slowness, pid) as bridge:
                for document in documents.each_document(bridge):
                    own = documents.path_of(document)
                    if not own and document.getTitle() == os.path.basename(path):
                        return pid, False, _allowed_dialogs(windows)
                    if documents.is_same_file(own, path):
                        return pid, documents.is_outdated(document), _allowed_dialogs(windows)
        except OSError:
            raise Refusal(f"Not run: {BUSY}") from None
    return None, False, []


def _allowed_dialogs(windows: list[Any]) -> list[str]:
    found = documents.dialogs(windows)
    for window, modal in found:
        if modal:
            raise Refusal(
                f"Not run: LibreOffice is waiting in the dialog {window.title!r}, which must be "
                "answered on the screen first."
            )
    return [f"LibreOffice also shows the dialog {window.title!r}." for window, _ in found]


def _follow(helper: Remote, request: dict[str, Any], output: Capture, call: Call) -> dict[str, Any]:
    in_use = helper.bridge.service("frame.Desktop").getFrames().getCount()
    own_dialogs = OwnDialogs(request["script"])
    give_up = time.monotonic() + request["seconds"] + WINDING_UP_S * call.slowness
    helper.start(json.dumps(request))
    try:
        while (left := give_up - time.monotonic()) > 0:
            helper.bridge.connection.settimeout(left)
            news = json.loads(helper.news(call.cancelled.is_set() or bool(own_dialogs.notes)))
            output.add(news["output"].encode(errors="replace"))
            own_dialogs.cancel(call, last=bool(news["result"]))
            if result := news["result"]:
                failed = result["failed"] or bool(own_dialogs.notes)
                return {**result, "failed": failed, "notes": [*own_dialogs.notes, *result["notes"]]}
    except ConnectionError:
        return {"failed": True, "notes": [CRASHED]}
    except OSError:
        pass
    return {
        "failed": True,
        "notes": [ENDED if not in_use and _end_frozen(call.pace) else STILL_BUSY],
    }


def _end_frozen(pace: Pace) -> bool:
    """Only one that scripts alone have used, and which so holds nobody's unsaved work."""
    frozen = started_here() - documents.windows_by_process().keys()
    for pid in frozen:
        os.killpg(os.getpgid(pid), signal.SIGKILL)
    pace.regardless().until(lambda: frozen.isdisjoint(running()), QUIT_S)
    return bool(frozen)


class OwnDialogs:
    """Cancels those that a script opens, since whoever wrote it has no screen to answer them on."""

    def __init__(self, script: str) -> None:
        self.notes: list[str] = []
        # Any other dialog that appears meanwhile is a person's.
        self._may_open = any(word in script.lower() for word in ("dispatch", "execute"))
        self._known = {window.id for window in self._showing()}

    def _showing(self) -> list[Any]:
        processes = documents.windows_by_process() if self._may_open else {}
        return [each for windows in processes.values() for each, _ in documents.dialogs(windows)]

    def cancel(self, call: Call, *, last: bool) -> None:
        if not (self._may_open and display()):
            return
        from ..desktop.activity import ACTIVITY
        from ..desktop.session import desktop

        pace = call.pace.regardless()
        if last:  # Most commands return before their dialog shows.
            ACTIVITY.wait_for_rest(pace)
        for window in self._showing():
            if window.id not in self._known:
                self._known.add(window.id)
                self.notes.append(f"The script opened the dialog {window.title!r}: cancelled.")
                with desktop() as session:
                    session.windows.close(window.id)
                pace.until(lambda: self._known.isdisjoint(w.id for w in self._showing()), 1)


@operation(repeatable=True)
def release(call: Call) -> None:
    """Ends a LibreOffice that was started for scripts, unless something has been opened in it."""
    for pid in started_here():
        with suppress(OSError, Refusal):
            if pid not in documents.windows_by_process():
                _end(pid, call.pace.regardless())


def _end(pid: int, pace: Pace) -> None:
    with connect(documents.ANSWER_S * pace.slowness, pid) as bridge:
        desktop = bridge.service("frame.Desktop")
        # A script that was just stopped has yet to close its document.
        if pace.until(lambda: not desktop.getFrames().getCount(), documents.ANSWER_S):
            with suppress(ConnectionError):
                desktop.terminate()
            # One that is still ending would take the next file that is opened with it.
            pace.until(lambda: pid not in running(), QUIT_S)


@on_detach
def _release() -> None:
    release(Call())
