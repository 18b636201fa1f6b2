"""The command line's own parser."""

import typer.main

from longdesk.agent.cli.main import build_app


def every_command(command=None, path=()):
    command = command or typer.main.get_command(build_app())
    yield " ".join(path), command
    for name, below in getattr(command, "commands", {}).items():
        yield from every_command(below, (*path, name))
