"""The guest program as a child process on the host, for `local` and for a VNC server's screen."""

import os
import re
import sys
from pathlib import Path

from longdesk.vm.guest import environments
from longdesk.vm.link.child import ChildStream

# A list of what is let through, because no list could name every variable that holds a key.
PASSED_ON = re.compile(
    r"HOME|USER|LOGNAME|SHELL|PATH|TMPDIR|TZ|LANG|LANGUAGE|(LC|XDG|GTK|GDK|QT)_\w+"
    r"|DISPLAY|XAUTHORITY|XMODIFIERS|DBUS_SESSION_BUS_ADDRESS|DESKTOP_SESSION|SSH_AUTH_SOCK"
    r"|(HTTPS?|NO)_PROXY|SSL_CERT_(FILE|DIR)"
    f"|__CF_USER_TEXT_ENCODING|{environments.OF_WINDOWS}",
    re.IGNORECASE,
)


def ordinary_variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if PASSED_ON.fullmatch(name)}


def start_guest(
    environment: dict[str, str], log: Path, module: str = "longdesk.vm.guest.main"
) -> ChildStream:
    log.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    start = f"from {module} import main; main()"
    command = [sys.executable, "-P", "-X", "utf8", "-c", start, "stdio"]
    return ChildStream(command, log, 1, env=environment, cwd=Path.home())
