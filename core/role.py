"""A role is a prompt, a tool set and a result type."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, Literal, NamedTuple, TypeVar

if TYPE_CHECKING:  # `--help` reads this file, and must not wait for pydantic.
    from pydantic import BaseModel


class ExecutorKind(NamedTuple):
    title: str
    has: str
    """What the manager is told of its tools."""
    uses_screen: bool


EXECUTORS = {
    "gui": ExecutorKind("GUI executor", "windows, pages, mouse and keyboard", uses_screen=True),
    "cli": ExecutorKind(
        "CLI executor", "a shell, an editor and LibreOffice scripting", uses_screen=False
    ),
}
"""Each is a folder of that name in `executors`, which offers `ROLE` and `TOOLS`."""
TITLES = {"manager": "manager"} | {name: kind.title for name, kind in EXECUTORS.items()}
TITLES["auditor"] = "auditor"
ROLE_PREFIXES = (*TITLES, "executor", "escalation")
ROLE_SETTINGS = ("model", "effort", "base_url", "key_variable")
"""Each of those can have each of these of its own, as in `auditor_model`."""
if TYPE_CHECKING:
    ExecutorName = str
    RoleName = str
else:
    ExecutorName, RoleName = Literal[*EXECUTORS], Literal[*TITLES]
FOR_SYSTEMS = re.compile(r"<<((?:linux|darwin|win32|vnc| )+): (.*?)>>", re.DOTALL)
R = TypeVar("R", bound="BaseModel")


@dataclass(frozen=True)
class Role(Generic[R]):
    name: RoleName
    prompt: str
    closing_tool: str
    result: type[R]
    """The closing tool's arguments. Its docstring describes that tool to the model."""


def uses_screen(role: str) -> bool:
    return role in EXECUTORS and EXECUTORS[role].uses_screen


def read_prompt(package: str, name: str = "prompt.md", system: str = "linux") -> str:
    """What stands in `<<linux darwin: ...>>` is kept only for those systems, or for `vnc`."""
    from importlib.resources import files

    text = files(package).joinpath(name).read_text(encoding="utf-8")
    return FOR_SYSTEMS.sub(lambda part: part[2] * (system in part[1].split()), text)
