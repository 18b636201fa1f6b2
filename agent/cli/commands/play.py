"""`longdesk play`: take the place of a role's model."""

import json
from typing import Annotated

import typer

from longdesk.agent.cli.flags import Json
from longdesk.core.errors import UsageError
from longdesk.core.text import printable

app = typer.Typer()


@app.command()
def play(
    run: Annotated[str, typer.Argument(metavar="RUN", help="Name a run whose model is `manual`.")],
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="TOOL JSON",
            help="Make these calls as one turn. For JSON you can write - (stdin) or @FILE.",
        ),
    ] = None,
    episode: Annotated[
        int | None, typer.Option(metavar="N", help="Do nothing unless this episode is waiting.")
    ] = None,
    wait: Annotated[
        float, typer.Option(metavar="S", min=0, help="Wait this many seconds for an episode.")
    ] = 60,
    as_json: Json = False,
) -> None:
    """Play a role yourself. This shows the waiting episode, or calls its tools.

    The role's closing tool ends the episode. Only the time that tools take counts against its
    budget. The exit code is 0 once a turn is played, even if a tool failed. It is 1 if there is no
    episode to play, and 2 if the command was wrong and nothing was run.
    """
    from longdesk.agent.backends.play.mailbox import Mailbox, Move
    from longdesk.agent.cli import player
    from longdesk.agent.runs import RunStore

    opened = RunStore().open(run)
    calls = player.read_calls(words or [])
    briefing = player.await_episode(opened, wait)
    if episode not in (None, briefing.episode):
        raise UsageError(
            f"Episode {episode} is not waiting; {briefing.episode} is. Nothing was run."
        )
    if calls:
        outcome = Mailbox(opened.folder).play(Move(episode=briefing.episode, calls=calls))
        data = outcome.model_dump(mode="json")
        text = player.describe_outcome(outcome, briefing.episode)
    else:
        data = briefing.model_dump(mode="json")
        text = player.describe_briefing(briefing, opened.id)
    typer.echo(json.dumps(data) if as_json else printable(text))
