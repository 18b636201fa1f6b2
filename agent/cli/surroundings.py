"""Makes up for closed standard streams, a locale without UTF-8, and arguments that all can read."""

import io
import json
import os
import sys

ARGUMENTS = "_LONGDESK_ARGUMENTS"


def settle() -> None:
    _open_closed_streams()
    if sys.getfilesystemencoding() == "ascii" and os.environ.get("PYTHONUTF8") != "1":
        # ASCII gives no meaning to most of an argument's bytes, so they are taken as UTF-8. Python
        # decides that only as it starts. Any other locale names the user's real encoding.
        os.environ["PYTHONUTF8"] = "1"
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
    _hide_receivers()
    if sys.platform == "win32":
        _settle_windows()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every locale has every character.


def _settle_windows() -> None:
    # A downloaded folder may hold its own `docker.exe`.
    os.environ["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and not os.environ.get("PYTHONIOENCODING"):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)  # Also in a pipe.


def _hide_receivers() -> None:
    """Every user can list a process's arguments, and on `local` so can the guest."""
    given = sys.argv[1:]
    if carried := os.environ.pop(ARGUMENTS, None):
        sys.argv[1:] = json.loads(carried)
    elif os.name == "posix" and any(each.partition("=")[0] == "--notify" for each in given):
        command = [sys.executable, *sys.orig_argv[1 : -len(given)], given[0].partition("=")[0]]
        os.execve(sys.executable, command, {**os.environ, ARGUMENTS: json.dumps(given)})


def _open_closed_streams() -> None:
    """The next file to be opened would take a closed stream's number, and get what is printed."""
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            descriptor = os.open(os.devnull, os.O_RDWR)
            os.set_inheritable(descriptor, True)
            mode = "w" if number else "r"
            stream = open(descriptor, mode, encoding="utf-8", errors="replace", closefd=False)  # noqa: SIM115
            setattr(sys, name, stream)
