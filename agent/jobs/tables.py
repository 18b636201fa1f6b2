"""Summaries as rows of plain text, which the terminal and the page both show."""

from collections.abc import Sequence
from dataclasses import dataclass

from longdesk.agent.jobs.job import JobResult
from longdesk.agent.jobs.summary import Comparison, Summary, Tally

NOTHING = "–"


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    words: int = 1
    """How many columns hold words. The rest hold numbers."""


def percent(rate: float | None) -> str:
    return NOTHING if rate is None else f"{rate:.1%}"


def interval(tally: Tally) -> str:
    return f"{tally.interval[0] * 100:.0f}–{tally.interval[1]:.0%}" if tally.interval else NOTHING


def points(score: float | None) -> str:
    return NOTHING if score is None else f"{score:.2f}"


def dollars(usd: float | None) -> str:
    return "unknown" if usd is None else f"${usd:,.2f}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}"


def false_done(tally: Tally) -> str:
    return f"{tally.false_done} of {tally.said_done}"


def outcome(result: JobResult) -> str:
    if result.state == "error":
        return f"error ({result.stage})"
    if result.state == "unfinished":
        return "not finished"
    ending = f"{result.status} ({result.reason})" if result.reason else result.status
    return "said done, but scored 0" if result.false_done else ending


def label(result: JobResult) -> str:
    return result.name + (f" #{result.repeat}" if result.repeat > 1 else "")


def scores_table(summary: Summary) -> Table:
    header = [
        "Domain",
        "Jobs",
        "Errors",
        "Success",
        "95% CI",
        "Score",
        "False done",
        "Cost",
        "Time",
    ]
    rows = [
        [
            name,
            f"{t.jobs - t.unfinished} of {t.jobs}" if t.unfinished else str(t.jobs),
            str(t.errors),
            percent(t.success_rate),
            interval(t),
            points(t.mean_score),
            false_done(t),
            dollars(t.cost_usd),
            duration(t.seconds),
        ]
        for name, t in [*summary.domains.items(), ("All", summary.total)]
    ]
    return Table("By domain", header, rows)


def usage_table(summary: Summary) -> Table:
    header = ["Role", "Requests", "Input", "Cache read", "Cache write", "Output", "Share", "Cost"]
    rows = []
    for role, used in summary.total.usage.items():
        tokens = (used.input_tokens, used.cache_read_tokens, used.cache_write_tokens)
        counts = [f"{count:,}" for count in (used.requests, *tokens, used.output_tokens)]
        share = percent(used.tokens / summary.total.tokens if summary.total.tokens else None)
        rows.append([role, *counts, share, dollars(used.cost_usd)])
    return Table("Tokens by role", header, rows)


def errors_table(summary: Summary) -> Table:
    rows = [[label(r), r.stage or "", r.error] for r in summary.results if r.state == "error"]
    return Table("Errors: counted as not passed", ["Task", "Stage", "Cause"], rows, words=3)


def comparison_table(comparison: Comparison) -> Table:
    sides = [comparison.first, comparison.second]
    columns = [
        {
            "Agent": side.title,
            "Success": percent(side.total.success_rate),
            "95% CI": interval(side.total),
            **{f"  {name}": percent(tally.success_rate) for name, tally in side.domains.items()},
            "Score": points(side.total.mean_score),
            "False done": false_done(side.total),
            "Errors": str(side.total.errors),
            "Jobs": str(side.total.jobs),
            "Tokens": f"{side.total.tokens:,}",
            "Cost": dollars(side.total.cost_usd),
            "Time": duration(side.total.seconds),
        }
        for side in sides
    ]
    rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
    return Table(f"Tasks in common: {comparison.tasks}", ["", "First", "Second"], rows)


def changes_table(comparison: Comparison) -> Table:
    rows = [
        [change.task, *("error" if s is None else points(s) for s in (change.first, change.second))]
        for change in comparison.changes
    ]
    return Table("Scores that differ", ["Task", "First", "Second"], rows)


def comparison_notes(comparison: Comparison) -> list[str]:
    low, high = (100 * bound for bound in comparison.interval)
    notes = [
        f"Second less first: {100 * comparison.difference:+.1f} points of success "
        f"(95% CI {low:+.0f} to {high:+.0f}). Tasks better: {comparison.wins}, worse: "
        f"{comparison.losses}; sign test p = {comparison.p_value:.2g}."
    ]
    if comparison.left_out:
        notes.append(f"Tasks left out, as only one side finished them: {len(comparison.left_out)}.")
    if comparison.first.evaluators != comparison.second.evaluators:
        notes.append("The two sides were not scored by the same evaluators.")
    return notes
