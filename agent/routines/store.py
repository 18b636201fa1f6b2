"""Routines as TOML files, and the folder that holds the user's."""

import os
import re
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import ValidationError
from tomlkit.items import String, StringType, Trivia

from longdesk.agent.routines.routine import FORMAT, Routine
from longdesk.agent.settings import RunOptions, state_home
from longdesk.core.errors import UsageError
from longdesk.core.files import write_whole
from longdesk.core.text import one_line

SUFFIX = ".toml"
NAME = re.compile(r"\w[\w.-]{0,79}")
#: The largest that a routine's file may be.
MAX_BYTES = 2 * 2**20
SMALL = ("before", "after", "aims", "fields")
HEADER = "# A longdesk routine. `longdesk routine show` says what it does.\n"


@dataclass(frozen=True)
class Stored:
    name: str
    path: Path
    text: str
    routine: Routine


def to_text(routine: Routine) -> str:
    return HEADER + tomlkit.dumps(_readable(routine.model_dump(mode="json", exclude_defaults=True)))


def _readable(data: Any) -> Any:
    """A script stands as it was written, with no escapes, wherever TOML allows that."""
    if isinstance(data, dict):
        given = {key: value for key, value in data.items() if value is not None}
        return {key: (_on_a_line if key in SMALL else _readable)(x) for key, x in given.items()}
    if isinstance(data, list):
        return [_readable(value) for value in data]
    if not isinstance(data, str) or re.search(r"[\x00-\x08\x0b-\x1f\x7f]|'''", data):
        return data
    if "\n" in data:
        return String(StringType.MLL, data, f"\n{data}", Trivia())
    if re.search(r'["\\]', data):
        return tomlkit.string(data, literal=True, multiline="'" in data)
    return data


def _on_a_line(data: Any) -> Any:
    """Or, for the fields to fill, on a line each."""
    if isinstance(data, dict):
        table = tomlkit.inline_table()
        table.update({key: _on_a_line(value) for key, value in data.items() if value is not None})
        return table
    if isinstance(data, list):
        array = tomlkit.array()
        array.extend(map(_on_a_line, data))
        return array.multiline(len(data) > 1 and isinstance(data[0], dict) and "value" in data[0])
    return data


def from_text(text: str, where: str = "The routine") -> Routine:
    try:
        table = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{where} is not valid TOML: {error}.") from error
    if type(format := table.get("format")) is int and format > FORMAT:
        raise UsageError(f"{where} has format {format}, from a newer longdesk. Upgrade to use it.")
    try:
        return Routine.model_validate(table)
    except ValidationError as error:
        # A misspelt key also leaves the right one missing.
        problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        key = "".join(f"[{at + 1}]" if type(at) is int else f".{at}" for at in problem["loc"])[1:]
        cause = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            cause = "there is no such key"
            if problem["loc"][-1] in RunOptions.model_fields and len(problem["loc"]) <= 2:
                cause = "a routine cannot set that, only the user who runs it"
        place = f" at {one_line(key)}" * bool(key)
        raise UsageError(f"{where} is wrong{place}: {cause}.") from error


class RoutineStore:
    def __init__(self, home: Path | None = None) -> None:
        self.folder = (home or state_home()) / "routines"

    def path(self, name: str) -> Path:
        """Of a name in the store. Anything with a slash, or that ends in .toml, is a path."""
        if name.endswith(SUFFIX) or "/" in name or os.sep in name:
            return Path(name).expanduser().absolute()
        return self.folder / f"{checked_name(name)}{SUFFIX}"

    def load(self, name: str) -> Stored:
        if not (path := self.path(name)).is_file():
            raise UsageError(f"There is no routine {name!r}. `longdesk routine list` lists them.")
        if path.stat().st_size > MAX_BYTES:
            raise UsageError(f"{path} is over {MAX_BYTES // 2**20} MiB, too large for a routine.")
        try:
            text = path.read_text(encoding="utf-8-sig")
        except (OSError, ValueError) as error:
            raise UsageError(f"{path} cannot be read as UTF-8 text: {error}.") from error
        return Stored(path.stem, path, text, from_text(text, str(path)))

    def save(self, name: str, routine: Routine, *, replace: bool = False) -> Stored:
        """What it replaces stays beside it as NAME.toml.VERSION, and the version goes up."""
        path = self.path(name)
        try:
            if path.parent == self.folder:
                for folder in (self.folder.parent, self.folder):
                    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if path.exists() and not replace:
                raise UsageError(f"There is a routine {name!r} already. Add --replace, or rename.")
            version = self._set_aside(path) + 1 if path.exists() else routine.version
            text = to_text(routine.model_copy(update={"version": version}))
            stored = Stored(path.stem, path, text, from_text(text))
            write_whole(path, text)
        except OSError as error:
            raise UsageError(f"{path} cannot be written: {error.strerror}.") from error
        return stored

    def _set_aside(self, path: Path) -> int:
        version = 1
        with suppress(UsageError):
            version = self.load(str(path)).routine.version
        while (earlier := path.with_name(f"{path.name}.{version}")).exists():
            version += 1
        earlier.write_bytes(path.read_bytes())
        return version

    def names(self) -> list[str]:
        """Also of those that `load` would refuse."""
        found = (path.stem for path in self.folder.glob(f"*{SUFFIX}"))
        return sorted(filter(NAME.fullmatch, found))

    def remove(self, name: str) -> None:
        """Only from the store, and with its earlier versions."""
        if checked_name(name) not in self.names():
            raise UsageError(f"There is no routine {name!r}. `longdesk routine list` lists them.")
        for path in self.folder.glob(f"{name}{SUFFIX}*"):
            if re.fullmatch(r"(\.\d+)?", path.name.removeprefix(name + SUFFIX)):
                path.unlink()


def checked_name(name: str) -> str:
    """For a way in that must not reach outside the store."""
    if not NAME.fullmatch(name) or name.endswith(SUFFIX):
        raise UsageError(f"{one_line(name)!r} is no routine's name. Use letters, digits, - and _.")
    return name
