"""Disk images, through qemu-img."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from longdesk.core.errors import MachineError, UsageError

GIB = 1 << 30


@dataclass(frozen=True)
class Snapshot:
    name: str
    taken: datetime
    has_memory: bool


def qemu_img(*arguments: str | Path) -> str:
    done = subprocess.run(["qemu-img", *arguments], capture_output=True, text=True)
    if done.returncode:
        lines = done.stderr.replace("qemu-img: ", "").splitlines() or ["no reason given"]
        raise MachineError(lines[0])
    return done.stdout


def information(disk: Path) -> dict[str, Any]:
    found: dict[str, Any] = json.loads(qemu_img("info", "--force-share", "--output=json", disk))
    return found


def snapshots(disk: Path) -> list[Snapshot]:
    return snapshots_in(information(disk))


def snapshots_in(image: dict[str, Any]) -> list[Snapshot]:
    return [
        Snapshot(
            entry["name"],
            datetime.fromtimestamp(entry["date-sec"], UTC),
            entry["vm-state-size"] > 0,
        )
        for entry in image.get("snapshots", [])
    ]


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
        if found["format"] == "qcow2":
            qemu_img("check", "-q", disk)
    except MachineError as error:
        if "no reason" not in str(error) and "Leaked" not in str(error):
            raise UsageError(f"{disk} is damaged or in use: {error}") from error
    details = found.get("format-specific", {}).get("data", {})
    if (
        found["format"] not in ("qcow2", "raw")
        or "backing-filename" in found
        or ("data-file" in details)
    ):
        # Such an image can name any file of the host, which the guest could then read.
        raise UsageError(
            f"{disk} is not a self-contained qcow2 or raw image. If you trust it, make one with "
            "`qemu-img convert -O qcow2`."
        )
    with disk.open("rb") as file:
        if found["format"] == "raw" and file.read(512)[510:] != b"\x55\xaa":
            raise UsageError(f"{disk} is not a disk image: it is not qcow2 and has no boot sector.")
    return found["format"], found["virtual-size"]


def share(source: Path, target: Path) -> None:
    """A second name for a file that never changes, so that clearing the cache harms no VM."""
    try:
        os.link(source, target)
    except OSError:
        require_space(target.parent, source.stat().st_size, "copy the image")
        shutil.copyfile(source, target)


def require_space(folder: Path, needed: int, purpose: str) -> None:
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    free = shutil.disk_usage(existing).free
    if free < needed:
        raise MachineError(
            f"Too little disk space to {purpose}: {folder} has {free / GIB:.1f} GiB free, "
            f"and {needed / GIB:.1f} GiB are needed."
        )
