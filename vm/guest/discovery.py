"""Finds the user's display, before the guest program starts. Prints one line of JSON."""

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
from .operations import Refusal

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


def examine_wayland(environment: Mapping[str, str]) -> str:
    """How its compositor is driven: wlroots or portal. Empty if it has neither, or is gone."""
    from .desktop.wayland import portal, protocols, wire

    if environment.get("WAYLAND_DISPLAY"):
        with suppress(OSError, Refusal), closing(wire.Wire(environment)) as compositor:
            if compositor.offered >= protocols.WLROOTS:
                return "wlroots"
            return "portal" if portal.is_offered(environment) else ""
    return ""


def wayland_variables(environment: Mapping[str, str]) -> dict[str, str]:
    """Only accessibility tells whose a window is, and some toolkits have it only if asked."""
    asked = "ACCESSIBILITY_ENABLED", "GNOME_ACCESSIBILITY", "QT_LINUX_ACCESSIBILITY_ALWAYS_ON"
    session = {"WAYLAND_DISPLAY": environment["WAYLAND_DISPLAY"], "XDG_SESSION_TYPE": "wayland"}
    return {**session, **dict.fromkeys(asked, "1")}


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
    # GNOME has a second X display for its own services, which leaves all others waiting.
    private = {one.get("GNOME_SETUP_DISPLAY") for one in environments} - {None}
    environments = [one for one in environments if one.get("DISPLAY") not in private]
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
                session = _session(environment)
                displays[match[1]] = {"managed": state == "managed", "environment": session}
    compositors = dict(_compositors(environments, wanted))
    found = {"displays": displays, "compositors": compositors}
    return {"system": _system(), "wayland": wayland, **found}


def _session(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if SESSION_VARIABLES.fullmatch(name)}


def _compositors(environments: list[dict[str, str]], wanted: str) -> Iterator[tuple[str, object]]:
    """Each by the process that knows most of its session."""
    tried = set()
    for environment in sorted(environments, key=lambda one: -len(_session(one))):
        name = os.path.basename(environment.get("WAYLAND_DISPLAY", ""))
        place = name, environment.get("XDG_RUNTIME_DIR")
        if name and wanted in ("", name) and place not in tried:
            tried.add(place)
            if way := examine_wayland(environment):
                session = {**_session(environment), **wayland_variables(environment)}
                yield name, {"way": way, "environment": session}


def _system() -> str:
    with suppress(OSError), open("/etc/os-release", encoding="utf-8") as file:
        if match := re.search(r'(?m)^PRETTY_NAME="?([^"\n]+)', file.read()):
            return match[1]
    return platform.system()


def main() -> None:
    if not process_table.HAS_PROC:
        sys.exit(f"it runs {platform.system()}, and only Linux can be driven over SSH")
    print("\n" + json.dumps(survey(sys.argv[1])))
