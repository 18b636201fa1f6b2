"""Writing a file so that nobody ever finds half of it, and what Windows needs for that."""

import os
import secrets
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

UNLIMITED, UNLIMITED_SHARE = "\\\\?\\", "\\\\?\\UNC\\"
PAUSES_S = (0, 0.02, 0.05, 0.1, 0.3, 0.6)

if sys.platform == "win32":

    def any_length(path: str | Path) -> str:
        """Spelt so that what lies below it may be over 260 characters long."""
        whole = os.path.abspath(plain(str(path)))
        return UNLIMITED_SHARE + whole[2:] if whole.startswith("\\\\") else UNLIMITED + whole

    def replace(source: str | Path, target: str | Path) -> None:
        _insist(lambda: os.replace(source, target), target)

    def unlink(path: str | Path) -> None:
        _insist(lambda: os.unlink(path), path)

    def _insist(act: Callable[[], None], path: str | Path) -> None:
        """A file cannot go while it is read-only, or while a reader or virus scanner has it."""
        with suppress(PermissionError):
            return act()
        with suppress(OSError):
            os.chmod(path, stat.S_IWRITE)
        for pause in PAUSES_S:
            time.sleep(pause)
            with suppress(PermissionError):
                return act()
        return act()

    def _make_private(path: Path) -> None:
        """A mode means nothing here, so it gets an access list that names only the user."""
        import win32api
        import win32file
        import win32security as security

        token = security.OpenProcessToken(win32api.GetCurrentProcess(), security.TOKEN_QUERY)
        user = security.GetTokenInformation(token, security.TokenUser)[0]
        rules = f"D:P(A;;FA;;;{security.ConvertSidToStringSid(user)})"
        own = security.SECURITY_ATTRIBUTES()
        own.SECURITY_DESCRIPTOR = security.ConvertStringSecurityDescriptorToSecurityDescriptor(
            rules, security.SDDL_REVISION_1
        )
        win32file.CreateFile(str(path), 0, 0, own, win32file.CREATE_NEW, 0, None).Close()

else:
    any_length: Callable[[str | Path], str] = str
    replace, unlink = os.replace, os.unlink

    def _make_private(path: Path) -> None:
        path.touch(mode=stat.S_IRUSR | stat.S_IWUSR, exist_ok=False)


def plain(text: str) -> str:
    """Paths from `any_length`, as people spell them."""
    return text.replace(UNLIMITED_SHARE, "\\\\").replace(UNLIMITED, "") if os.sep != "/" else text


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, which takes `path`'s place only if the block ends well."""
    part = path.with_name(f".{secrets.token_hex(6)}.part")
    try:
        yield part
        replace(part, path)
    finally:
        part.unlink(missing_ok=True)


def write_whole(path: Path, text: str) -> None:
    with replacing(path) as part:
        part.write_text(text, encoding="utf-8", errors="replace", newline="")


def write_private(path: Path, text: str) -> None:
    """Only its owner can ever read it, and it survives a power cut."""
    with replacing(path) as part:
        _make_private(part)
        with part.open("r+", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())


def share(file: Path, name: Path) -> None:
    """Give a file a second name. Windows lets only administrators make symbolic links."""
    name.hardlink_to(file.resolve()) if sys.platform == "win32" else name.symlink_to(file.resolve())


def files_in(path: Path) -> list[Path]:
    """The file itself, or those at any depth in the folder, without Python's caches."""
    if not path.is_dir():
        return [path]
    found = (file for file in path.rglob("*") if file.is_file())
    return sorted(file for file in found if "__pycache__" not in file.relative_to(path).parts)
