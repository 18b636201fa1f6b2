"""The screen of any machine that has a VNC server, with SSH beside it if there is one."""

import re
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from longdesk.core.errors import UsageError
from longdesk.vm.machines.spec import MachineSpec

PASSWORD = "VNC_PASSWORD"
LOGIN = r"([^:@]+@)?[^@/?]+"
OPTIONS = {"ssh": LOGIN, "via": LOGIN, "keyboard": "us|gb|de|fr|any", "unencrypted": "yes"}
FORM = (
    "Write it as vnc://host:port. After a ? and joined by &, it takes ssh=user@host or "
    "via=user@host, keyboard=us, gb, de, fr or any, and unencrypted=yes."
)


class Address(NamedTuple):
    host: str
    port: int
    user: str
    ssh: str = ""
    """The login that gives a shell and files."""
    via: str = ""
    """The same, and the screen goes through it: `host` is then as that machine sees it."""
    keyboard: str = ""
    unencrypted: str = ""

    @classmethod
    def parse(cls, text: str) -> "Address":
        text = text.replace("=ssh://", "=")
        # No message repeats the address, which might hold a password.
        if re.search(r"(://|=)[^@=?]*:[^@?]*@|[?&][\w-]*pass", unquote(text), re.I):
            raise UsageError(
                "Leave the password out of the vnc:// address, which is stored with the run. "
                f"Put it in the variable {PASSWORD}, or you will be asked for it."
            )
        try:
            url = urlsplit(text)
            port, pairs = url.port, parse_qsl(url.query, strict_parsing=True)
        except ValueError:
            raise UsageError(f"The VNC address has a bad host, port or option. {FORM}") from None
        options = dict(pairs)
        known = all(re.fullmatch(OPTIONS.get(key, "$^"), value) for key, value in options.items())
        stray = url.path.strip("/") or url.fragment or {"ssh", "via"} <= options.keys()
        if not (url.hostname and known) or stray:
            raise UsageError(f"That is not a VNC address. {FORM}")
        port = port or 0
        port += 5900 * (port < 100)  # Viewers take a small number for a display's.
        return cls(url.hostname, port, unquote(url.username or ""), **options)

    @property
    def name(self) -> str:
        return f"{self.host}:{self.port}" + f" via {self.via}" * bool(self.via)


class VncSpec(MachineSpec):
    """`vnc://user@host:port`. The port is 5900 by default, and one below 100 is a display's number.

    With `via=`, the host is as that machine sees it. For a Linux desktop with sshd, `ssh://` is
    better, because it also reaches windows, controls and pages.

    The best encryption that the server offers is used. Over a network, you are asked once to trust
    a server's certificate, and any other is refused from then on. A connection in the clear needs
    your yes or `unencrypted=yes`, and `--yes` answers neither question. The VNC password scheme
    counts only the first eight bytes. macOS's login has been tried only against a stand-in.

    The screen counts as settled after a quarter of a second without a change. Dead keys are not
    used, and QEMU's guest is taken to have a US layout. To find out whether a server is view-only,
    longdesk presses Num Lock twice as it connects.
    """

    machine_class = f"{__name__}.machine:VncMachine"
    usage = "vnc://host[:port]"
    has_windows = False

    @property
    def argument(self) -> str:
        return self.text

    @property
    def has_shell(self) -> bool:
        address = Address.parse(self.text)
        return bool(address.ssh or address.via)

    def check(self) -> None:
        Address.parse(self.text)
