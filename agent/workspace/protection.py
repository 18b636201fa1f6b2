"""Finds damage to protected paths, and undoes it file by file, so that the round's work stays."""

import json
from functools import lru_cache
from pathlib import Path

from longdesk.agent.journal import Journal
from longdesk.agent.journal.events import DamageUndone, Protected
from longdesk.agent.ledger import Ledger
from longdesk.agent.workspace.checks import scripts_of
from longdesk.core.blobs import BlobStore, chunks_of
from longdesk.core.errors import GuestFault, UsageError
from longdesk.vm.computer import Computer
from longdesk.vm.computer.files import Files, Manifest

MAX_FILE_BYTES = 4 * 2**30
PASSES = 4


class Protection:
    def __init__(self, journal: Journal, ledger: Ledger) -> None:
        self._journal, self._ledger, self._noted = journal, ledger, False
        # A guest's file may hold a secret, which must stay out of the journal's store.
        private = BlobStore(journal.folder / "machine" / "copies")
        self._copies = private if ledger.options.get("secrets") else journal.blobs

    def note_originals(self, computer: Computer) -> None:
        if self._noted:
            return
        ledger, files = self._ledger, computer.files
        roots = list(map(files.absolute, ledger.options.get("protect", ())))
        inputs = list(map(files.absolute, ledger.files.copies))
        roots += scripts_of(computer, ledger.options.get("checks", ()), inputs, ledger.task)
        for root in dict.fromkeys([*roots, *map(files.resolve, roots)]):
            if root not in ledger.files.protected:
                self._journal.append(self._keep(computer.verbatim.files, files.real_name(root)))
        self._noted = True

    def undo_damage(self, computer: Computer) -> bool:
        """Returns whether there was any."""
        damaged: list[str] = []
        failed, files = "", computer.verbatim.files
        for name, stored in self._ledger.files.protected.items():
            root, wanted = computer.files.real_name(name), _load(self._copies.path(stored))
            try:
                # A folder that was made unreadable shows what is in it only once it is put back.
                for _ in range(PASSES):
                    if not (names := _differences(wanted, files.manifest(root))):
                        break
                    damaged += [root + name for name in names]
                    for name in names:
                        kind, mode, content = wanted.get(name, ("missing", 0, ""))
                        files.reset(root + name, kind, mode, content)
                        if kind == "file":
                            files.write(root + name, chunks_of(self._copies.path(content)), mode)
                else:
                    failed = "a program keeps changing them"
            except GuestFault as error:
                damaged.append(root)
                failed = f"they could not be put back: {error}"
        if damaged:
            self._journal.append(DamageUndone(paths=tuple(dict.fromkeys(damaged)), failed=failed))
        return bool(damaged)

    def _keep(self, files: Files, root: str) -> Protected:
        if not (manifest := files.manifest(root)):
            raise UsageError(
                f"There is no {root} on the machine to protect. Inputs are in ~/Desktop."
            )
        for name, (kind, mode, _) in manifest.items():
            if kind == "file":
                digest = self._copies.put(files.chunks(root + name, MAX_FILE_BYTES))
                manifest[name] = (kind, mode, digest)
        return Protected(root=root, manifest=self._copies.put([json.dumps(manifest).encode()]))


def _differences(wanted: Manifest, found: Manifest) -> list[str]:
    return sorted(name for name in wanted | found if wanted.get(name) != found.get(name))


@lru_cache(maxsize=16)
def _load(path: Path) -> Manifest:
    return {name: tuple(entry) for name, entry in json.loads(path.read_bytes()).items()}
