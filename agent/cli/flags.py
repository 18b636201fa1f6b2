"""The flags for a run's settings, written once for every command that takes them."""

import inspect
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from longdesk.core.errors import UsageError
from longdesk.core.role import ROLE_PREFIXES, ROLE_SETTINGS, TITLES
from longdesk.vm.machines import USAGE

F = TypeVar("F", bound=Callable[..., None])

RunName = Annotated[str, typer.Argument(metavar="RUN", help="Its id, the id's end, or `last`.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Inputs = Annotated[
    list[Path] | None,
    typer.Option(
        "--input", metavar="PATH", help="A file or folder to copy to the guest's ~/Desktop."
    ),
]
RoutineName = Annotated[str, typer.Argument(metavar="NAME", help="Its name, or its file's path.")]
Values = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Another value than the routine's own."),
]
Detach = Annotated[bool, typer.Option("--detach", help="Hand it to the daemon, and return.")]
NoDashboard = Annotated[bool, typer.Option("--no-dashboard", help="Serve no live view.")]
Yes = Annotated[
    bool, typer.Option("--yes", "-y", help="Agree to use the local desktop or build an image.")
]

ROLE_HELP = {f"{role}_model": f"The {title}'s own model." for role, title in TITLES.items()} | {
    "executor_model": "Both executors' model.",
    "escalation_model": "Executes after a failed audit.",
}

# By setting: its flag, its type, the name of its value, and its help. No help hides it.
FLAGS: dict[str, tuple[str, Any, str | None, str]] = {
    "machine": ("--machine", str, "M", f"{USAGE}.  [default: sandbox, or else container]"),
    "root": ("--root/--no-root", bool, None, "Give executors sudo in a container."),
    "network": ("--network/--no-network", bool, None, "Give a confined machine outbound access."),
    "allow": (
        "--allow",
        list[str],
        "HOST[:PORT]",
        "Let a confined machine reach this, and no other: *.example.com, localhost:8000.",
    ),
    "screen": ("--screen", str, "WxH", "The screen's size.  [default: 1280x800]"),
    "model": (
        "--model",
        str,
        "SPEC",
        "anthropic:, openai:, ollama:, lmstudio:, llamacpp:, vllm:, openrouter:, gemini:, "
        "dashscope: or azure: and a model's name; claude-code[:MODEL], codex[:MODEL], "
        "opencode:PROVIDER/MODEL, manual or replay:FILE.  [default: anthropic:claude-opus-5-6]",
    ),
    **{
        name: (f"--{name.replace('_', '-')}", str, "SPEC", ROLE_HELP.get(name, ""))
        for name in (f"{role}_{setting}" for role in ROLE_PREFIXES for setting in ROLE_SETTINGS)
    },
    "effort": ("--effort", str, "LEVEL", "low, medium, high, xhigh or max. Also --ROLE-effort."),
    "base_url": ("--base-url", str, "URL", "The model server. Also --ROLE-base-url."),
    "key_variable": ("--key-variable", str, "NAME", "Holds its key. Also --ROLE-key-variable."),
    "coordinates": ("--coordinates", str, "KIND", "How the model points: pixels or thousandths."),
    "max_images": ("--max-images", int, "N", "The most images in one request."),
    "context_tokens": ("--context-tokens", int, "N", "The model's context size, if not its usual."),
    "checks": ("--check", list[str], "COMMAND", "Must succeed in the guest before done."),
    "protect": ("--protect", list[str], "GUEST_PATH", "Any change to it is undone."),
    "secrets": (
        "--secret",
        list[str],
        "NAME[@HOST]",
        "A variable or keyring entry that executors may use unseen; with HOST, only on that site.",
    ),
    "approve_each": ("--approve-each/--no-approve-each", bool, None, "Ask before every round."),
    "approve_ahead": (
        "--approve-ahead/--no-approve-ahead",
        bool,
        None,
        "Do not ask before irreversible steps on the hosts of --allow.",
    ),
    "timezone": ("--timezone", str, "ZONE", "Such as Europe/Berlin.  [default: yours]"),
    "locale": (
        "--locale",
        str,
        "NAME",
        "How you write dates and numbers: de_DE.  [default: yours]",
    ),
    "instructions": ("--instructions", str, "TEXT|@FILE", "Standing rules for every role."),
    "output_schema": ("--output-schema", str, "FILE", "A JSON Schema for the result's `data`."),
    "output": ("--output", str, "DIR", "Put the results in this folder."),
    "apply": (
        "--apply/--no-apply",
        bool,
        None,
        "On done, carry the changes back to the inputs' originals.",
    ),
    "notify": ("--notify", list[str], "URL", "Tell this apprise URL of an end or a question."),
    "max_rounds": ("--max-rounds", int, "N", "For the whole run.  [default: 25]"),
    "max_cost": ("--max-cost", float, "USD", "For the whole run.  [default: 20]"),
    "prices": (
        "--price",
        list[str],
        "SPEC=IN/OUT",
        "A model's dollars for a million input and output tokens. SPEC=0 if it is free.",
    ),
    "max_tokens": ("--max-tokens", int, "N", "For the whole run.  [default: 30000000]"),
    "manager_timeout": ("--manager-timeout", float, "S", "For each episode.  [default: 300]"),
    "executor_timeout": ("--executor-timeout", float, "S", "For each episode.  [default: 1800]"),
    "auditor_timeout": ("--auditor-timeout", float, "S", "For each episode.  [default: 300]"),
}

# The flags that write to the user's own folders, and the only commands that have them.
ONLY_FOR = {
    "output": {"run", "schedule", "change"},
    "apply": {"run", "resume", "schedule", "change"},
}


def with_run_flags(*, without: Collection[str] = ()) -> Callable[[F], F]:
    """Gives a command these flags in its `**flags`, as None where one was not given."""

    def decorate(command: F) -> F:
        signature = inspect.signature(command)
        own = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
        added = [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=typer.Option(
                    None,
                    flag,
                    metavar=metavar,
                    help=help,
                    hidden=not help,
                    show_default=False,
                    callback=_on_the_guest if name == "protect" else None,
                ),
                annotation=kind | None,
            )
            for name, (flag, kind, metavar, help) in FLAGS.items()
            if name not in without and (name not in ONLY_FOR or command.__name__ in ONLY_FOR[name])
        ]
        command.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
        command.__annotations__ |= {each.name: each.annotation for each in added}
        return command

    return decorate


def _on_the_guest(paths: list[str] | None) -> list[str] | None:
    """The user's shell has turned `~` into the host's home, but they meant the guest's."""
    home = Path.home()
    return paths and [
        f"~/{Path(path).relative_to(home).as_posix()}" if Path(path).is_relative_to(home) else path
        for path in paths
    ]


def values_of(settings: list[str] | None) -> dict[str, str]:
    values: dict[str, str] = {}
    for setting in settings or ():
        name, equals, value = setting.partition("=")
        if not equals or values.setdefault(name.strip(), value) != value:
            raise UsageError(f"--set takes NAME=VALUE, once for each name, and not {setting!r}.")
    return values
