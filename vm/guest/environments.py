"""The environments that commands run in: the desktop's own, and one that nobody has prepared."""

from __future__ import annotations

import os
import re
import shutil
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from .operations import Refusal

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
LANG = "C.UTF-8"
if sys.platform == "darwin":
    SYSTEM_PATH, LANG = f"/opt/homebrew/bin:{SYSTEM_PATH}", "en_US.UTF-8"
OF_WINDOWS = (
    r"SYSTEM(ROOT|DRIVE)|WINDIR|COMSPEC|PATHEXT|TE?MP|USER(NAME|PROFILE|DOMAIN)|(LOCAL)?APPDATA"
    r"|(COMMON)?PROGRAM(FILES.*|DATA|W6432)|HOME(DRIVE|PATH)|ALLUSERSPROFILE|PUBLIC|COMPUTERNAME"
    r"|OS|PROCESSOR_\w+|NUMBER_OF_PROCESSORS|ONEDRIVE\w*|POWERSHELL_(TELEMETRY_OPTOUT|UPDATECHECK)"
)
HARMLESS = re.compile(
    r"HOME|USER|LOGNAME|TZ|(WAYLAND_)?DISPLAY|XAUTHORITY|DBUS_SESSION_BUS_ADDRESS|XDG_RUNTIME_DIR"
    + (f"|{OF_WINDOWS}" if sys.platform == "win32" else "")
)
SITE_CUSTOMIZE = Path(__file__).with_name("installed_modules_first.py")
SEALED_FOLDER = "/run/longdesk-checks"
"""The sandbox has it read-only, since a background job could write to a temporary one."""


def display() -> str:
    """Empty if there is no screen."""
    return os.environ.get("WAYLAND_DISPLAY") or os.environ.get("DISPLAY", "")


def desktop() -> dict[str, str]:
    environment = {"LANG": LANG, "PATH": SYSTEM_PATH, **os.environ}
    own_programs = os.path.join(os.path.expanduser("~"), ".local", "bin")
    if own_programs not in environment["PATH"].split(os.pathsep):
        environment["PATH"] = own_programs + os.pathsep + environment["PATH"]
    return environment


def clean(needs: ExitStack) -> dict[str, str]:
    """`needs` must last as long as the command."""
    folder = SEALED_FOLDER
    if not os.path.isdir(folder):
        folder = needs.enter_context(tempfile.TemporaryDirectory())
        shutil.copy(SITE_CUSTOMIZE, Path(folder, "sitecustomize.py"))
        Path(folder, ".curlrc").touch()
    return {
        "LANG": LANG,
        **{name: value for name, value in os.environ.items() if HARMLESS.fullmatch(name)},
        "PATH": SYSTEM_PATH if os.name == "posix" else os.environ["PATH"],
        "PYTHONNOUSERSITE": "1",
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONPATH": folder,
        "CURL_HOME": folder,
        "WGETRC": os.devnull,
    }


def shell_running(script: str) -> list[str]:
    if sys.platform == "win32":
        # Windows' own default would refuse every script file, also one that was written here.
        quiet = ("-NoLogo", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "RemoteSigned")
        return [powershell(), *quiet, "-InputFormat", "None", "-Command", script]
    return [bash(), "--noprofile", "--norc", "-c", script, "bash"]


def powershell() -> str:
    """Version 7 if it is on the path, else Windows' own 5.1. Never one in the current folder."""
    folders = filter(os.path.isabs, os.get_exec_path())
    own = os.path.expandvars(r"%SystemRoot%\System32\WindowsPowerShell\v1.0\powershell.exe")
    return next(filter(os.path.exists, (os.path.join(each, "pwsh.exe") for each in folders)), own)


def bash() -> str:
    if found := shutil.which("bash", path=SYSTEM_PATH) or shutil.which("bash"):
        return found
    raise Refusal("Commands need bash, and this machine has none.")
