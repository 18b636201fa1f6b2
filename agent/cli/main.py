"""The `longdesk` program."""

import atexit
import gc
import importlib
import io
import pkgutil
import sys

import typer

from longdesk.agent.cli import commands
from longdesk.agent.cli.text import printable
from longdesk.core.errors import LongdeskError, UsageError


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Carry out long desktop tasks, and say done only about what was checked.",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    app.callback()(lambda: None)
    for module in pkgutil.iter_modules(commands.__path__):
        app.add_typer(importlib.import_module(f"{commands.__name__}.{module.name}").app)
    return app


def main() -> None:
    # Collecting the SDKs' thousands of classes on the way out would hold up a stop.
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every locale has every character.
    try:
        build_app()(prog_name="longdesk")
    except (LongdeskError, OSError) as error:
        print(f"longdesk: {printable(str(error))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
