"""Prints what a run has come to."""

import json
import shlex

from rich.console import Console
from rich.text import Text

from longdesk.agent.delivery.receipts import Receipts
from longdesk.agent.runs import Run
from longdesk.agent.views import rows
from longdesk.agent.views.report import (
    SCREEN_ONLY,
    data_text,
    headline,
    refusal,
    remarks,
    usage_text,
    violation_state,
)
from longdesk.agent.views.summary import TAKE_OVER, RecordView, RunSummary
from longdesk.core.text import one_line, printable

MARKS = {"completed": ("✓", "green"), "withdrawn": ("-", "yellow"), "untrusted": ("?", "yellow")}
LISTED_FILES = 15


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def print_result(run: Run, summary: RunSummary, *, as_json: bool) -> None:
    if as_json:
        print_json(summary.model_dump(mode="json"))
        return
    console = Console(highlight=False, soft_wrap=True)

    def say(text: str = "", style: str = "") -> None:
        console.print(Text(printable(text), style))

    say(f"\n{headline(summary)}\n", "bold green" if summary.status == "done" else "bold yellow")
    asks = summary.status == "waiting"  # A question goes last, beside the way to answer it.
    if summary.reply and not asks:
        say(f"{summary.reply}\n")
    if data := data_text(summary):
        say(f"{data}\n")
    for record in summary.records:
        if record.kind in ("requirement", "violation"):
            say(*_record_line(record))
            for remark in remarks(record):
                say(f"    {one_line(remark, 400)}", "dim")
    if summary.routine:
        say(f"\n{one_line(summary.routine.headline, 600)}")
    if summary.rows:
        say(f"Rows: {rows.tally(summary.rows)}", "bold")
        for line in rows.lines(summary.rows):
            say(f"  {line[:8]}{one_line(line[8:], 400)}")
        if (table := run.folder / rows.FILE_NAME).exists():
            say(f"Every row is in {table}", "dim")
    for each in summary.refused:
        say(f"Refused {refusal(each)}", "yellow")
    say()
    for role, usage in summary.usage.items():
        say(f"{role:8} {usage_text(usage)}", "dim")
    files = list(run.output_files())
    made = files or any(receipt.place for receipt in Receipts(run.folder).values())
    nothing = SCREEN_ONLY if summary.screen_only else "No files were made."
    say(f"\nFiles in {summary.outputs}" if made else f"\n{nothing}")
    for name in files[:LISTED_FILES]:
        say(f"  {one_line(name)}")
    if len(files) > LISTED_FILES:
        say(f"  and {len(files) - LISTED_FILES:,} more")
    if asks:
        say(f"\n{summary.reply}", "bold")
    if summary.take_over:
        say(f"\n{_taking_over(run)}", "bold")
    if hint := _next_step(summary):
        say(f"\n{hint}")
    if summary.routine and summary.routine.repair:
        say(f"To keep the repair as the routine's next version: {summary.routine.repair}", "bold")


def _record_line(record: RecordView) -> tuple[str, str]:
    text = one_line(record.text, 600)
    if record.kind == "violation":
        return f"! {text} ({violation_state(record)})", "red"
    if record.status == "pending" and not record.note:  # No audit has found fault with it.
        return f"○ {text} (not yet proved)", ""
    mark, style = MARKS.get(record.status, ("✗", "red"))
    return f"{mark} {text}" + f" ({record.status})" * (record.status != "completed"), style


def _taking_over(run: Run) -> str:
    from longdesk.agent.daemon.pages import daemon_page

    if not run.live:
        return f"For a link to take over its screen: longdesk resume {run.id} --wait"
    if page := daemon_page(run):
        return f"To take over its screen: {page}{TAKE_OVER}"
    return "To take over its screen, open it from `longdesk serve`."


def _next_step(summary: RunSummary) -> str:
    resume = f"longdesk resume {summary.id}"
    if summary.status == "waiting":
        choices = one_line(" | ".join(summary.choices), 300) or "..."
        return f"To answer: {resume} --message {shlex.quote(choices)}"
    if summary.originals == "applied":
        return f"Your originals were changed. To take that back: longdesk apply {summary.id} --undo"
    if summary.originals == "to_apply" and (
        summary.status == "done" or summary.reason == "conflict"
    ):
        return f"Your originals are as they were. To change them: longdesk apply {summary.id}"
    if summary.status in ("stopped", "interrupted", "exhausted", "failed"):
        return f"To go on: {resume}"
    return "To see it with its evidence: longdesk serve"
