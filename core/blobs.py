"""Screenshots and files, stored once under the hash of their content."""

import hashlib
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from longdesk.core.files import replace


def chunks_of(path: Path | str) -> Iterator[bytes]:
    with open(path, "rb", buffering=0) as file:
        while chunk := file.read(2**20):
            yield chunk


class BlobStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, digest: str) -> Path:
        if not re.fullmatch("[0-9a-f]{64}", digest):
            raise FileNotFoundError(digest)
        return self.folder / digest

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def put(self, chunks: Iterable[bytes]) -> str:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        digest = hashlib.sha256()
        with NamedTemporaryFile(dir=self.folder, prefix=".", delete=False) as file:
            try:
                for chunk in chunks:
                    digest.update(chunk)
                    file.write(chunk)
                file.close()
                stored = self.path(digest.hexdigest())
                # On Windows, one that is being read cannot be replaced.
                with suppress(PermissionError) if stored.exists() else nullcontext():
                    replace(file.name, stored)
            finally:
                file.close()
                Path(file.name).unlink(missing_ok=True)
        return digest.hexdigest()
