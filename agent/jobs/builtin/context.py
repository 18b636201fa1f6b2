"""What steps and getters have in common."""

import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from longdesk.agent.jobs.osworld.actions import GuestActions
from longdesk.agent.jobs.osworld.lacking import Lookout
from longdesk.agent.jobs.tasks.downloads import kept_inside
from longdesk.agent.jobs.tasks.evaluator import EvaluatorError, TaskInputs
from longdesk.agent.jobs.tasks.task import Task
from longdesk.vm.computer import Computer
from longdesk.vm.computer.osworld import Command


class Parameters(BaseModel):
    """A misspelt name is refused, since ignoring it would change a score without a word."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    def local_paths(self) -> list[str]:
        """What it reads from beside the task file."""
        return []


class WithCommand(Parameters):
    command: Command = Field(min_length=1)
    shell: bool = False


@dataclass(frozen=True)
class Context:
    inputs: TaskInputs
    computer: Computer
    lookout: Lookout | None = None

    @cached_property
    def actions(self) -> GuestActions:
        return GuestActions(self.computer, self.lookout)

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.inputs.scratch))

    def saved(self, name: str) -> Path:
        """Where a step's output is kept."""
        return self.inputs.scratch / "saved" / kept_inside(name)

    def cached(self, name: str) -> Path:
        """A step's saved output, or else a download."""
        saved = self.saved(name)
        return saved if saved.exists() else self.inputs.cache / kept_inside(name)


def beside(task: Task, name: str) -> Path:
    """A task from a stranger must not be able to send the user's own files anywhere."""
    root = task.file.resolve().parent
    path = root / name
    if not path.exists():
        raise EvaluatorError(f"There is no {name} in {root}.")
    if not all(each.resolve().is_relative_to(root) for each in (path, *path.rglob("*"))):
        raise EvaluatorError(f"{name} leads out of the task's folder {root}.")
    return path.resolve()
