"""OSWorld's Ubuntu, as far as its tasks' set-up and scoring can tell."""

from collections.abc import Callable
from pathlib import Path

from longdesk.vm.machines.profiles.profile import Profile

HERE = Path(__file__).resolve().parent
PACKAGES = """
    gimp vlc thunderbird gnome-terminal gedit evince eog totem pulseaudio pulseaudio-utils
    gsettings-desktop-schemas gnome-shell-common dconf-gsettings-backend dconf-cli libglib2.0-bin
    locales xdg-user-dirs xdg-utils desktop-file-utils sudo psmisc procps
    python-is-python3 python3-pyatspi python3-pil python3-tk python3-pip python3-xlib
    python3-cssselect python3-fitz python3-pygame python3-pysrt
    bc expect ffmpeg git imagemagick jq scrot socat sqlite3 sysstat unzip vim wget wmctrl
    xclip xdotool xsel xz-utils zip
"""
STANDS_ON = {
    "google-chrome": "chromium",
    "nautilus": "pcmanfm",
    "python": "python3",
    "socat": "python3",
    "sudo": "sh",
}
FOLDERS = "Desktop Documents Downloads Music Pictures Public Templates Videos"
# Their getters fail unless these files are there.
SETTINGS = {
    ".config/GIMP/2.10/gimprc": "",
    ".config/vlc/vlcrc": (
        "[qt]\nqt-privacy-ask=0\n[lua]\nhttp-password=password\n"
        "[core]\nmetadata-network-access=0\nextraintf=http\nhttp-host=127.0.0.1\n"
    ),
}
# There is no sound card, and a task that turns the volume up must find it down.
SOUND = {
    ".config/pulse/client.conf": "autospawn = yes\n",
    ".config/pulse/daemon.conf": "exit-idle-time = -1\n",
    ".config/pulse/default.pa": (
        "load-module module-native-protocol-unix\n"
        "load-module module-null-sink sink_name=speakers\nset-sink-volume speakers 32768\n"
    ),
}
VIDEOS = "3gpp mp2t mp4 mpeg ogg quicktime webm x-flv x-matroska x-ms-wmv x-msvideo"
OPENS = {
    "application/json": "org.gnome.gedit.desktop;org.xfce.mousepad.desktop",
    "text/plain": "org.gnome.gedit.desktop",
    "application/pdf": "org.gnome.Evince.desktop",
    **{f"image/{kind}": "org.gnome.eog.desktop" for kind in ("png", "jpeg", "gif")},
    **{f"video/{kind}": "org.gnome.Totem.desktop" for kind in VIDEOS.split()},
}
# Under emulation its server can start too late for the first try.
TERMINAL = 'sh -c "gnome-terminal || gnome-terminal || xterm -T Terminal"'
FORMATS = {
    "text.TextDocument": "MS Word 2007 XML",
    "sheet.SpreadsheetDocument": "Calc MS Excel 2007 XML",
    "presentation.PresentationDocument": "Impress MS PowerPoint 2007 XML",
}
FACTORY = "Setup/Office/Factories/org.openoffice.Setup:Factory['com.sun.star.{}']"
OFFICE = [
    ("Office.Common/Save/Document", "WarnAlienFormat", "false"),
    *((FACTORY.format(kind), "ooSetupFactoryDefaultFilter", to) for kind, to in FORMATS.items()),
]
OFFICE_SETTING = (
    '<item oor:path="/org.openoffice.{}"><prop oor:name="{}" oor:op="fuse"><value>{}</value>'
    "</prop></item>\n"
)


class OSWorldProfile(Profile):
    packages = tuple(PACKAGES.split())
    apps = (
        "It has Chrome (`google-chrome`), GIMP, VLC, Thunderbird and GNOME Terminal (Ctrl+Alt+T). "
        "The password for sudo is `password`."
    )
    sorts_by_locale = True

    def home(self) -> dict[str, str]:
        plain = super().home().items()
        files = {name.replace("/chromium/", "/google-chrome/"): text for name, text in plain}

        def replace(name: str, old: str, new: str) -> None:
            assert old in files[name], f"{name} lacks {old}"
            files[name] = files[name].replace(old, new)

        browser = ".local/share/applications/chromium.desktop"
        replace(browser, "Exec=chromium", "Exec=google-chrome")
        replace(browser, "Name=Chromium", "Name=Chrome")
        replace(".config/openbox/rc.xml", ">xterm<", f">{TERMINAL}<")
        settings, end = "".join(OFFICE_SETTING.format(*row) for row in OFFICE), "</oor:items>"
        replace(".config/libreoffice/4/user/registrymodifications.xcu", end, settings + end)
        files[".config/mimeapps.list"] = _with_ubuntus_apps(files[".config/mimeapps.list"])
        return files | SETTINGS | SOUND | {f"{name}/": "" for name in FOLDERS.split()}

    def setup_files(self) -> dict[str, bytes]:
        files = (HERE / "configure-profile", *map(_stand_in, ("google-chrome", "nautilus")))
        return {file.name: file.read_bytes() for file in files}

    def stand_ins(self, has: Callable[[str], object]) -> dict[str, Path]:
        # Chromium stands in even for a real Chrome, which refuses to debug its usual profile.
        real = {name for name in ("nautilus", "socat") if has(name)}
        return {n: _stand_in(n) for n, base in STANDS_ON.items() if has(base) and n not in real}


def _stand_in(name: str) -> Path:
    return HERE / "stand_ins" / name


def _with_ubuntus_apps(listing: str) -> str:
    """Ours follow, for a machine that lacks those."""
    heading, *lines = listing.splitlines()
    apps = dict(line.split("=") for line in lines)
    apps |= {kind: f"{first};{apps.get(kind, '')}" for kind, first in OPENS.items()}
    return "\n".join([heading, *(f"{kind}={names}" for kind, names in apps.items()), ""])
