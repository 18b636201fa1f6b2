"""Where each of the guest's paths in one input belongs among the user's own files."""

import os
import posixpath

from longdesk.agent.delivery.inputs import Given
from longdesk.agent.delivery.names import LINK, Places, disk_of
from longdesk.agent.delivery.receipts import Receipts
from longdesk.core.files import any_length


class Originals:
    def __init__(self, given: Given, receipts: Receipts) -> None:
        self._given, self._receipts = given, receipts
        self._known = {given.copy: any_length(given.origin)}
        disk = disk_of(given.origin)
        self._places = Places(disk, lambda path, _: self._kind(path) != "missing")
        if not disk.twins:  # Whoever came first keeps a name, at every application.
            for path in given.guest_paths():
                self._places.reserve(path, self.former_place(path))
            for path in receipts:
                if path.startswith(given.copy + "/"):
                    self.place(path)

    def former_place(self, path: str) -> str:
        """Empty for what the run has made."""
        if path == self._given.copy:
            return self._known[path]
        if self._given.entry(path).kind == "missing":
            return ""
        return os.path.join(self._folder_of(path), self._given.own_name(path))

    def place(self, path: str) -> str:
        former, kind = self.former_place(path), self._kind(path)
        if former.endswith(LINK) and self._given.entry(path).kind == "link":
            fits = kind == "link"
        else:
            fits = kind != "link" or self._places.disk.links
        if former and (fits or kind == "missing" or path == self._given.copy):
            return former
        return self._places.give(path, self._folder_of(path), link=kind == "link")

    def _folder_of(self, path: str) -> str:
        if (folder := posixpath.dirname(path)) not in self._known:
            self._known[folder] = self.place(folder)
        return self._known[folder]

    def _kind(self, path: str) -> str:
        receipt = self._receipts.get(path)
        return (receipt.entry if receipt else self._given.entry(path)).kind
