"""What goes into a guest image. Every command imports this, so slow imports wait for their use."""

import platform
from dataclasses import dataclass
from pathlib import Path

from longdesk.core.errors import UsageError
from longdesk.core.files import files_in
from longdesk.vm.isolation.packages import DESKTOP, IMAGES_ADD
from longdesk.vm.machines import profiles
from longdesk.vm.machines.base_system import SUITE, check_packages

PACKING = Path(__file__).parent / "image"

SYSTEM = """
    systemd systemd-sysv dbus dbus-user-session libpam-systemd initramfs-tools busybox-static kmod
    qemu-guest-agent openssh-server e2fsprogs chromium-sandbox
""".split()
PROFILES = {"desktop": profiles.PLAIN, **profiles.PROFILES}
DEFAULT_PROFILE = "desktop"


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("longdesk") / "images"


def architecture() -> str:
    """Debian's name for this computer's processor, which the guest shares."""
    return "arm64" if platform.machine().lower() in ("aarch64", "arm64") else "amd64"


@dataclass(frozen=True)
class Recipe:
    profile: str = DEFAULT_PROFILE
    further: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.profile not in PROFILES:
            raise UsageError(f"There is no profile {self.profile!r}: use {' or '.join(PROFILES)}.")
        check_packages(self.further)

    @property
    def packages(self) -> list[str]:
        kernel = f"linux-image-cloud-{architecture()}"
        own = PROFILES[self.profile].packages
        return sorted({kernel, *SYSTEM, *DESKTOP, *IMAGES_ADD, *own, *self.further})

    @property
    def folder(self) -> Path:
        """Its name changes whenever a package or a file that packs the image does."""
        import hashlib

        digest = hashlib.sha256(" ".join([SUITE, *self.packages]).encode())
        for path in files_in(PACKING):
            digest.update(f"\0{path.relative_to(PACKING)}\0".encode() + path.read_bytes())
        return cache_folder() / f"{self.profile}-{digest.hexdigest()[:12]}"

    @property
    def is_built(self) -> bool:
        return self.folder.is_dir()
