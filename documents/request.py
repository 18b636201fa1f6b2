"""What can be asked of a file, and what comes back."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from longdesk.core.tool import Image, Params


class ReadRequest(Params):
    pattern: str | None = Field(default=None, min_length=1, max_length=1000)
    """Only lines matching this regex."""
    start: int | None = None
    """First line, row, paragraph, page or slide. -20: the last 20."""
    end: int | None = Field(default=None, ge=1)
    part: str | None = None
    """A sheet, table or part."""
    view: Literal["content", "formatting"] | None = None
    cells: str | None = None
    """Such as "B2:D20"."""
    member: str | None = None
    """In an archive, mail or office file. "*" lists."""
    picture: int | None = Field(default=None, ge=1)
    """Show this page, slide or frame."""
    encoding: str | None = None
    offset: int = Field(default=0, ge=0)


@dataclass(frozen=True)
class Reading:
    text: str
    images: tuple[Image, ...] = ()
    lines: tuple[str, ...] = ()
    """What `text` quotes of the file, without the numbers and totals that shift as it grows."""
