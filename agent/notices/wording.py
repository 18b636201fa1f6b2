"""What a notice says. Its title is our own words alone, since it may become a mail's header."""

import re
from typing import Literal, NamedTuple

from longdesk.agent.journal.events import Asked, RunEnded
from longdesk.core.text import one_line, printable

#: A notice holds this many characters of a run's reply or question.
MOST_QUOTED = 1200
LOOK_ALIKES = str.maketrans("@<>[]*`~|\\&#", "＠‹›⟦⟧∗ˋ∼¦⧵＆＃")
Kind = Literal["info", "success", "warning", "failure"]
KINDS: dict[str, Kind] = {"done": "success", "failed": "failure", "stopped": "info"}


class Notice(NamedTuple):
    title: str
    quoted: str
    """May hold a model's or a guest's words."""
    advice: str = ""
    kind: Kind = "warning"


def of_run(id: str, task: str, event: Asked | RunEnded) -> Notice:
    """The task and the event are as the journal holds them, and so without secrets."""
    if isinstance(event, Asked):
        choices = f"\n\nChoices: {one_line(' / '.join(event.choices), 300)}" * bool(event.choices)
        wanted = "approval" if event.approval else "answer"
        advice = f"To answer: longdesk resume {id} --message TEXT"
        if event.take_over:
            where = f"{event.link} in a browser that has the dashboard, or " * bool(event.link)
            advice = f"To take over its screen: {where}longdesk show {id}\n{advice}"
        return Notice(
            f"longdesk: run {id} waits for your {wanted}",
            f"{_cut(event.question)}{choices}\n\nTask: {one_line(_cut(task), 200)}",
            advice,
        )
    status = f"{event.status} ({event.reason})" if event.reason else event.status
    lacking = f"Files not delivered: {len(event.undelivered):,}. " * bool(event.undelivered)
    return Notice(
        f"longdesk: run {id}, {status}",
        f"{_cut(event.reply)}\n\nTask: {one_line(_cut(task), 200)}",
        f"{lacking}To see it: longdesk show {id}",
        KINDS.get(event.status, "warning"),
    )


def _cut(text: str) -> str:
    text = re.sub(r"(?<=[?&]token=)[^\s&#]+", "…", text)  # as in the dashboard's link
    return printable(text[:MOST_QUOTED]) + "…" * (len(text) > MOST_QUOTED)


def defused(text: str) -> str:
    """For chats, which each read marks in their own way, and mention people even in plain text.

    A link loses its scheme: a chat would fetch it for a preview, which could carry data out.
    """
    text = re.sub(r"(?<![^\W_])_|_(?![^\W_])", "ˍ", text.translate(LOOK_ALIKES))
    return re.sub(r"(?<=\w):(?=//)", "꞉", re.sub(r"(?m)^(\s*)/", r"\1∕", text))
