"""The Debian packages of a desktop, and which of them the sandbox can borrow from the host."""

import importlib.util
import platform
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from longdesk.vm.guest.software import BROUGHT_MODULES, DOCUMENT_MODULES, DOCUMENT_PROGRAMS

SYSTEM_PATH = "/usr/bin:/usr/sbin:/bin:/sbin"
SESSION = {
    "Xvfb": "xvfb",
    "openbox": "openbox",
    "python3": "python3",
    "xrandr": "x11-xserver-utils",
}
APPS = {
    "xterm": "xterm",
    "mousepad": "mousepad",
    "pcmanfm": "pcmanfm",
    "localc": "libreoffice-calc",
    "lowriter": "libreoffice-writer",
    "loimpress": "libreoffice-impress",
    "xdg-open": "xdg-utils",
    "gio": "libglib2.0-bin",
    "ps": "procps",
    "curl": "curl",
    **DOCUMENT_PROGRAMS,
    "unzip": "unzip",
    "zip": "zip",
}
WITHOUT_A_PROGRAM = (
    "adwaita-icon-theme",
    "at-spi2-core",
    "ca-certificates",
    "fonts-dejavu-core",
    "fonts-liberation",
    "fonts-noto-cjk",
    "fonts-noto-color-emoji",
    "libreoffice-gtk3",
    "librsvg2-common",
    "tzdata",
    *DOCUMENT_MODULES.values(),
)
DESKTOP = (*SESSION.values(), *APPS.values(), *WITHOUT_A_PROGRAM)
"""What the sandbox, a container and a VM all have."""
IMAGES_ADD = """
    chromium sudo iproute2 psmisc file less nano rsync xz-utils netbase
    xauth x11-utils x11-xkb-utils xclip wmctrl desktop-file-utils shared-mime-info
""".split()
"""The sandbox leaves these to the host."""
BUS = {"dbus-daemon": "dbus-daemon"}
ESSENTIAL = {"bwrap": "bubblewrap", **SESSION, **BUS, "sshd": "openssh-server"}
NETWORK = {"slirp4netns": "slirp4netns"}
NAMED_MODULES = ("openpyxl", "pandas", "pypdf", "uno")
DEBIAN_MODULES = Path("/usr/lib/python3/dist-packages")
BROWSERS = ("chromium", "google-chrome", "firefox-esr", "firefox", "falkon")


def find_program(name: str) -> str | None:
    """Where the guest will find it. A user's own PATH means nothing in there."""
    return shutil.which(name, path=SYSTEM_PATH)


def brought_modules() -> dict[str, Path]:
    """By name, the folders of our own libraries that guests get too. They are pure Python."""
    specs = {name: importlib.util.find_spec(name) for name in BROUGHT_MODULES}
    return {name: Path(s.origin).parent for name, s in specs.items() if s and s.origin}


def document_libraries() -> list[str]:
    """Those that a role is told of, as far as the sandbox's Python has them."""
    system = [name for name in NAMED_MODULES if any(DEBIAN_MODULES.glob(f"{name}*"))]
    return [*system, *brought_modules()] if (DEBIAN_MODULES / "lxml").exists() else system


def is_snap(program: str) -> bool:
    """Ubuntu's `firefox` and `chromium-browser` are scripts that start a snap."""
    path = Path(program)
    with path.open("rb") as file:
        start = file.read(8192)
    return path.resolve().name == "snap" or (start.startswith(b"#!") and b"/snap/bin/" in start)


def find_browser() -> str | None:
    found = (find_program(name) for name in BROWSERS)
    return next((program for program in found if program and not is_snap(program)), None)


def browser_package() -> str:
    """Snaps cannot start inside the sandbox. Falkon is Chromium's engine as a plain package."""
    release = platform.freedesktop_os_release()
    family = f"{release.get('ID', '')} {release.get('ID_LIKE', '')}"
    return "falkon" if "ubuntu" in family else "chromium"


def not_installed(packages: Iterable[str]) -> list[str]:
    names = list(dict.fromkeys(packages))
    if not names or not shutil.which("dpkg-query"):
        return []
    query = ["dpkg-query", "--show", "--showformat=${Package} ${db:Status-Status}\n", "--", *names]
    states = subprocess.run(query, capture_output=True, text=True).stdout.splitlines()
    return [name for name in names if f"{name} installed" not in states]


def lacking(programs: dict[str, str]) -> list[str]:
    return [package for program, package in programs.items() if not find_program(program)]


def missing_packages(further: Iterable[str] = ()) -> list[str]:
    browser = [] if find_browser() else [browser_package()]
    others = not_installed([*WITHOUT_A_PROGRAM, "locales", *further])
    return list(dict.fromkeys(lacking(ESSENTIAL | APPS | NETWORK) + browser + others))
