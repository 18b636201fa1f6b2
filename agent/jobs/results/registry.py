"""Remembers where results folders are, so that the dashboard can list them."""

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from longdesk.agent.jobs.results.folder import ResultsFolder
from longdesk.agent.settings import state_home
from longdesk.core.errors import UsageError


@dataclass(frozen=True)
class KnownBatch:
    id: str
    folder: Path
    title: str
    updated: float


def remember(folder: Path) -> None:
    path = os.fsencode(folder.resolve())
    note = state_home() / "batches" / hashlib.sha256(path).hexdigest()[:12]
    note.parent.mkdir(parents=True, exist_ok=True)
    note.write_bytes(path)


def known_batches() -> list[KnownBatch]:
    """Newest first, without those that have been moved or deleted."""
    batches = []
    for note in state_home().glob("batches/*"):
        with suppress(UsageError, OSError):
            folder = Path(os.fsdecode(note.read_bytes()))
            title = f"{folder.name}: {ResultsFolder.open(folder).manifest.title}"
            batches.append(KnownBatch(note.name, folder, title, folder.stat().st_mtime))
    return sorted(batches, key=lambda batch: -batch.updated)
