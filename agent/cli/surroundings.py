"""Makes up for closed standard streams, and for a locale without UTF-8."""

import io
import os
import sys


def settle() -> None:
    _open_closed_streams()
    if sys.getfilesystemencoding() == "ascii" and os.environ.get("PYTHONUTF8") != "1":
        # ASCII gives no meaning to most of an argument's bytes, so they are taken as UTF-8. Python
        # decides that only as it starts. Any other locale names the user's real encoding.
        os.environ["PYTHONUTF8"] = "1"
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every locale has every character.


def _open_closed_streams() -> None:
    """The next file to be opened would take a closed stream's number, and get what is printed."""
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            descriptor = os.open(os.devnull, os.O_RDWR)
            os.set_inheritable(descriptor, True)
            mode = "w" if number else "r"
            stream = open(descriptor, mode, encoding="utf-8", errors="replace", closefd=False)  # noqa: SIM115
            setattr(sys, name, stream)
