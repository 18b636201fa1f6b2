"""Every command, from the program's own parser."""

from typing import Any

import typer.main

from longdesk.agent.cli.flags import FLAGS
from longdesk.agent.cli.main import build_app
from scripts.reference.markdown import Blocks, code, paragraphs, prose, table

SETTINGS = {flag.name.split("/")[0]: name for name, flag in FLAGS.items()}


def page() -> Blocks:
    yield "`longdesk COMMAND --help` prints the same. A flag followed by … can be repeated."
    yield from _command("longdesk", typer.main.get_command(build_app()))


def _command(name: str, command: Any) -> Blocks:
    shown = [it for it in command.params if not it.hidden and not _is_setting(it)]
    arguments = [_usage(it) for it in shown if it.param_type_name == "argument"]
    yield f"{'##' if name.count(' ') < 2 else '###'} {name}"
    yield code(" ".join([name, *arguments])) if arguments else ""
    yield paragraphs(command.help)
    yield table(["Argument or flag", "Default", "Meaning"], map(_row, shown))
    yield _settings_taken({it.opts[0] for it in command.params if _is_setting(it)})
    for word, each in sorted(getattr(command, "commands", {}).items()):
        yield from _command(f"{name} {word}", each)


def _is_setting(parameter: Any) -> bool:
    name = SETTINGS.get(parameter.opts[0])
    return name is not None and (parameter.help or "") == FLAGS[name].help


def _settings_taken(flags: set[str]) -> str:
    lacking = sorted(SETTINGS.keys() - flags)
    if len(flags) < len(lacking):
        return f"It takes these [settings](settings.md): {code(*sorted(flags))}." if flags else ""
    exceptions = f" but {code(*lacking)}" if lacking else ""
    return f"It takes the flag of every [setting](settings.md){exceptions}."


def _usage(argument: Any) -> str:
    name = argument.metavar.strip("[]") + "..." * (argument.nargs < 0)
    return str(name) if argument.required else f"[{name}]"


def _row(parameter: Any) -> list[str]:
    meaning, default = split_help(parameter.help or "")
    if parameter.param_type_name == "argument":
        return [code(parameter.metavar.strip("[]")), default, meaning]
    value = f" {parameter.metavar}" if parameter.metavar else ""
    names = code(*(flag + value for flag in (*parameter.opts, *parameter.secondary_opts)))
    if parameter.required:
        default = "required"
    elif parameter.default and not default:
        default = "on" if parameter.default is True else code(parameter.default)
    if parameter.envvar:
        meaning += f" Its variable is {code(parameter.envvar)}."
    return [names + " …" * parameter.multiple, default, meaning]


def split_help(text: str) -> tuple[str, str]:
    """Into the meaning and the default that it states."""
    meaning, _, default = text.partition("[default: ")
    return prose(meaning), prose(default.removesuffix("]"))
