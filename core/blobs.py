"""Screenshots and files, stored once under the hash of their content."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import NamedTemporaryFile


def chunks_of(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(lambda: file.read(2**22), b"")


class BlobStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, digest: str) -> Path:
        if not re.fullmatch("[0-9a-f]{64}", digest):
            raise FileNotFoundError(digest)
        return self.folder / digest

    def put(self, chunks: Iterable[bytes]) -> str:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        digest = hashlib.sha256()
        with NamedTemporaryFile(dir=self.folder, prefix=".", delete=False) as file:
            try:
                for chunk in chunks:
                    digest.update(chunk)
                    file.write(chunk)
                file.close()
                Path(file.name).replace(self.path(digest.hexdigest()))
            finally:
                Path(file.name).unlink(missing_ok=True)
        return digest.hexdigest()
