"""A step's text as its literals: what each says, what it is there for, and how it is quoted."""

import re
import typing
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

MARK = re.compile(r"zqx(\d+)xqz")
"""Stands for a placeholder while text is parsed. It is one word in every language."""
NOT_PLAIN, NOT_MILD, NOTHING = r"[^\w.-]", r"[^\w .,:/@-]", r"(?!)"

SENDER = re.compile(r"(curl|wget|ssh|scp|rsync|mail|sendmail|git|nc|psql|mysql)( |$)")
LOOKING = frozenset(
    ": [ awk basename cat cd cmp column command cut date df diff dirname du echo exit false file "
    "find grep head id identify jq ls md5sum nl od pdfinfo pdftotext pgrep printf ps pwd readlink "
    "realpath sed set sha256sum sort stat tail test tr tree true type uname uniq unzip wc which "
    "whoami xxd".split()
)
ON_FILES = LOOKING | set("cp mkdir mktemp pandoc pdffonts pdfimages pdftoppm rm tee".split())
"""Commands that leave nothing behind but files."""
BY_NAME_ALONE = frozenset(
    ": [ basename cd continue cp dirname echo ls mkdir mv printf rmdir set shopt test tr".split()
)
"""Commands to which it is all the same what a file holds."""

Role = typing.Literal[
    "entered",  # written out as it stands
    "other",
    "path",
    "written",  # a file that is made without being read
    "pattern",  # looked for, or looked up
    "message",  # of an error
    "name",  # of a variable
    "layout",  # a size, a colour, a place on the page
    "setting",  # an encoding, a mode, a font
    "column",
    "slice",  # of a row, of text or of a list of rows: nothing says which
    "row",  # where something starts
    "count",  # where it ends
    "offset",
    "factor",
    "tolerance",
]


def mark(number: int) -> str:
    return f"zqx{number}xqz"


class Unreadable(Exception):
    """Nothing can be said about this text."""


class Aside(NamedTuple):
    """Source that does none of the work, and what can stand in its place."""

    source: str
    stand_in: str
    guards: bool = False


@dataclass(frozen=True)
class Literal:
    text: str
    role: Role = "other"
    bare: bool = False
    """A number in the code, where nothing else can stand."""
    chosen: bool = False
    """It is one branch of a condition."""
    aside: Aside | None = None
    quote: Callable[[str], str] = field(default=str, compare=False)
    unsafe: str = NOTHING
    """Matches the values that would be more than text here, however they were quoted."""
    remark: bool = False
    """It is written after something computed, where no heading stands."""

    def inside(self, quote: Callable[[str], str]) -> "Literal":
        return replace(self, quote=lambda value: quote(self.quote(value)))

    def refusing(self, unsafe: str) -> "Literal":
        return replace(self, unsafe=f"{self.unsafe}|{unsafe}")


@dataclass
class Program:
    literals: list[Literal] = field(default_factory=list)
    series: list[tuple[str, ...]] = field(default_factory=list)
    """Each list that is written out in full."""
    assignments: list[tuple[str, str]] = field(default_factory=list)
    """Each text that is stored under a fixed key, such as a cell's address, after that key."""
    reads: bool = True
    """It may take something from a file or another program."""
    parses: bool = True
    """What a file holds may matter to it, and not only the file's name."""
    picks_lines: bool = False
    """It changes a line, other than the headings, by its place."""
    acts: bool = False
    """It may do more than look."""
    reaches_out: bool = False
    opaque: bool = False
    """It may do what no changed file would show."""
    loose: bool = False
    """It lets the shell, or another program, read a variable's value as more than text."""
    defines: set[str] = field(default_factory=set)
    """The shell's variables and functions, which later steps still have."""
