"""The environments that commands run in: the desktop's own, and one that nobody has prepared."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from .operations import Refusal

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
HARMLESS = (
    *("HOME", "USER", "LOGNAME", "LANG", "TZ", "SYSTEMROOT", "USERPROFILE"),
    *("DISPLAY", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"),
)
# Python looks in the current or the script's folder first, where anyone can leave a `json.py`.
SITE_CUSTOMIZE = """\
import sys
if sys.version_info[0] > 2:
    from importlib.machinery import PathFinder

    class InstalledModulesFirst:
        folders = list(sys.path)

        @classmethod
        def find_spec(cls, name, path=None, target=None):
            if path is None and name not in ("test", "tests"):
                spec = PathFinder.find_spec(name, cls.folders)
                return spec if spec and spec.loader else None

    sys.meta_path.insert(sys.meta_path.index(PathFinder), InstalledModulesFirst)
"""


def desktop() -> dict[str, str]:
    environment = {"LANG": "C.UTF-8", "PATH": SYSTEM_PATH, **os.environ}
    own_programs = os.path.join(os.path.expanduser("~"), ".local", "bin")
    if own_programs not in environment["PATH"].split(os.pathsep):
        environment["PATH"] = own_programs + os.pathsep + environment["PATH"]
    return environment


def clean(folder: str) -> dict[str, str]:
    """`folder` is new and empty, and must last as long as the command."""
    Path(folder, "sitecustomize.py").write_text(SITE_CUSTOMIZE)
    Path(folder, ".curlrc").touch()
    return {
        "LANG": "C.UTF-8",
        **{name: os.environ[name] for name in HARMLESS if name in os.environ},
        "PATH": SYSTEM_PATH if os.name == "posix" else os.environ["PATH"],
        "PYTHONNOUSERSITE": "1",
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONPATH": folder,
        "CURL_HOME": folder,
        "WGETRC": os.devnull,
    }


def bash() -> str:
    if found := shutil.which("bash", path=SYSTEM_PATH) or shutil.which("bash"):
        return found
    raise Refusal("Commands need bash, and this machine has none.")
