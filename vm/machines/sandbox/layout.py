"""What the sandbox's file system is made of."""

import os
from pathlib import Path

from longdesk.vm.guest.environments import SEALED_FOLDER, SITE_CUSTOMIZE
from longdesk.vm.isolation import certificates
from longdesk.vm.isolation.jail import (
    GUEST_ID,
    bind,
    bundle_mounts,
    host_id,
    read_only,
    system_mounts,
)
from longdesk.vm.isolation.packages import brought_modules, find_browser, find_program
from longdesk.vm.machines import base_system, locales
from longdesk.vm.machines.localisation import (
    CHROMIUM_TEXTS,
    POINT_READERS,
    READ_POINTS,
    ZONES,
    Localisation,
)
from longdesk.vm.machines.namespaced.machine import WRITABLE
from longdesk.vm.machines.profiles.profile import Profile

# Only what programs need in order to start. The rest of /etc is the host's own business.
BORROWED = (
    "etc/ImageMagick-* etc/X11 etc/alternatives etc/chromium.d/* etc/debian_version "
    "etc/firefox-esr etc/fonts etc/gimp etc/gtk-[23].0 etc/inputrc etc/java-* etc/ld.so.cache "
    "etc/libreoffice etc/magic etc/mime.types etc/os-release etc/papersize "
    "etc/protocols etc/python3* etc/services etc/ssl/certs etc/ssl/openssl.cnf etc/terminfo "
    "etc/thunderbird etc/vim etc/xdg var/cache/fontconfig var/lib/libreoffice "
    "var/spool/libreoffice opt/google"
).split()
CHROMIUM_FILES = {
    "chromium-metrics": "/etc/chromium.d/metrics",
    "chromium-pipes": "/etc/chromium.d/pipes",
    "chromium-policy.json": "/etc/chromium/policies/managed/longdesk.json",
}
# Apps would stop to ask for a new keyring's password.
KEYRINGS = ("*.[Ss]ecret*", "*.keyring.service", "*.kwalletd*")
SERVICES = Path("/usr/share/dbus-1/services")


def prepare_disk(disk: Path) -> None:
    for name in WRITABLE:
        (disk / name).mkdir(parents=True, exist_ok=True)
    if owner := host_id():
        for folder in (disk, *(disk / name for name in WRITABLE)):
            os.chown(folder, owner, owner)


def _libraries() -> list[str]:
    """Where the system's Python looks for what its package manager did not install."""
    python = Path(find_program("python3") or "python3").resolve().name
    folder = "dist-packages" if Path("/usr/lib/python3/dist-packages").is_dir() else "site-packages"
    return [
        word
        for name, source in brought_modules().items()
        for word in bind(source, f"/usr/local/lib/{python}/{folder}/{name}")
    ]


def _localised(local: Localisation, folder: Path) -> list[str]:
    zone = local.zone_file
    options = ["--symlink", str(zone), "/etc/localtime"]
    files = local.files | {"/etc/timezone": f"{local.zone}\n".encode()}
    if not zone.is_relative_to(ZONES):
        options, files["/etc/localtime"] = [], zone.read_bytes()
    files[certificates.BUNDLE] = certificates.as_bundle(certificates.system() + local.certificates)
    for place, content in files.items():
        (file := folder / Path(place).name).write_bytes(content)
        file.chmod(0o644)
        if place == certificates.BUNDLE and (os.path.islink(place) or not os.path.exists(place)):
            options += _filled(Path(place).parent, {file.name: file})  # As on Fedora and Arch.
        else:
            options += bind(file, place)
    if local.compiled:
        plain = {path.name: path for path in locales.INSTALLED.glob("C.*")}
        options += _filled(
            locales.INSTALLED, plain | {locales.folder_name(local.system_locale): local.compiled}
        )
    if local.chromium_texts and (english := CHROMIUM_TEXTS / "en-US.pak").exists():
        options += _filled(
            CHROMIUM_TEXTS, dict.fromkeys([english.name, *local.chromium_texts], english)
        )
    return options


def _filled(folder: Path, entries: dict[str, Path]) -> list[str]:
    mounts = (word for name, source in entries.items() for word in bind(source, f"{folder}/{name}"))
    return ["--tmpfs", str(folder), *mounts, *read_only(str(folder))]


def _programs(local: Localisation, folder: Path, stand_ins: dict[str, Path]) -> list[str]:
    options = ["--dir", "/usr/local/bin"]
    for name, script in stand_ins.items():
        (copy := folder / name).write_bytes(script.read_bytes())
        copy.chmod(0o755)
        options += bind(copy, f"/usr/local/bin/{name}")
    if browser := "google-chrome" if "google-chrome" in stand_ins else find_browser():
        options += ["--symlink", browser, "/usr/local/bin/browser"]
    if local.compiled:
        (wrapper := folder / "read-points").write_bytes(READ_POINTS)
        wrapper.chmod(0o755)
        for name in filter(find_program, POINT_READERS):
            options += bind(wrapper, f"/usr/local/bin/{name}")
    return options


def desktop_options(
    disk: Path, in_memory: dict[str, int], local: Localisation, folder: Path, profile: Profile
) -> list[str]:
    """The files that are made for it go to `folder`, which the guest cannot change."""
    folder.mkdir(exist_ok=True)
    links = _programs(local, folder, profile.stand_ins(find_program))
    options = ["--hostname", "sandbox", *system_mounts(*links, *_libraries()), *bundle_mounts()]
    options += ["--proc", "/proc", "--dev", "/dev"]
    for name in WRITABLE:
        options += bind(disk / name, f"/{name}", "--bind")
    options += ["--dir", "/run/user"]
    for place, size in in_memory.items():
        options += ["--perms", "1777", "--size", str(size), "--tmpfs", place]
    options += bind(SITE_CUSTOMIZE.resolve(), f"{SEALED_FOLDER}/sitecustomize.py")
    options += ["--symlink", "/dev/null", f"{SEALED_FOLDER}/.curlrc"]
    options += ["--cap-add", "CAP_WAKE_ALARM", "--cap-add", "CAP_BLOCK_SUSPEND"]  # guest/shield.py
    for pattern in BORROWED:
        for path in Path("/").glob(pattern):
            options += bind(path, str(path), "--ro-bind-try")
    for file in base_system.ETC.iterdir():
        options += bind(file, f"/etc/{file.name}")
    for service in (path for pattern in KEYRINGS for path in SERVICES.glob(pattern)):
        options += bind(os.devnull, str(service))
    for name, place in CHROMIUM_FILES.items():
        options += bind(base_system.CHROMIUM / name, place)
    if host_id():
        # The first process gives these up as it becomes the user.
        for capability in ("CAP_SETUID", "CAP_SETGID", "CAP_CHOWN"):
            options += ["--cap-add", capability]
    else:
        options += ["--uid", str(GUEST_ID), "--gid", str(GUEST_ID)]
    return [*options, *_localised(local, folder), *read_only("/", "/dev"), "--chdir", "/"]
