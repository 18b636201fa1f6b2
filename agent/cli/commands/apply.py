"""`longdesk apply`."""

import gc
import json
import sys
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from longdesk.agent.cli.flags import Json, RunName

if TYPE_CHECKING:
    from longdesk.agent.delivery.applications import ApplyResult

app = typer.Typer()
LISTED = 20
SETTLE = (
    "Nothing was changed. To leave those files as you have them, add --conflicts skip. To also "
    "get the other version beside each, add --conflicts both."
)


@app.command()
def apply(
    name: RunName,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Make the changes without asking.")
    ] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take back the latest apply.")] = False,
    conflicts: Annotated[
        Literal["skip", "both"] | None,
        typer.Option(
            metavar="skip|both",
            help="Leave a file that you have changed. With both, put the run's version beside it.",
        ),
    ] = None,
    unverified: Annotated[
        bool, typer.Option("--unverified", help="Apply a run that is not done.")
    ] = False,
    everything: Annotated[
        bool, typer.Option("--all", help="List every change, not only the first ones.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Carry a run's changes back to the originals of its inputs.

    With neither a terminal nor --yes, it only lists them. --json prints `id`, `status`,
    `conflicts`, `left_out` and `changes`, each of which has `action`, `path` and `old_path`.
    """
    from longdesk.agent.api import apply_task
    from longdesk.agent.delivery.preview import preview
    from longdesk.agent.runs import RunStore

    gc.disable()  # Its many small records hold no cycles, and looking for some takes time.
    run, shown = RunStore().open(name), False

    def show(result: "ApplyResult") -> None:
        nonlocal shown
        if not shown:
            typer.echo(
                "\n".join(preview(result, sys.maxsize if everything else LISTED)), err=as_json
            )
        shown = True

    def confirm(result: "ApplyResult") -> bool:
        show(result)
        attended = sys.stdin.isatty() and sys.stderr.isatty()
        return yes or (attended and typer.confirm("Make these changes?", err=True))

    result = apply_task(run.id, yes=confirm, undo=undo, conflicts=conflicts, unverified=unverified)
    show(result)
    endings = {
        "applied": f"Applied. To take it back: longdesk apply {run.id} --undo",
        "undone": "Undone.",
        "unchanged": "Nothing was changed.",
        "unconfirmed": "Nothing was changed. To go ahead without a question, add --yes.",
        "conflict": SETTLE,
    }
    typer.echo(endings[result.status], err=as_json)
    if as_json:
        changes = [
            {"action": each.action, "path": each.path, "old_path": each.old_path or None}
            for each in result.changes
        ]
        print(json.dumps({"id": run.id, **vars(result), "changes": changes}, default=vars))
    raise typer.Exit(result.exit_code)
