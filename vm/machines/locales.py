"""Compiles a locale for a guest, since neither it nor the host need have generated that one."""

import fnmatch
import os
import subprocess
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

SOURCES = Path("/usr/share/i18n/locales")
INSTALLED = Path("/usr/lib/locale")


def folder_name(locale: str) -> str:
    return f"{locale}.utf8"


def compiled(locale: str) -> Path | None:
    """None if the host has no sources for it. It takes a second or two, once."""
    if (INSTALLED / folder_name(locale) / "LC_TIME").exists():
        return INSTALLED / folder_name(locale)
    if not (SOURCES / locale).exists():
        return None
    library = (os.confstr("CS_GNU_LIBC_VERSION") or "").replace(" ", "-")
    folder = user_cache_path("longdesk") / "locales" / library / locale
    with suppress(OSError):
        if not folder.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder.parent) as drafts:
                draft = Path(drafts, locale)
                command = ["localedef", "-f", "UTF-8", "-i", str(SOURCES / locale), str(draft)]
                if not subprocess.run(command, capture_output=True, umask=0o022).returncode:
                    draft.rename(folder)
    return folder if folder.exists() else None


def nearest(locale: str, sources: Iterable[str] = ()) -> str:
    """The C library lacks some, such as en_DE. The country's own then writes dates the same."""
    names = sorted(sources or (path.name for path in SOURCES.glob("*")))
    language, _, country = locale.partition("_")
    for pattern in (locale, f"{country.lower()}_{country}", f"*_{country}", f"{language}_??"):
        if found := fnmatch.filter(names, pattern):
            return found[0]
    return locale
