"""The work in open windows that is in no file yet. Its names and paths are the real ones."""

from typing import Literal

from pydantic import BaseModel, Field

from longdesk.vm.link import Link

SUBJECT = "unsaved work"


class Work(BaseModel):
    kind: Literal["document", "tab", "text"]
    title: str


class Copy(Work):
    """The guest's `Copy`, which explains the fields."""

    file: str = Field(pattern=r"\.[a-z]{3}$")
    path: str
    stamp: str
    saving: dict[str, str]
    cell: str
    typed: str


class Found(BaseModel):
    copies: list[Copy]
    missed: list[Work]


class UnsavedWork:
    def __init__(self, link: Link) -> None:
        self._link = link

    def keep(self) -> Found:
        """Has every app write a copy on the guest."""
        reply = self._link.call("unsaved.keeping.keep")
        return reply.parsed(Found, SUBJECT)

    def place(self) -> tuple[str, bool]:
        """The folder for copies, and whether this desktop still has the windows of earlier ones."""
        return self._link.call("unsaved.keeping.place").parsed(tuple[str, bool], SUBJECT)

    def reopen(self, copy: Copy) -> tuple[str, bool]:
        """The new window's title, and whether Save writes to the original file."""
        fields = copy.model_dump(include=set(Copy.model_fields))
        reply = self._link.call("unsaved.keeping.reopen", copy=fields, timeout=120)
        return reply.parsed(tuple[str, bool], SUBJECT)

    def forget_session(self) -> None:
        """Keeps Mousepad from offering its own copies."""
        self._link.call("unsaved.keeping.forget_session")
