"""Routes that start a task, and that its form asks."""

import os
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import AfterValidator, BaseModel, Field

from longdesk.agent import api
from longdesk.agent.backends.registry import BUILT_IN, load_adapter
from longdesk.agent.daemon.api.context import BODY_WITH_FILES, RUN_ID, Context, TheContext
from longdesk.agent.daemon.api.steering import InputFile, Limits, Line, Text, on_disk
from longdesk.agent.daemon.following import RunView
from longdesk.agent.daemon.outputs import usable
from longdesk.agent.settings import DELIVERY, MAX_INSTRUCTIONS, RunOptions, load_options
from longdesk.agent.settings.files import as_text
from longdesk.core.errors import UsageError
from longdesk.core.secrets import sources
from longdesk.vm.machines import EXAMPLES, KINDS, parse_machine

router = APIRouter(tags=["starting"])
MOST_LISTED = 1000


def _anchored(path: str) -> str:
    """The server's own folder means nothing to the caller."""
    path = os.path.expanduser(path)
    if not os.path.isabs(path) or "\0" in path:
        raise ValueError("a path must be absolute, or start with ~")
    return os.path.abspath(path)


def _not_everything(path: str) -> str:
    if (real := os.path.realpath(path)) == os.path.dirname(real):
        raise ValueError("that is the whole computer, so name a folder on it")
    return path


Place = Annotated[Line, AfterValidator(_anchored)]
OwnPath = Annotated[Place, AfterValidator(_not_everything)]
RunId = Annotated[str, Field(pattern=RUN_ID)]


class Settings(Limits):
    """One that is left out is taken from the server's variables and longdesk.toml."""

    machine: Line | None = None
    model: Line | None = None
    manager_model: Line | None = None
    executor_model: Line | None = None
    auditor_model: Line | None = None
    network: bool | None = None
    allow: list[Line] | None = None
    secrets: list[Line] | None = None
    """By name. Their values come from the server's environment, or the keyring."""
    approve_each: bool | None = None
    approve_ahead: bool | None = None
    checks: list[Line] | None = None
    protect: list[Line] | None = None
    instructions: (
        Annotated[str, Field(max_length=MAX_INSTRUCTIONS), AfterValidator(as_text)] | None
    ) = None
    timezone: Line | None = None
    locale: Line | None = None
    output_schema: dict[str, Any] | None = None

    def given(self) -> dict[str, Any]:
        return self.model_dump(include=set(Settings.model_fields), exclude_none=True)


class WithFiles(Settings):
    inputs: list[InputFile] = Field(default_factory=list, max_length=10_000)
    """Copies of files. A browser tells no page where one came from, so they have no originals."""
    paths: list[OwnPath] = Field(default_factory=list, max_length=1000)
    """Further inputs, on the server's computer. Only these have originals to apply changes to."""


class NewRun(WithFiles):
    task: Text
    like: RunId | None = None
    """A run whose settings take the place of the server's."""


class Listing(BaseModel):
    path: str
    names: list[str]
    """Folders come first, and end in a slash. Hidden ones are left out."""
    more: int


@router.get("/defaults")
def show_defaults(context: TheContext, like: RunId | None = None) -> Settings:
    """The settings that a new run gets unless it names others."""
    return Settings(**_options(context, like).model_dump(include=set(Settings.model_fields)))


@router.get("/lacking")
def list_lacking() -> list[str]:
    """The keys that the default models lack. No provider is asked."""
    lacking = []
    for choice in load_options().choices():
        try:
            load_adapter(choice).check_key()
        except UsageError as error:
            lacking.append(str(error))
    return list(dict.fromkeys(lacking))


@router.get("/machines")
def list_machines() -> list[str]:
    """An example of each kind."""
    return EXAMPLES


@router.get("/folder")
def list_folder(path: Annotated[Place, Query()]) -> Listing:
    """What a folder on the server's computer holds, to choose an input from."""
    if os.path.isfile(path):
        return Listing(path=usable(path), names=[], more=0)
    try:
        with os.scandir(path) as entries:
            names = [each.name + "/" * os.path.isdir(each) for each in entries]
    except OSError as error:
        raise UsageError(f"{usable(path)} cannot be opened: {error.strerror}.") from error
    shown = [name for name in names if not name.startswith(".") and name == usable(name)]
    shown.sort(key=lambda name: (not name.endswith("/"), name.casefold()))
    return Listing(path=usable(path), names=shown[:MOST_LISTED], more=len(shown[MOST_LISTED:]))


@router.post("/runs", status_code=201, max_body_size=BODY_WITH_FILES)
def start_run(new: NewRun, context: TheContext) -> RunView:
    """Queue a task."""
    check_names(options := _options(context, new.like, **new.given()))
    with on_disk(new.inputs) as copies, api.new_run(new.task, options, new.paths) as run:
        run.add_inputs(copies, uploaded=True)
        api.wake(run, context.hand_over)
    return context.runs.follower(run.id).view()


def _options(context: Context, like: str | None, **given: Any) -> RunOptions:
    """Where an earlier run's results went is its own affair, as is the server of its models."""
    if not like:
        return load_options(**given)
    usual, earlier = load_options(), context.runs.follower(like).run.options
    names = [*DELIVERY, "notify"]
    if any(name.endswith("model") for name in given):
        names += [name for name in dict(usual) if name.endswith(("base_url", "key_variable"))]
    return earlier.model_copy(update={name: getattr(usual, name) for name in names}).changed(
        **given
    )


def check_names(options: RunOptions) -> None:
    """Slips are caught here. Keys and machines are tried only by the run's own process."""
    if parse_machine(options.machine).kind not in KINDS:
        raise UsageError(f"There is no machine {options.machine!r}. The kinds: {', '.join(KINDS)}.")
    for choice in options.choices():
        if choice.backend not in BUILT_IN:
            load_adapter(choice)
    sources.require(options.secrets, options.secret_values())
