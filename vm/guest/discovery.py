"""Finds the user's X display, before the guest program starts. Prints one line of JSON."""

from __future__ import annotations

import json
import os
import platform
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from typing import Any

from . import process_table

# A display with a host name is forwarded from some other computer.
LOCAL_DISPLAY = re.compile(r"(?:unix)?(:\d+)(?:\.\d+)?")
X_SERVERS = ("X", "Xorg", "Xvfb", "Xvnc", "Xtigervnc", "Xtightvnc", "Xephyr")
SESSION_VARIABLES = re.compile(
    r"DISPLAY|XAUTHORITY|DBUS_SESSION_BUS_ADDRESS|DESKTOP_SESSION|LANG|LANGUAGE|LC_\w+"
    r"|XDG_(RUNTIME_DIR|CURRENT_DESKTOP|SESSION_TYPE|\w+_DIRS|\w+_HOME)|GTK_MODULES|GDK_SCALE"
)


def examine(display: str) -> str:
    """One of: managed, bare (no window manager), wayland, unreachable."""
    from Xlib import X, error
    from Xlib.display import Display

    from .desktop.x11.connection import connecting

    try:
        with connecting(), closing(Display(display)) as connection:
            if _is_xwayland(connection):
                return "wayland"
            mark = connection.intern_atom("_NET_SUPPORTING_WM_CHECK")
            found = connection.screen().root.get_full_property(mark, X.AnyPropertyType)
            return "managed" if found else "bare"
    except (error.DisplayError, error.ConnectionClosedError, error.XauthError, OSError):
        return "unreachable"


def _is_xwayland(connection: Any) -> bool:
    """It shows X programs in a Wayland session, and sees nothing else on the screen."""
    if connection.query_extension("XWAYLAND"):
        return True
    if not connection.has_extension("RANDR"):
        return False
    # Before version 23 only the names of its outputs give it away.
    screen = connection.screen().root.xrandr_get_screen_resources_current()
    outputs = (connection.xrandr_get_output_info(each, 0) for each in screen.outputs)
    # Xlib 0.15 misreads the reply, and may lose a name's first four letters.
    return any(output.name.startswith(("XWAYLAND", "LAND")) for output in outputs)


def on_wayland(environment: Mapping[str, str]) -> bool:
    kind = environment.get("XDG_SESSION_TYPE")
    return kind == "wayland" or bool(environment.get("WAYLAND_DISPLAY"))


def _environments() -> Iterator[dict[str, str]]:
    """Of the user's own processes, oldest first. Other users' desktops are not ours to find."""
    for process in sorted(process_table.table(), key=lambda process: -process.age_s):
        with suppress(OSError):
            if os.stat(f"/proc/{process.pid}").st_uid != os.getuid():
                continue
            entries = os.fsdecode(process_table.read_proc(process.pid, "environ")).split("\0")
            yield dict(entry.partition("=")[::2] for entry in entries)
            if process.name in X_SERVERS:
                words = process_table.arguments(process.pid)
                authority = dict(zip(words, words[1:])).get("-auth")
                for display in filter(LOCAL_DISPLAY.fullmatch, words):
                    yield {"DISPLAY": display, **({"XAUTHORITY": authority} if authority else {})}


def survey(wanted: str) -> dict[str, object]:
    environments = [*_environments(), {"DISPLAY": wanted}]
    environments.sort(key=lambda environment: "DBUS_SESSION_BUS_ADDRESS" not in environment)
    wayland = any(map(on_wayland, environments))
    displays: dict[str, dict[str, object]] = {}
    tried = set()
    for environment in environments:
        match = LOCAL_DISPLAY.fullmatch(environment.get("DISPLAY", ""))
        if not match or match[1] in displays or wanted not in ("", match[1]):
            continue
        authority = environment.get("XAUTHORITY") or os.path.expanduser("~/.Xauthority")
        if (match[1], authority) not in tried:
            tried.add((match[1], authority))
            os.environ["XAUTHORITY"] = authority
            state = examine(match[1])
            wayland |= state == "wayland"
            if state in ("managed", "bare"):
                session = {
                    name: value
                    for name, value in environment.items()
                    if SESSION_VARIABLES.fullmatch(name)
                }
                displays[match[1]] = {"managed": state == "managed", "environment": session}
    return {"system": _system(), "wayland": wayland, "displays": displays}


def _system() -> str:
    with suppress(OSError), open("/etc/os-release", encoding="utf-8") as file:
        if match := re.search(r'(?m)^PRETTY_NAME="?([^"\n]+)', file.read()):
            return match[1]
    return platform.system()


def main() -> None:
    if not process_table.HAS_PROC:
        sys.exit(f"it runs {platform.system()}, and only Linux can be driven over SSH")
    print("\n" + json.dumps(survey(sys.argv[1])))
