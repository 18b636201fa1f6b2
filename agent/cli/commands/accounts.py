"""`longdesk login` and `longdesk secret`."""

import sys
from typing import Annotated, Any

import typer

from longdesk.agent.cli.flags import FLAGS, with_run_flags
from longdesk.core.errors import UsageError

app = typer.Typer()
group = typer.Typer(help="Keep secrets in the system's keyring.", no_args_is_help=True)
app.add_typer(group, name="secret")

Name = Annotated[str, typer.Argument(metavar="NAME", help="Give the name that --secret will use.")]


@app.command()
@with_run_flags(without=FLAGS.keys() - {"allow", "network", "screen", "timezone", "locale"})
def login(
    machine: Annotated[
        str, typer.Argument(metavar="MACHINE", help="Name the machine, as in sandbox:NAME.")
    ],
    address: Annotated[
        str, typer.Argument(metavar="[URL]", help="Open this page, and allow its host.")
    ] = "",
    **flags: Any,
) -> None:
    """Sign in by hand in a named machine's browser. Later runs there have the login.

    Each other host that the site tries is printed, with the flag that would allow it. What a site
    keeps for only one tab does not last, and a run that is killed may lose its newest cookies.
    """
    from longdesk.agent.cli.signing_in import sign_in

    sign_in(machine, address, flags)


@group.command("set")
def set_secret(name: Name) -> None:
    """Store a password, a key or a second factor's seed. It is asked for, or read from stdin."""
    from longdesk.core.secrets import keychain, sources

    keychain.stored(_plain(name))  # So that nobody types a value for a keyring that is not there.
    if sys.stdin.isatty():
        value = str(typer.prompt(name, hide_input=True, err=True))
    else:
        value = sys.stdin.read().removeprefix("\ufeff").removesuffix("\n").removesuffix("\r")
    if not value:
        raise UsageError("The value is empty, so nothing was stored.")
    sources.check_value(name, value)
    try:
        keychain.store(name, value)
    except UsageError as error:
        raise UsageError(f"{error} An environment variable {name} works as well.") from error
    typer.echo(f"Stored. Use it with --secret {name}@HOST.")


@group.command()
def rm(name: Name) -> None:
    """Remove a secret from the keyring."""
    from longdesk.core.secrets import keychain

    if not keychain.stored(_plain(name)):
        raise UsageError(f"The keyring has no secret {name}.")
    keychain.forget(name)
    typer.echo(f"Removed {name}.")


def _plain(name: str) -> str:
    if not (name.isascii() and name.isidentifier()):
        raise UsageError("Give only a name, such as SHOP_PASSWORD. Its site goes with --secret.")
    return name
