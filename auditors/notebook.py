"""The observer's former name and shape, until its callers have moved."""

from collections.abc import Callable

from longdesk.auditors.observer import Observer
from longdesk.auditors.paths import PathReader
from longdesk.core.audit import Observation
from longdesk.core.blobs import BlobStore
from longdesk.core.secrets import Secrets


class Notebook(Observer):
    def __init__(
        self,
        reader: PathReader,
        images: BlobStore,
        secrets: Secrets,
        first_number: int,
        store: Callable[[Observation], None],
    ) -> None:
        super().__init__(reader.computer.read_only, reader, images, first_number, store)
        self.secrets, self.sights, self.note_sight = secrets, self.readings, self.note_reading
