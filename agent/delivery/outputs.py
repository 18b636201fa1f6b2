"""Keeps the run's outputs folder in step with its results on the guest.

Only what a receipt shows to be ours, byte for byte, is ever replaced or removed. No path is
followed through a link, and every link that is made leads to a place inside the folder.

A copy is removed before its receipt is changed, and made after. So no kill leaves one of ours
without a receipt, where it would pass for the user's.
"""

import hashlib
import os
import posixpath
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from errno import EDQUOT, ENOSPC
from functools import cached_property
from pathlib import Path

from longdesk.agent.delivery.entries import (
    MISSING,
    NEW_FOLDER,
    PERMISSIONS,
    Entry,
    entry_at,
    is_folder,
    link_text,
    numbered_paths,
    set_mode_and_date,
    write_link,
    write_new,
)
from longdesk.agent.delivery.names import Places, disk_of, guest_name, respelt
from longdesk.agent.delivery.receipts import Receipt, Receipts
from longdesk.agent.delivery.review import PART_PREFIX
from longdesk.core.blobs import chunks_of
from longdesk.core.errors import GuestFault
from longdesk.core.files import any_length, plain, replace, unlink
from longdesk.vm.computer.files import Files

ELSEWHERE = "_elsewhere"
REMOVALS = "_deleted-and-renamed.txt"
"""Also the key of its receipt."""


class Undeliverable(Exception):
    pass


