"""Whoever a URL names. It usually holds a credential, so no message here repeats it."""

import logging
import re
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from longdesk.agent.notices.wording import Notice, defused
from longdesk.core.errors import LongdeskError, UsageError

if TYPE_CHECKING:
    from apprise import NotifyBase

DESKTOP = "desktop://"
OTHER_DESKTOPS = {"darwin": "macosx://", "win32": "windows://"}
VERBATIM = re.compile(r"(mailto|json|xml|form)s?://", re.IGNORECASE)
"""These show text as it is, or escape it."""
#: How long a receiver has to take a notice, which is sent only once.
PATIENCE_S = 30
EXAMPLES = f"mailto://user:password@example.com, jsons://example.com/hook or {DESKTOP}"


def named(urls: Sequence[str], number: int) -> str:
    scheme = re.match(r"[A-Za-z][A-Za-z0-9]{1,19}://", urls[number])
    return f"notify URL {number + 1}" + (f" ({scheme[0]})" if scheme else "")


def check(urls: Sequence[str]) -> None:
    """Sends nothing."""
    for number, url in enumerate(urls):
        if not _is_on_the_bus(url) and _service(url) is None:
            raise UsageError(
                f"The {named(urls, number)} is not one that apprise can send to from here. It is "
                f"not repeated, since it may hold a password. Write it like {EXAMPLES}."
            )


def deliver(url: str, notice: Notice) -> None:
    quoted = notice.quoted.replace(url, "[a notify URL]")
    body = f"{quoted if VERBATIM.match(url) else defused(quoted)}\n\n{notice.advice}".strip()
    if _is_on_the_bus(url):
        _show_on_the_desktop(notice.title, body)
        return
    import apprise

    if (service := _service(url)) is None:
        raise LongdeskError("apprise cannot send to it from here")
    sender = apprise.Apprise(service)
    if not sender.notify(body, notice.title, notice.kind, "text", interpret_escapes=False):
        raise LongdeskError("the receiver refused it or did not answer")


def _is_on_the_bus(url: str) -> bool:
    return url == DESKTOP and sys.platform not in OTHER_DESKTOPS


def _service(url: str) -> "NotifyBase | None":
    import apprise  # Slow: it loads every service.

    url = OTHER_DESKTOPS[sys.platform] if url == DESKTOP else url
    asset = apprise.AppriseAsset(app_id="longdesk", app_desc="longdesk", app_url="")
    asset.image_url_mask = asset.image_url_logo = ""
    log = logging.getLogger("apprise")
    was_disabled, log.disabled = log.disabled, True  # It masks only what looks like a credential.
    try:
        service = apprise.Apprise.instantiate(url, asset)
    except ValueError:
        return None
    finally:
        log.disabled = was_disabled
    return service if service is not None and 0 <= (service.port or 0) < 2**16 else None


def _show_on_the_desktop(title: str, body: str) -> None:
    """apprise's own way needs PyGObject, which has no wheels."""
    from jeepney import DBusAddress, new_method_call
    from jeepney.io.blocking import open_dbus_connection
    from jeepney.wrappers import DBusErrorResponse, unwrap_msg

    name = "org.freedesktop.Notifications"
    address = DBusAddress("/org/freedesktop/Notifications", name, name)
    arguments: tuple[object, ...] = ("longdesk", 0, "", title, body, [], {}, -1)
    call = new_method_call(address, "Notify", "susssasa{sv}i", arguments)
    try:
        with open_dbus_connection() as bus:
            unwrap_msg(bus.send_and_get_reply(call, timeout=PATIENCE_S))
    except (KeyError, OSError, DBusErrorResponse) as error:
        raise LongdeskError("no desktop is there to show it") from error
