"""Carries out reviewed steps on the user's folders.

Whenever this is cut short, each file is whole, as it was or as it will be, and whatever has left
its place is in the folder of kept files.
"""

import os
import shutil
import stat
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from errno import EXDEV
from functools import cache
from pathlib import Path

from longdesk.agent.delivery.entries import (
    NEW_FOLDER,
    ON_WINDOWS,
    is_folder,
    numbered_paths,
    set_mode_and_date,
    status_of,
    write_link,
    write_new,
)
from longdesk.agent.delivery.plan import Change
from longdesk.agent.delivery.review import PART_PREFIX, Step
from longdesk.core.blobs import chunks_of
from longdesk.core.errors import LongdeskError
from longdesk.core.files import replace, unlink


class Carrier:
    def __init__(self, kept: Path, run_id: str, *, undoing: bool) -> None:
        self._kept, self._undoing = os.path.join(kept, ""), undoing
        self._part_name = PART_PREFIX + run_id
        self._folders: dict[str, os.stat_result] = {}

    def kept(self, number: int) -> str:
        return f"{self._kept}{number}"

    def sweep(self, folders: Iterable[str]) -> None:
        """Take away what a killed attempt was writing."""
        for folder in folders:
            with suppress(OSError):
                part = os.path.join(folder, self._part_name)
                os.rmdir(part) if is_folder(part) else unlink(part)

    def carry_out(self, steps: Sequence[Step]) -> None:
        """The steps are sorted by path. Nothing goes before all that comes is in place."""
        recasings = [step.change for step in steps if step.change.recased]
        steps = [step for step in steps if not step.change.recased] if recasings else steps
        folders = [step for step in steps if step.change.after.kind == "folder"]
        files = [
            step for step in steps if "folder" not in (step.found.kind, step.change.after.kind)
        ]
        for step in folders:
            if step.found.kind != "folder":
                os.mkdir(part := self._part_beside(step.change.path), NEW_FOLDER)
                self._take_over(part, None)
                _set_folder_mode(part, step.change.after.mode)
                self._remove(step)
                os.rename(part, step.change.path)
            else:
                _set_folder_mode(step.change.path, step.change.after.mode)
        for step in files:
            if step.change.old_path:
                self._move(step)
            elif step.change.after.kind != "missing":
                self._put(step)
        for step in files:
            if step.change.after.kind == "missing":
                self._remove(step)
        for step in reversed(steps):
            if step.found.kind == "folder" != step.change.after.kind:
                os.rmdir(step.change.path)
                if step.change.after.kind != "missing":
                    self._put(step._replace(found=step.found._replace(kind="missing")))
        _recase(recasings)

    def _move(self, step: Step) -> None:
        old, path = step.change.old_path, step.change.path
        _still_as_found(old, step)
        if os.path.lexists(path):
            raise _meanwhile(path)
        self._transfer(old, path)

    def _remove(self, step: Step) -> None:
        path = step.change.path
        if _still_as_found(path, step):
            if self._undoing or os.path.lexists(self.kept(step.number)):
                unlink(path)
            else:
                self._transfer(path, self.kept(step.number))

    def _put(self, step: Step) -> None:
        change, path = step.change, step.change.path
        if self._undoing:
            _still_as_found(path, step)
            self._transfer(change.source, path)
            return
        part, after = self._part_beside(path), change.after
        if after.kind == "link":
            write_link(part, after.content, path)
        else:
            write_new(part, chunks_of(change.source))
        old = _still_as_found(path, step)
        if after.kind == "file":
            if step.found.kind == "file":
                with suppress(OSError):  # For its tags and access lists.
                    shutil.copystat(path, part)
                if after.mode == change.before.mode:
                    after = after._replace(mode=step.found.mode)
            self._take_over(part, old)
        set_mode_and_date(part, after)
        if old and not os.path.lexists(kept := self.kept(step.number)):
            self._keep(path, old, kept)
        replace(part, path)

    def _keep(self, path: str, status: os.stat_result, kept: str) -> None:
        # To be replaced on Windows, a file must stop being read-only under all of its names.
        if not ON_WINDOWS or status.st_mode & stat.S_IWRITE:
            with suppress(OSError, NotImplementedError):
                return os.link(path, kept, follow_symlinks=False)
        return self._copy(path, kept)

    def _transfer(self, source: str, target: str) -> None:
        try:
            replace(source, target)
        except OSError as error:
            if error.errno != EXDEV:
                raise
            self._copy(source, target)
        # A rename leaves both names if they are links to one file.
        with suppress(FileNotFoundError):
            unlink(source)

    def _copy(self, source: str, target: str) -> None:
        """To another disk, where it must really be before its source can go."""
        part, status = self._part_beside(target), os.lstat(source)
        if stat.S_ISLNK(status.st_mode):
            os.symlink(os.readlink(source), part)
        else:
            write_new(part, chunks_of(source), durably=True)
        self._take_over(part, status)
        shutil.copystat(source, part, follow_symlinks=False)
        replace(part, target)

    def _take_over(self, path: str, replaced: os.stat_result | None) -> None:
        """It belongs to whoever had the file before it. What root makes belongs to the folder's."""
        if sys.platform != "win32" and (replaced or os.geteuid() == 0):
            folder = path.rpartition(os.sep)[0]
            if not (replaced or folder in self._folders):
                self._folders[folder] = os.stat(folder or os.sep)
            owner = replaced or self._folders[folder]
            if replaced or owner.st_uid:
                with suppress(OSError):
                    os.lchown(path, owner.st_uid, owner.st_gid)

    def _part_beside(self, path: str) -> str:
        return f"{path.rpartition(os.sep)[0]}{os.sep}{self._part_name}"


def _recase(changes: Sequence[Change]) -> None:
    for change in changes:
        os.rename(change.old_path, change.path)
    names_in = cache(lambda folder: set(os.listdir(folder)))
    for change in changes:
        folder, name = os.path.split(change.path)
        if name not in names_in(folder):  # Some drivers take that for no rename at all.
            free = next(it for it in numbered_paths(change.path) if not os.path.lexists(it))
            os.rename(change.path, free)
            os.rename(free, change.path)


def _set_folder_mode(path: str, mode: int) -> None:
    """The group's bit, which a new folder inherits from a shared one, is the user's."""
    os.chmod(path, mode | stat.S_IRWXU | os.stat(path).st_mode & stat.S_ISGID)


def _still_as_found(path: str, step: Step) -> os.stat_result | None:
    """The user may have saved the file since the review, even while we asked for their yes."""
    status, found = status_of(path), step.found
    if status is None and found.kind == "missing":
        return None
    if status is None or found.kind == "missing" or status.st_mtime_ns != found.mtime_ns:
        raise _meanwhile(path)
    return status


def _meanwhile(path: str) -> LongdeskError:
    return LongdeskError(f"{path} was changed just now.")
