"""The flags for a run's settings, written once for every command that takes them."""

import inspect
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar

import typer

from longdesk.core.errors import UsageError
from longdesk.core.role import ROLE_PREFIXES, ROLE_SETTINGS, TITLES
from longdesk.vm.machines import USAGE

F = TypeVar("F", bound=Callable[..., None])

RunName = Annotated[
    str, typer.Argument(metavar="RUN", help="Name a run by its id, the end of its id, or `last`.")
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Inputs = Annotated[
    list[Path] | None,
    typer.Option(
        "--input", metavar="PATH", help="Copy this file or folder to the machine's ~/Desktop."
    ),
]
RoutineName = Annotated[
    str, typer.Argument(metavar="NAME", help="Name a routine, or give the path of its file.")
]
Values = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Replace one of the routine's values."),
]
Detach = Annotated[
    bool, typer.Option("--detach", help="Hand the run to the daemon, and return at once.")
]
NoDashboard = Annotated[bool, typer.Option("--no-dashboard", help="Do not serve a live view.")]
Yes = Annotated[
    bool, typer.Option("--yes", "-y", help="Agree to use the local desktop or build an image.")
]
YesDelete = Annotated[bool, typer.Option("--yes", "-y", help="Delete without asking.")]


class Flag(NamedTuple):
    name: str
    kind: Any
    value: str | None
    """What its help calls its value."""
    help: str
    """Without one, the flag is hidden."""


def _switch(name: str, help: str) -> Flag:
    return Flag(f"--{name}/--no-{name}", bool, None, help)


def _timeout(role: str, seconds: int) -> Flag:
    help = f"Give each episode of the {role} this many seconds.  [default: {seconds}]"
    return Flag(f"--{role}-timeout", float, "S", help)


ROLE_HELP = {f"{role}_model": f"Use this model for the {it}." for role, it in TITLES.items()} | {
    "executor_model": "Use this model for both executors.",
    "escalation_model": "Use this model to execute the round after an audit that did not pass.",
}

# By setting. The defaults are repeated here, since `--help` must not wait for pydantic.
FLAGS: dict[str, Flag] = {
    "machine": Flag(
        "--machine", str, "M", f"Work on {USAGE}.  [default: sandbox, or else container]"
    ),
    "root": _switch("root", "Give the executors sudo in a container."),
    "network": _switch("network", "Let a sandbox, container or VM connect to the internet."),
    "allow": Flag(
        "--allow",
        list[str],
        "HOST[:PORT]",
        "Let a sandbox, container or VM reach only the hosts that you name, such as "
        "*.example.com or localhost:8000.",
    ),
    "screen": Flag("--screen", str, "WxH", "Give the screen this size.  [default: 1280x800]"),
    "model": Flag(
        "--model",
        str,
        "SPEC",
        "Use this model. Put anthropic:, openai:, ollama:, lmstudio:, llamacpp:, vllm:, "
        "openrouter:, gemini:, dashscope: or azure: before its name. Or write "
        "claude-code[:MODEL], codex[:MODEL], opencode:PROVIDER/MODEL, manual or replay:FILE.  "
        "[default: anthropic:claude-opus-5-6]",
    ),
    **{
        name: Flag(f"--{name.replace('_', '-')}", str, "SPEC", ROLE_HELP.get(name, ""))
        for name in (f"{role}_{setting}" for role in ROLE_PREFIXES for setting in ROLE_SETTINGS)
    },
    "effort": Flag(
        "--effort",
        str,
        "LEVEL",
        "Set how hard the model thinks: low, medium, high, xhigh or max. For one role, write "
        "--ROLE-effort.",
    ),
    "base_url": Flag(
        "--base-url",
        str,
        "URL",
        "Send the model's requests to this server. For one role, write --ROLE-base-url.",
    ),
    "key_variable": Flag(
        "--key-variable",
        str,
        "NAME",
        "Read the model's key from this variable. For one role, write --ROLE-key-variable.",
    ),
    "coordinates": Flag(
        "--coordinates",
        str,
        "KIND",
        "Say whether the model points in pixels, or in thousandths of each side of the screen.",
    ),
    "max_images": Flag("--max-images", int, "N", "Send at most this many images in one request."),
    "context_tokens": Flag(
        "--context-tokens", int, "N", "State the model's context size, if it is not the usual one."
    ),
    "checks": Flag(
        "--check", list[str], "COMMAND", "Refuse done until this command succeeds on the machine."
    ),
    "protect": Flag(
        "--protect",
        list[str],
        "GUEST_PATH",
        "Undo any change to this file or folder on the machine.",
    ),
    "secrets": Flag(
        "--secret",
        list[str],
        "NAME[@HOST]",
        "Let the executors use this variable or keyring entry without seeing it. With HOST, they "
        "can enter it only on that site.",
    ),
    "approve_each": _switch("approve-each", "Ask for your yes before every round."),
    "approve_ahead": _switch(
        "approve-ahead", "Do not ask before irreversible steps on the hosts of --allow."
    ),
    "timezone": Flag(
        "--timezone", str, "ZONE", "Use this time zone, such as Europe/Berlin.  [default: yours]"
    ),
    "locale": Flag(
        "--locale",
        str,
        "NAME",
        "Read and write dates and numbers as this locale does, such as de_DE.  [default: yours]",
    ),
    "instructions": Flag(
        "--instructions", str, "TEXT|@FILE", "Give every role these standing rules of yours."
    ),
    "output_schema": Flag(
        "--output-schema", str, "FILE", "Also give the answer as `data` that fits this JSON Schema."
    ),
    "output": Flag("--output", str, "DIR", "Put the results in this folder."),
    "apply": _switch("apply", "When the run is done, change your originals without asking."),
    "notify": Flag(
        "--notify", list[str], "URL", "Send a notice to this Apprise URL at an end or a question."
    ),
    "max_rounds": Flag(
        "--max-rounds", int, "N", "End the run after this many rounds in all.  [default: 25]"
    ),
    "max_cost": Flag(
        "--max-cost", float, "USD", "End the run once it has cost this much in all.  [default: 20]"
    ),
    "prices": Flag(
        "--price",
        list[str],
        "SPEC=IN/OUT",
        "State a model's price, in dollars for a million input and output tokens. You can add "
        "/CACHE_READ/CACHE_WRITE. Write SPEC=0 if it is free.",
    ),
    "max_tokens": Flag(
        "--max-tokens", int, "N", "End the run after this many tokens in all.  [default: 30000000]"
    ),
    "manager_timeout": _timeout("manager", 300),
    "executor_timeout": _timeout("executor", 1800),
    "auditor_timeout": _timeout("auditor", 300),
}

DELIVERY = ("output", "apply")
"""These write to the user's own folders, so a command has them only if it asks for them."""


def with_run_flags(
    *, also: Collection[str] = (), without: Collection[str] = ()
) -> Callable[[F], F]:
    """Gives a command these flags in its `**flags`, as None where one was not given."""
    left_out = {*without, *DELIVERY} - {*also}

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
            if name not in left_out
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
