"""A role is a prompt, a tool set and a result type."""

from dataclasses import dataclass
from importlib.resources import files
from typing import Generic, Literal, TypeVar

from pydantic import BaseModel

RoleName = Literal["manager", "gui", "cli", "auditor"]
R = TypeVar("R", bound=BaseModel)


@dataclass(frozen=True)
class Role(Generic[R]):
    name: RoleName
    prompt: str
    closing_tool: str
    result: type[R]
    """The closing tool's arguments. Its docstring describes that tool to the model."""


def read_prompt(package: str, name: str = "prompt.md") -> str:
    return files(package).joinpath(name).read_text(encoding="utf-8")
