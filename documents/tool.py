"""`read_file` as a model is offered it."""

from typing import Self

from pydantic import Field, model_validator

from longdesk.core.query import MAX_ALSO, MAX_SQL, Version
from longdesk.documents.request import ReadRequest

READ_FILE = "Read a folder, or files of any format. A path may have *, or ** for subfolders too."


class ReadFile(ReadRequest):
    path: str
    """Absolute, or from the home folder."""
    sql: str | None = Field(default=None, max_length=MAX_SQL)
    """SQLite SELECT over CSV, workbook, JSON or database. Tables: stem, stem_sheet. Has _row."""
    also: list[str] = Field(default_factory=list, max_length=MAX_ALSO)
    """More files, to read or for sql."""
    checksum: bool = False
    """Only the SHA-256, also of a folder's files."""

    @property
    def request(self) -> ReadRequest:
        return ReadRequest(**self.model_dump(include=set(ReadRequest.model_fields)))

    @model_validator(mode="after")
    def _nothing_is_ignored(self) -> Self:
        others = self.request.model_dump(exclude_defaults=True, exclude={"view", "encoding"})
        if self.sql and others:
            raise ValueError(f"`sql` does not go with `{next(iter(others))}`")
        if self.checksum and self.member:
            raise ValueError("`checksum` is of the whole file, and does not go with `member`")
        return self


class ReadVersion(ReadFile):
    version: Version = ""
    """`path` as it was: "original" or a round. If `also` has it too: stem_original, stem_round2."""
    compare: bool = False
    """What has changed since that version."""