class Outputs:
    def __init__(self, folder: Path, receipts: Receipts, files: Files, home: str) -> None:
        self.folder = Path(any_length(folder))
        self.receipts, self._files, self._home = receipts, files, home
        self._part = self._at(PART_PREFIX + receipts.file.parent.name)
        self._real_folders: set[str] = set()
        self._given: dict[str, str] = {}

    @cached_property
    def _places(self) -> Places:
        disk = disk_of(str(self.folder))
        places = Places(disk, lambda _, place: os.path.lexists(self._at(place)))
        for path, receipt in () if disk.twins else self.receipts.items():
            place = receipt.place
            while place and place != ELSEWHERE and path not in self._given:
                places.reserve(path, place)
                self._given[path] = place
                path, place = posixpath.dirname(path), os.path.dirname(place)
        return places

    def fetch(self, paths: Iterable[str]) -> None:
        """Make these as the guest has them now."""
        if not (wanted := sorted(set(paths))):
            return
        self._open()
        links, folders = [], []
        for found, chunks in self._files.fetch(wanted):
            mode = found.mode & PERMISSIONS
            entry = Entry(found.kind, found.link, mode, found.size, found.mtime_ns)
            if found.kind == "missing":
                self.remove([found.path], deleted=True)
            elif found.kind == "link":  # It may lead to a result that is yet to come.
                links.append((found.path, entry))
            else:
                self._deliver(found.path, entry, chunks, found.problem)
                folders += [found.path] * (found.kind == "folder")
        for path, entry in links:
            self._deliver(path, entry)
        for receipt in (self.receipts[path] for path in folders):
            if receipt.place and not receipt.borrowed:
                with suppress(OSError):
                    set_mode_and_date(self._at(receipt.place), receipt.entry)

    def pin(self, path: str, digest: str, copy: Path) -> None:
        """Make a file hold the bytes that an audit saw, which `copy` has if it exists."""
        entry = self.receipts[path].entry
        if entry.kind == "link" or entry.content == digest:
            return
        if entry.kind != "file":
            entry = Entry("file", mode=0o600, mtime_ns=self.receipts.file.stat().st_mtime_ns)
        self._open()
        if copy.exists():
            self._deliver(path, entry._replace(size=copy.stat().st_size), chunks_of(copy))
        elif not self.receipts[path].problem:
            self._deliver(path, entry, problem="it changed after the audit had seen it")

    def remove(self, paths: Iterable[str], *, deleted: bool) -> None:
        """`deleted` says that the run deleted them, rather than that they are no results."""
        self._real_folders.clear()
        for path in sorted(paths, reverse=True):
            self._clear(self._ours(path))
            self.receipts.record(path, Receipt(MISSING) if deleted else None)

    def list_removals(self, text: str) -> None:
        if text:
            self._open()
            entry = Entry("file", mode=0o600, mtime_ns=self.receipts.file.stat().st_mtime_ns)
            self._deliver(REMOVALS, entry, [text.encode()])
        else:
            self.remove([REMOVALS], deleted=False)

    def is_absent(self, path: str) -> bool:
        place = self.receipts[path].place
        return not (place and os.path.lexists(self._at(place)))

    def displaced(self) -> Iterator[tuple[str, str, str]]:
        """The results whose names were taken: the guest's path, that name, and the one they got."""
        for path, place in self._not_by_their_names():
            link = self.receipts[path].entry.kind == "link"
            if place != (own := self._places.give(path, os.path.dirname(place), link=link)):
                yield path, own, place

    def respelt(self) -> dict[str, str]:
        """The places of results and of their folders whose names this disk cannot store."""
        if self._places.disk.twins:
            return {}
        return {
            path: place
            for path, place in self._given.items()
            if guest_name(name := os.path.basename(place)) != posixpath.basename(path)
            and "~" in name
            and os.path.lexists(self._at(place))
        }

    def _not_by_their_names(self) -> Iterator[tuple[str, str]]:
        for path, receipt in self.receipts.items():
            name = os.path.basename(receipt.place)
            if name and path != REMOVALS and guest_name(name) != posixpath.basename(path):
                yield path, receipt.place

    def adopt(self, written_by: float) -> None:
        """For a run stored without receipts: what has not changed since it wrote there is ours."""
        for file in self.folder.rglob("*"):
            if file.is_file() and not file.is_symlink() and file.stat().st_mtime <= written_by:
                place = file.relative_to(self.folder)
                name = guest_name(place.as_posix())
                beyond = place.parts[0] == ELSEWHERE
                path = name.removeprefix(ELSEWHERE) if beyond else f"{self._home}/{name}"
                receipt = Receipt(entry_at(str(file)), str(place))
                self.receipts.record(REMOVALS if name == REMOVALS else path, receipt)

    def _open(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        self._real_folders.clear()  # The user may have been at work since we last looked.

    def _at(self, place: str) -> str:
        return os.path.join(self.folder, place)

    def _deliver(
        self, path: str, entry: Entry, chunks: Iterable[bytes] = (), problem: str = ""
    ) -> None:
        try:
            if problem or entry.kind == "other":
                raise Undeliverable(problem or "it is a pipe, socket or device")
            self._put(path, entry, chunks)
        except (Undeliverable, GuestFault, OSError, ValueError, OverflowError) as error:
            full = isinstance(error, OSError) and error.errno in (ENOSPC, EDQUOT)
            problem = getattr(error, "strerror", None) or str(error)
            # An earlier version must not pass for this one.
            self._clear(self._ours(path) if entry.kind != "folder" else "")
            self.receipts.record(path, Receipt(entry, problem=problem))
            if full:
                raise
        finally:
            with suppress(OSError):
                unlink(self._part)

    def _put(self, path: str, entry: Entry, chunks: Iterable[bytes]) -> None:
        own_name = self._place_of(path, making_folders=True, link=entry.kind == "link")
        earlier, (ours, old) = self.receipts.get(path), self._our_copy(path)
        made = self._make_part(own_name, path, entry, chunks)
        entry = made if entry.kind == "file" else entry
        edited = earlier and earlier.place and not (ours or self.is_absent(path))
        if earlier and edited and earlier.entry.has_content_of(entry):
            self.receipts.record(path, earlier._replace(entry=entry))
            return
        for place in numbered_paths(own_name):
            there = entry_at(self._at(place)) if place != ours else MISSING
            if (borrowed := there.has_content_of(made)) or there.kind == "missing":
                break
        if place != ours or old.kind != entry.kind:
            self._clear(ours, pruning=False)
        if borrowed:
            self.receipts.record(path, Receipt(entry, place, borrowed=True))
            return
        replaces = old.content if place == ours else ""
        self.receipts.record(path, Receipt(entry, place, replaces=replaces))
        if entry.kind == "folder":
            os.makedirs(self._at(place), NEW_FOLDER, exist_ok=True)
        else:
            replace(self._part, self._at(place))

    def _make_part(self, place: str, path: str, entry: Entry, chunks: Iterable[bytes]) -> Entry:
        with suppress(FileNotFoundError):
            unlink(self._part)
        if entry.kind == "folder":
            return entry
        if entry.kind == "link":
            entry = entry._replace(content=self._link_text(place, path, entry.content))
            write_link(self._part, entry.content, place)
        else:
            if entry.size > 2**24 and entry.size > shutil.disk_usage(self.folder).free:
                raise Undeliverable(f"the disk has no room for its {entry.size:,} bytes")
            digest = hashlib.sha256()
            write_new(self._part, (digest.update(chunk) or chunk for chunk in chunks))  # type: ignore[func-returns-value]
            entry = entry._replace(content=digest.hexdigest(), size=os.stat(self._part).st_size)
        set_mode_and_date(self._part, entry)
        return entry

    def _link_text(self, place: str, path: str, text: str) -> str:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(path), text))
        known = self.receipts.get(target)
        if not ((known and known.place) or target.startswith(self._home + "/")):
            raise Undeliverable(f"it is a link to {text}, which is no result")
        there = known.place if known and known.place else self._place_of(target)
        return link_text(self._at(there), self._at(place))

    def _place_of(self, path: str, *, making_folders: bool = False, link: bool = False) -> str:
        """Its own name, as the disk can store it, in the place of its folder."""
        if path == REMOVALS:
            return path
        parent, name = posixpath.split(path)
        if name in ("", ".", ".."):
            raise Undeliverable("its name cannot be used")
        places, known = self._places, self.receipts.get(parent)
        if parent == self._home:
            folder = ""
        elif known and known.place and known.entry.kind == "folder":
            folder = known.place
        elif parent in ("/", ""):
            # A Windows guest's paths start at a drive.
            folder, path = ELSEWHERE, path if parent else path.removesuffix(":")
        else:
            folder = self._place_of(parent)
        if making_folders:
            self._make_folder(folder, parent)
        # A folder stays where its files are, even if its twin has gone.
        earlier = self._given.get(path)
        if (
            earlier
            and "~#" in earlier
            and os.path.dirname(earlier) == folder
            and is_folder(self._at(earlier))
        ):
            return earlier
        place = places.give(path, folder, link=link)
        if not places.disk.twins:
            self._given[path] = place
        return place

    def _make_folder(self, place: str, path: str) -> None:
        if not place or place in self._real_folders:
            return
        self._make_folder(os.path.dirname(place), posixpath.dirname(path))
        kind = entry_at(self._at(place)).kind
        if kind == "missing":
            mode = self._files.stat(path).mode if path else 0o755
            os.mkdir(self._at(place), mode & 0o755 | NEW_FOLDER)
        elif kind != "folder":
            raise Undeliverable(f"{plain(self._at(place))} is in the way of its folder")
        self._real_folders.add(place)

    def _ours(self, path: str) -> str:
        return self._our_copy(path)[0]

    def _our_copy(self, path: str) -> tuple[str, Entry]:
        """Its place and what it holds, unless the user has changed it."""
        receipt = self.receipts.get(path)
        if not (receipt and receipt.place) or receipt.borrowed:
            return "", MISSING
        at = self._at(receipt.place)
        try:
            folder = os.path.join(os.path.realpath(self.folder), os.path.dirname(receipt.place))
            there = entry_at(at)
            if os.path.realpath(os.path.dirname(at)) != os.path.normpath(folder):
                return "", MISSING
        except OSError:
            return "", MISSING
        same = there.kind == receipt.entry.kind and (
            there.kind != "file" or there.content in (receipt.entry.content, receipt.replaces)
        )
        return (receipt.place, there) if same else ("", MISSING)

    def _clear(self, place: str, *, pruning: bool = True) -> None:
        """Also takes away the folders that were there only to hold it."""
        if not place:
            return
        self._real_folders.clear()
        with suppress(OSError):
            at = self._at(place)
            os.rmdir(at) if is_folder(at) else unlink(at)
            while pruning and (place := os.path.dirname(place)) and not self._is_result(place):
                os.rmdir(self._at(place))

    def _is_result(self, place: str) -> bool:
        name = "/".join(map(respelt, Path(place).parts))
        paths = (f"{self._home}/{name}", name.removeprefix(ELSEWHERE))
        return any(path in self.receipts and self.receipts[path].place for path in paths)
