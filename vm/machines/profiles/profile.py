"""The plain desktop, which a profile adds to. Every command imports this."""

from collections.abc import Callable
from pathlib import Path

from longdesk.vm.machines.skeleton import default_files


class Profile:
    packages: tuple[str, ...] = ()
    """Debian's, for an image."""
    apps = ""
    """What the roles are told of an image that has it."""
    sorts_by_locale = False
    """Whether `ls` and `sort` follow the locale, and not the bytes."""

    def home(self) -> dict[str, str]:
        """By path under the home folder. One that ends in a slash is a folder."""
        return default_files()

    def setup_files(self) -> dict[str, bytes]:
        """For an image. Root runs any `configure-profile` among them, once the user exists."""
        return {}

    def stand_ins(self, has: Callable[[str], object]) -> dict[str, Path]:
        """By name, scripts in place of programs that a machine with no image of ours lacks."""
        return {}
