"""Disk images, through qemu-img."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from longdesk.core.errors import MachineError, UsageError

GIB = 1 << 30
BOOT_SIGNATURE = b"\x55\xaa"
ONLY_LEAKS = 3


@dataclass(frozen=True)
class Snapshot:
    name: str
    has_memory: bool


def qemu_img(*arguments: str | Path) -> str:
    done = subprocess.run(["qemu-img", *arguments], capture_output=True, text=True)
    if done.returncode:
        lines = done.stderr.replace("qemu-img: ", "").splitlines() or ["no reason given"]
        raise MachineError(lines[0])
    return done.stdout


def information(disk: Path, *options: str) -> dict[str, Any]:
    text = qemu_img("info", "--force-share", "--output=json", *options, disk)
    found: dict[str, Any] = json.loads(text)
    return found


def snapshots(disk: Path) -> dict[str, Snapshot]:
    return snapshots_in(information(disk, "-f", "qcow2"))


def snapshots_in(image: dict[str, Any]) -> dict[str, Snapshot]:
    entries = image.get("snapshots", [])
    return {each["name"]: Snapshot(each["name"], each["vm-state-size"] > 0) for each in entries}


def make_overlay(disk: Path, backing: Path, kind: str = "qcow2", size: int | None = None) -> None:
    """A disk that starts as `backing` and never writes to it. A relative one lies beside it."""
    sizes = [str(size)] if size else []
    qemu_img("create", "-q", "-f", "qcow2", "-F", kind, "-b", backing, disk, *sizes)


def examine_foreign(disk: Path) -> tuple[str, int]:
    """The format and size of a user's own disk, which may have been downloaded from anywhere."""
    if not disk.is_file():
        raise UsageError(f"There is no disk image at {disk}.")
    try:
        found = information(disk)
    except MachineError as error:
        raise UsageError(f"{disk} is damaged: {error}") from error
    kind, details = found["format"], found.get("format-specific", {}).get("data", {})
    if kind not in ("qcow2", "raw") or "backing-filename" in found or "data-file" in details:
        # Such an image can name any file of the host, which the guest could then read.
        raise UsageError(
            f"{disk} is not a self-contained qcow2 or raw image. If you trust it, make one with "
            "`qemu-img convert -O qcow2`."
        )
    if kind == "raw":
        with disk.open("rb") as file:
            if file.read(512)[510:] != BOOT_SIGNATURE:
                raise UsageError(f"{disk} is not a disk image: not qcow2, and with no boot sector.")
    else:
        checked = subprocess.run(["qemu-img", "check", "-f", kind, disk], capture_output=True)
        if checked.returncode not in (0, ONLY_LEAKS):
            raise UsageError(f"{disk} is damaged, or a running VM writes to it.")
    return kind, found["virtual-size"]


def share(source: Path, target: Path, *, lasting: bool) -> None:
    """A second name for a file that never changes, so that clearing the cache harms no VM.

    Across file systems that takes a copy, which only a lasting VM is worth.
    """
    source = source.resolve()
    try:
        os.link(source, target)
    except OSError:
        if lasting:
            require_space(target.parent, source.stat().st_size, "copy the image")
            shutil.copyfile(source, target)
        else:
            target.symlink_to(source)


def require_space(folder: Path, needed: int, purpose: str) -> None:
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    free = shutil.disk_usage(existing).free
    if free < needed:
        raise MachineError(
            f"Too little disk space to {purpose}: {folder} has {free / GIB:.1f} GiB free, "
            f"and {needed / GIB:.1f} GiB are needed."
        )
