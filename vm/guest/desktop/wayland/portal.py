"""The desktop portal's leave to see and drive the screen, which the user gives and can end.

Portals before 1.18 remember no consent, and Plasma 5 does not ask. KDE's ways come from the
source of Plasma 5.27 and 6.3, since a KWin with no graphics device sends no picture to test on.
"""

from __future__ import annotations

import os
import queue
from collections.abc import Mapping
from concurrent import futures
from contextlib import suppress
from pathlib import Path
from typing import Any

from jeepney import DBusAddress, DBusErrorResponse, MatchRule, Message, Properties, new_method_call
from jeepney.bus_messages import message_bus
from jeepney.io.blocking import open_dbus_connection as open_blocking
from jeepney.io.threading import DBusRouter, open_dbus_connection
from jeepney.wrappers import unwrap_msg

from ...operations import Pace, Refusal

SERVICE, PATH = "org.freedesktop.portal.Desktop", "/org/freedesktop/portal/desktop"
PORTAL = "org.freedesktop.portal."
KEYBOARD_AND_POINTER, MONITORS, UNTIL_REVOKED = 3, 1, 2
STARTING_S, ANSWER_S, CONSENT_S = 15.0, 25.0, 300.0
ENDED = "Screen sharing has been ended on the desktop."
REFUSED = "Screen sharing was refused on the desktop."
FAILED = "The desktop could not share its screen. Is it unlocked, and is PipeWire running?"
NO_INPUT = (
    "The desktop shared its screen, but not the pointer and keyboard. Start again, and switch on "
    '"Allow Remote Interaction" in its dialog.'
)


def _address(interface: str, path: str = PATH) -> DBusAddress:
    return DBusAddress(path, SERVICE, PORTAL + interface)


def bus_of(environment: Mapping[str, str]) -> str:
    usual = f"unix:path={environment.get('XDG_RUNTIME_DIR', '')}/bus"
    return environment.get("DBUS_SESSION_BUS_ADDRESS") or usual


def is_offered(environment: Mapping[str, str]) -> bool:
    question = Properties(_address("RemoteDesktop")).get("AvailableDeviceTypes")
    faults = OSError, ValueError, RuntimeError, DBusErrorResponse
    with suppress(*faults), open_blocking(bus_of(environment)) as bus:
        [(_, devices)] = unwrap_msg(bus.send_and_get_reply(question, timeout=STARTING_S))
        return bool(devices & KEYBOARD_AND_POINTER == KEYBOARD_AND_POINTER)
    return False


def _token_file() -> Path:
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    return Path(state, "longdesk", "screen-sharing")


class Portal:
    def __init__(self) -> None:
        self._bus = DBusRouter(open_dbus_connection(bus_of(os.environ), enable_fds=True))
        self._session, self._ending = "", queue.Queue[Message]()
        self._answers = queue.Queue[Message]()
        closed = MatchRule(type="signal", interface=PORTAL + "Session", member="Closed")
        gone = MatchRule(type="signal", member="NameOwnerChanged")
        gone.add_arg_condition(0, SERVICE)
        gone.add_arg_condition(2, "")
        answered = MatchRule(type="signal", interface=PORTAL + "Request", member="Response")
        for rule, into in (closed, self._ending), (gone, self._ending), (answered, self._answers):
            self._bus.filter(rule, queue=into)
            self.ask(message_bus.AddMatch(rule))

    @property
    def ended(self) -> bool:
        return not self._ending.empty()

    def share(self, pace: Pace, apart: bool) -> dict[int, dict[str, Any]]:
        """Waits for the user's consent, unless that was remembered. Gives each stream's facts.

        `apart` asks for a stream for each monitor.
        """
        name = {"session_handle_token": ("s", "longdesk")}
        self._session = self._request(pace, "RemoteDesktop.CreateSession", "", **name)[
            "session_handle"
        ]
        devices: dict[str, object] = {"types": ("u", KEYBOARD_AND_POINTER)}
        devices["persist_mode"] = "u", UNTIL_REVOKED
        with suppress(OSError):
            if len(token := _token_file().read_text("ascii", "replace")) == 36:
                devices["restore_token"] = "s", token
        self._request(pace, "RemoteDesktop.SelectDevices", "o", self._session, **devices)
        sources = {"types": ("u", MONITORS), "multiple": ("b", apart)}
        self._request(pace, "ScreenCast.SelectSources", "o", self._session, **sources)
        given = self._request(pace, "RemoteDesktop.Start", "os", self._session, "")
        usable = given.get("devices", 0) & KEYBOARD_AND_POINTER == KEYBOARD_AND_POINTER
        # A token works once. One for too little would keep the dialog from ever coming back.
        _keep(given.get("restore_token", "") if usable and given.get("streams") else "")
        if not usable or not given.get("streams"):
            raise Refusal(FAILED if usable else NO_INPUT)
        return {node: _plain(facts) for node, facts in given["streams"]}

    def open_pipewire(self) -> int:
        return int(self._call("ScreenCast.OpenPipeWireRemote")[0].to_raw_fd())

    def notify(self, event: str, signature: str, *values: object) -> None:
        """It waits for each answer, since the portal would not keep several events in order."""
        self._call(f"RemoteDesktop.Notify{event}", signature, *values)

    def ask(self, message: Message, limit: float = ANSWER_S) -> Any:
        try:
            return unwrap_msg(self._bus.send_and_get_reply(message, timeout=limit))
        except (DBusErrorResponse, futures.TimeoutError) as error:
            raise Refusal(ENDED if self.ended else f"The desktop portal failed: {error}") from error

    def close(self) -> None:
        """The portal then takes down its dialog, or ends the sharing."""
        self._bus.close()
        self._bus.conn.close()

    def _call(self, method: str, signature: str = "", *values: object) -> Any:
        interface, name = method.split(".")
        body = self._session, {}, *values
        return self.ask(new_method_call(_address(interface), name, "oa{sv}" + signature, body))

    def _request(
        self, pace: Pace, method: str, signature: str, *values: str, **options: object
    ) -> dict[str, Any]:
        interface, name = method.split(".")
        body = *values, {**options, "handle_token": ("s", name)}
        self.ask(new_method_call(_address(interface), name, signature + "a{sv}", body))
        if not pace.until(lambda: self.ended or not self._answers.empty(), CONSENT_S):
            raise Refusal("Nobody answered the desktop's question whether to share its screen.")
        outcome, results = (2, {}) if self._answers.empty() else self._answers.get().body
        if outcome:
            raise Refusal(REFUSED if outcome == 1 else FAILED)
        return _plain(results)


def _plain(variants: dict[str, tuple[str, Any]]) -> dict[str, Any]:
    return {name: value for name, (_, value) in variants.items()}


def _keep(token: str) -> None:
    """Whoever has it can drive the screen unasked, so it is for this user's eyes alone."""
    with suppress(OSError):
        _token_file().parent.mkdir(parents=True, exist_ok=True)
        _token_file().touch(0o600)
        _token_file().write_text(token, "ascii")
