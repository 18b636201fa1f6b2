"""The final report: what is verified and what is not. It needs no model."""

import json
import re

from longdesk.agent.journal.events import RefusedHost
from longdesk.agent.views import rows
from longdesk.agent.views.summary import RecordView, RunSummary
from longdesk.core.text import counted
from longdesk.core.usage import Usage

MARKUP = re.compile(r"[\\`*\[\]<>|]|(?<!\w)_|_(?!\w)")
SCREEN_ONLY = (
    "This machine had no shell. The auditor saw only its screen, no file was checked, and there "
    "are no outputs."
)


def cost_text(cost: float | None, unknown: str = "unknown cost") -> str:
    return unknown if cost is None else f"${cost:,.2f}"


def usage_text(usage: Usage) -> str:
    calls = counted(usage.requests, "call")
    return f"{calls}, {usage.tokens:,} tokens, {cost_text(usage.cost_usd)}"


def headline(summary: RunSummary) -> str:
    status = f"{summary.status} ({summary.reason})" if summary.reason else summary.status
    rounds = counted(summary.rounds, "round")
    return f"{status.capitalize()} after {rounds}, {cost_text(summary.cost_usd)}"


def remarks(record: RecordView) -> list[str]:
    found = [f"reworded from: {each.earlier} ({each.reason})" for each in record.rewordings]
    return found + [record.note] * bool(record.note and record.status != "completed")


def violation_state(record: RecordView) -> str:
    return "undone or accepted" if record.status == "completed" else "stands"


def refusal(it: RefusedHost) -> str:
    return f"{it.host}{f' ({it.reason})' * bool(it.reason)}. To allow it: {it.flag}"


def data_text(summary: RunSummary) -> str:
    return "" if summary.data is None else json.dumps(summary.data, indent=2, ensure_ascii=False)


def markdown(summary: RunSummary) -> str:
    records = [record for record in summary.records if record.kind != "violation"]
    sections = {
        "Verified": [r for r in records if r.status == "completed"],
        "Not verified": [r for r in records if r.status not in ("completed", "withdrawn")],
        "Withdrawn by the manager": [r for r in records if r.status == "withdrawn"],
        "Violations": [r for r in summary.records if r.kind == "violation"],
    }
    lines = [f"# {headline(summary)}", "", _quote(summary.reply), "", "## Task", ""]
    lines.append(_quote(summary.task))
    for title, listed in sections.items():
        if listed or title in ("Verified", "Not verified"):
            lines += ["", f"## {title}", "", *(map(_item, listed) if listed else ["Nothing."])]
    if routine := summary.routine:
        lines += ["", "## Routine", "", _plain(routine.headline)]
        lines += ["", f"To keep the repair: {_plain(routine.repair)}"] * bool(routine.repair)
    if summary.rows:
        lines += ["", f"## Rows: {rows.tally(summary.rows)}", ""]
        lines += [f"- {_plain(line)}" for line in rows.lines(summary.rows)]
    if data := data_text(summary):
        lines += ["", "## Data", "", *(f"    {line}" for line in data.splitlines())]
    if summary.refused:
        lines += ["", "## Hosts that were refused", ""]
        lines += [f"- {_plain(refusal(each))}" for each in summary.refused]
    lines += ["", "## Spent", ""]
    lines += [f"- {role}: {usage_text(usage)}" for role, usage in summary.usage.items()]
    files = SCREEN_ONLY if summary.screen_only else f"The files are in {_plain(summary.outputs)}."
    return "\n".join([*lines, "", files, ""])


def _item(record: RecordView) -> str:
    if record.kind == "violation":
        return f"- {_plain(record.text)} ({violation_state(record)})"
    where = f"{record.path}: " if record.path and record.path != record.text else ""
    line = f"- {_plain(f'{record.id} ({record.status}): {where}{record.text}')}"
    return "".join([line, *(f"\n  - {_plain(remark)}" for remark in remarks(record))])


def _plain(text: str) -> str:
    return MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def _quote(text: str) -> str:
    return "\n".join(f"> {_plain(line)}" for line in text.splitlines())
