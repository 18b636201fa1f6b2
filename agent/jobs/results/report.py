"""Writes a batch's summary as JSON, CSV and a page."""

import csv
import io

from longdesk.agent.jobs.results.folder import ResultsFolder
from longdesk.agent.jobs.results.page import page_of
from longdesk.agent.jobs.results.result import JobResult
from longdesk.agent.jobs.results.summary import Summary
from longdesk.agent.views.pages import page_template
from longdesk.core.files import write_whole

STYLE_SHEETS = ("static/base.css", "static/batch.css")


def write_summaries(results: ResultsFolder) -> Summary:
    summary = Summary.of(results)
    write_whole(results.path / "summary.json", summary.model_dump_json(indent=2))
    write_whole(results.path / "summary.csv", as_csv(summary))
    template = page_template("jobs/results/summary.html", STYLE_SHEETS)
    write_whole(results.path / "summary.html", template.render(page=page_of(summary)))
    return summary


def as_csv(summary: Summary) -> str:
    rows = [_row(result, list(summary.total.usage)) for result in summary.results]
    writer = csv.DictWriter(text := io.StringIO(), rows[0] if rows else ())
    writer.writeheader()
    writer.writerows({name: _cell(value) for name, value in row.items()} for row in rows)
    return text.getvalue()


def _row(result: JobResult, roles: list[str]) -> dict[str, object]:
    scored = result.state == "scored"
    return {
        **result.model_dump(include={"domain", "id", "repeat", "state", "score"}),
        "passed": int(result.passed) if scored else None,
        "false_done": int(result.false_done) if scored else None,
        **result.model_dump(include={"status", "reason", "rounds"}),
        "seconds": round(result.seconds, 1),
        "cost_usd": result.total_usage.cost_usd,
        "tokens": result.total_usage.tokens,
        **{f"{r}_tokens": result.usage[r].tokens if r in result.usage else 0 for r in roles},
        **result.model_dump(include={"stage", "error", "evaluator", "run"}),
    }


def _cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    starts_a_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if starts_a_formula else value
