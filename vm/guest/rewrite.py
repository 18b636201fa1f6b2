"""Changes a file's content and nothing else about it. A failure leaves the old content."""

from __future__ import annotations

import hashlib
import os
import shutil
from contextlib import suppress

from .operations import Call, Refusal, operation


@operation()
def save(call: Call, path: str, old_digest: str | None) -> None:
    """`old_digest` is of the content that the edit was based on."""
    target = os.path.realpath(path)
    if not os.path.exists(target):
        os.makedirs(os.path.dirname(target), exist_ok=True)
        _replace(target, call.payload, None)
        return
    if not os.path.isfile(target):
        raise Refusal(f"{path} is not a regular file.")
    if not os.access(target, os.W_OK):
        raise Refusal(f"{path} is read-only for this user. Nothing was changed.")
    with open(target, "rb") as file:
        old, status = file.read(), os.fstat(file.fileno())
    if hashlib.sha256(old).hexdigest() != old_digest:
        raise Refusal(f"Something else is writing to {path}. Nothing was changed. Try again.")
    # A new file would part from its hard links, and may not be given the old owner or place.
    if status.st_nlink == 1:
        with suppress(PermissionError):
            _replace(target, call.payload, status)
            return
    _overwrite(target, call.payload, old)


def _replace(target: str, content: bytes, old: os.stat_result | None) -> None:
    part = os.path.join(os.path.dirname(target), f".longdesk-{os.urandom(6).hex()}")
    mode = 0o600 if old else 0o666
    try:
        with open(part, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content)
        if old:
            if os.name == "posix":
                os.chown(part, old.st_uid, old.st_gid)
            shutil.copystat(target, part)
            os.utime(part)
        os.replace(part, target)
    except OSError as error:
        with suppress(OSError):
            os.unlink(part)
        raise OSError(error.errno, error.strerror, target) from error


def _overwrite(target: str, content: bytes, old: bytes) -> None:
    try:
        _write_over(target, content)
    except OSError:
        _write_over(target, old)
        raise


def _write_over(target: str, content: bytes) -> None:
    """Cuts the file only afterwards, so that the old content's room is never given away."""
    with open(target, "r+b") as file:
        file.write(content)
        file.truncate()
