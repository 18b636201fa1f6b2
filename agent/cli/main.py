"""The `longdesk` program."""

import atexit
import gc
import importlib
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperArgument, TyperCommand

from longdesk.agent.cli import commands, surroundings
from longdesk.core.errors import LongdeskError, UsageError
from longdesk.core.text import printable


class PlainCommand(TyperCommand):
    """Its help names each argument without the Python type, which Typer has no switch for."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        for parameter in self.params:
            if isinstance(parameter, TyperArgument):
                parameter.display_type_rich = lambda ctx: None  # type: ignore[method-assign]
        super().format_options(ctx, formatter)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"longdesk {version('longdesk')}")
        raise typer.Exit


Version = Annotated[
    bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
]


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Carry out long desktop tasks, and say done only about what was checked.",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )

    @app.callback()
    def root(version: Version = False) -> None:
        pass

    for module in commands.MODULES:
        app.add_typer(importlib.import_module(f"{commands.__name__}.{module}").app)
    _make_plain(app)
    return app


def _make_plain(app: typer.Typer) -> None:
    for command in app.registered_commands:
        command.cls = PlainCommand
    for group in app.registered_groups:
        assert group.typer_instance
        _make_plain(group.typer_instance)


def main() -> None:
    surroundings.settle()
    # Collecting the SDKs' thousands of classes on the way out would hold up a stop.
    atexit.register(gc.freeze)
    try:
        # On Windows, Typer would expand `*` and `%NAME%` even in the words of a task.
        build_app()(prog_name="longdesk", windows_expand_args=False)
    except (LongdeskError, OSError) as error:
        print(f"longdesk: {printable(str(error))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
