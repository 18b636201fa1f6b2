"""The daemon as a service of the user's, which starts when they log in.

Its variables are in a private file that it reads itself. In the unit, a service manager would
show them to whoever asks.
"""

import json
import os
import plistlib
import re
import subprocess
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import platformdirs

from longdesk.agent.backends.providers import PROVIDERS
from longdesk.agent.daemon.client import LONGDESK, PATIENCE_S, PYTHON, stop_daemon
from longdesk.agent.settings import RunOptions
from longdesk.core import processes
from longdesk.core.errors import LongdeskError, UsageError
from longdesk.core.files import write_private
from longdesk.core.secrets import keychain
from longdesk.core.secrets.sources import name_of
from longdesk.core.text import one_line

NAME = "longdesk"
VARIABLES_FILE = "service.json"
PASSED_ON = re.compile(
    r"(ANTHROPIC|OPENAI|AWS|LONGDESK|LC)_\w+|GOOGLE_APPLICATION_CREDENTIALS|CLOUD_ML_REGION"
    r"|CODEX_HOME|CLAUDE_CONFIG_DIR|PATH|LANG|TZ|XDG_(CONFIG|DATA|CACHE)_HOME"
    r"|(?i:(https?|all|no)_proxy)|SSL_CERT_(FILE|DIR)|"
    + "|".join(name for each in PROVIDERS.values() for name in (*each.keys, *each.addresses))
)
UNIT = """\
[Unit]
Description=longdesk: schedules, queued runs and the dashboard

[Service]
ExecStart=:{command}
Restart=on-failure
RestartSec=5
# Only the daemon is signalled, so that it can queue its runs for its next start.
KillMode=mixed
TimeoutStopSec={patience}

[Install]
WantedBy=default.target
"""


class Systemd:
    def __init__(self) -> None:
        self.file = platformdirs.user_config_path("systemd") / "user" / f"{NAME}.service"
        self.advice = "To have it run while you are logged out: loginctl enable-linger"

    def write(self, command: Sequence[str]) -> None:
        words = (json.dumps(word, ensure_ascii=False).replace("%", "%%") for word in command)
        write_private(self.file, UNIT.format(command=" ".join(words), patience=PATIENCE_S))

    def reload(self) -> None:
        _run("systemctl", "--user", "daemon-reload")

    def start(self) -> None:
        _run("systemctl", "--user", "enable", "--now", self.file.name)

    def stop(self) -> None:
        _run("systemctl", "--user", "disable", "--now", self.file.name)


class Launchd:
    def __init__(self) -> None:
        self._domain = f"gui/{Path.home().stat().st_uid}"
        self.file = Path.home() / "Library/LaunchAgents" / f"{NAME}.plist"
        self.advice = ""

    def write(self, command: Sequence[str]) -> None:
        agent = {
            "Label": NAME,
            "ProgramArguments": list(command),
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "ExitTimeOut": PATIENCE_S,
        }
        write_private(self.file, plistlib.dumps(agent).decode())

    def reload(self) -> None:
        """It reads the file as it starts the agent."""

    def start(self) -> None:
        _run("launchctl", "bootstrap", self._domain, str(self.file))

    def stop(self) -> None:
        _run("launchctl", "bootout", f"{self._domain}/{NAME}")


class StartupFolder:
    """Windows runs what is in it at each login."""

    def __init__(self) -> None:
        programs = Path(os.environ["APPDATA"], "Microsoft/Windows/Start Menu/Programs")
        self.file = programs / "Startup" / f"{NAME}.lnk"
        self.advice = "If it fails, it starts again only at your next login."

    def write(self, command: Sequence[str]) -> None:
        """A shortcut holds any path. A script would be read in the console's code page."""
        import pythoncom
        from win32com.shell import shell

        program, *arguments = *PYTHON, processes.__name__, *command
        link = pythoncom.CoCreateInstance(
            shell.CLSID_ShellLink, None, pythoncom.CLSCTX_INPROC_SERVER, shell.IID_IShellLink
        )
        link.SetPath(program)
        link.SetArguments(subprocess.list2cmdline(arguments))
        link.QueryInterface(pythoncom.IID_IPersistFile).Save(str(self.file), True)

    def reload(self) -> None:
        """It is read as it is run."""

    def start(self) -> None:
        if sys.platform == "win32":
            os.startfile(self.file)

    def stop(self) -> None:
        """It is stopped like any other daemon."""


def manager() -> Systemd | Launchd | StartupFolder:
    system = sys.platform
    return Launchd() if system == "darwin" else StartupFolder() if system == "win32" else Systemd()


def variables_named(options: RunOptions) -> set[str]:
    keys = (choice.key_variable for choice in options.choices())
    # What the keyring holds stays there, and is not copied into the service's file.
    secrets = (name for name in map(name_of, options.secrets) if not keychain.holds(name))
    return {*secrets, *filter(None, keys)}


def stored_variables(home: Path) -> dict[str, str] | None:
    """None if the service is not installed."""
    with suppress(FileNotFoundError):
        return dict(json.loads((home / VARIABLES_FILE).read_bytes()))
    return None


def install(home: Path, flags: Sequence[str], needed: Iterable[str]) -> list[str]:
    """Returns the names of the variables that it has stored. One that is unset by now is kept."""
    service, file, earlier = manager(), home / VARIABLES_FILE, stored_variables(home)
    known, wanted = {**(earlier or {}), **os.environ}, set(needed)
    variables = {k: v for k, v in known.items() if v and (k in wanted or PASSED_ON.fullmatch(k))}
    if unset := sorted(wanted - variables.keys()):
        raise UsageError(f"Your settings or schedules need {', '.join(unset)}. Set that first.")
    if service.file.exists() and earlier is None:
        raise UsageError(f"{service.file} is for another LONGDESK_HOME. Uninstall that first.")
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    service.file.parent.mkdir(parents=True, exist_ok=True)
    write_private(file, json.dumps(variables))
    command = [*LONGDESK, "serve", "--quiet", "--service", str(home), *flags]
    service.write(command)
    try:
        service.reload()
        with suppress(LongdeskError):
            service.stop()
        stop_daemon(home)  # The service would find it running, and end.
        service.start()
    except LongdeskError:
        if earlier is None:
            file.unlink()
            service.file.unlink()
        raise
    return sorted(variables)


def uninstall(home: Path) -> bool:
    """Returns whether there was one."""
    service, file = manager(), home / VARIABLES_FILE
    if not (service.file.exists() or file.exists()):
        return False
    with suppress(LongdeskError):  # Its keys are to go even if no manager answers.
        service.stop()
    stop_daemon(home)
    service.file.unlink(missing_ok=True)
    file.unlink(missing_ok=True)
    with suppress(LongdeskError):
        service.reload()
    return True


def enter(home: Path) -> None:
    """In the service's own process."""
    os.environ.update(stored_variables(home) or {}, LONGDESK_HOME=str(home))
    os.chdir(home)


def _run(*command: str) -> None:
    try:
        done = subprocess.run(
            command, capture_output=True, errors="replace", stdin=subprocess.DEVNULL
        )
    except FileNotFoundError as error:
        raise LongdeskError(
            f"There is no {command[0]} here. Have your system start `longdesk serve` at login."
        ) from error
    if done.returncode:
        raise LongdeskError(f"`{' '.join(command)}` failed: {one_line(done.stderr, 400)}")
