"""Summaries as rows of text, which the terminal and the pages all show."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from longdesk.agent.jobs.results.result import JobResult
from longdesk.agent.jobs.results.summary import Comparison, Summary, Tally
from longdesk.agent.views.report import cost_text

NOTHING = "–"
SIDES = ("First", "Second")
dollars = partial(cost_text, unknown="unknown")
Tone = Literal["good", "warn", "bad", "neutral"]


@dataclass(frozen=True)
class Cell:
    """Text with what only a page can add to it."""

    text: str = ""
    tone: Tone | None = None
    notes: Sequence[str] = ()
    run: str | None = None
    """The run that it leads to."""
    range: tuple[float, float, float] | None = None
    """A rate between the ends of its interval, to be drawn."""

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]
    words: int = 1
    """How many columns hold words. The rest hold numbers."""
    total: bool = False
    """The last row adds up the others."""


def percent(rate: float | None) -> str:
    return NOTHING if rate is None else f"{rate:.1%}"


def interval(tally: Tally) -> str:
    return f"{tally.interval[0] * 100:.0f}–{tally.interval[1]:.0%}" if tally.interval else NOTHING


def points(score: float | None) -> str:
    return NOTHING if score is None else f"{score:.2f}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}"


def false_done(tally: Tally) -> str:
    return f"{tally.false_done} of {tally.said_done}"


def outcome(result: JobResult) -> str:
    if result.refused:
        return "refused"
    if result.state == "error":
        return f"error ({result.stage})"
    if result.state == "unfinished":
        return "not finished"
    ending = f"{result.status} ({result.reason})" if result.reason else result.status
    return "said done, but scored 0" if result.false_done else ending


def tone(result: JobResult) -> Tone:
    if not result.counts:
        return "neutral"
    return "good" if result.passed else "bad" if result.score == 0 else "warn"


def label(result: JobResult) -> str:
    return result.name + (f" #{result.repeat}" if result.repeat > 1 else "")


def summary_notes(summary: Summary) -> list[str]:
    notes = [f"Scored by {' and '.join(summary.evaluators)}."] if summary.evaluators else []
    if (cost := summary.total.cost_usd) is not None and summary.spent_usd >= cost + 0.01:
        spent = dollars(summary.spent_usd)
        notes.append(f"Spent in all, with attempts that were cut off or tried again: {spent}.")
    return notes


def by_domain(summary: Summary) -> list[tuple[str, Tally]]:
    return [*summary.domains.items(), ("All", summary.total)]


def scores_table(summary: Summary) -> Table:
    header = ["Domain", "Jobs", "Errors", "Success", "95% CI", "Score", "False done"]
    rows = [
        [
            name,
            f"{n} of {t.jobs}" if (n := t.scored + t.errors) < t.jobs else str(t.jobs),
            str(t.errors),
            percent(t.success_rate),
            interval(t),
            points(t.mean_score),
            false_done(t),
        ]
        for name, t in by_domain(summary)
    ]
    return Table("Scores by domain", header, rows, total=True)


def spending_table(summary: Summary) -> Table:
    rows = [
        [name, f"{t.tokens:,}", dollars(t.cost_usd), duration(t.seconds)]
        for name, t in by_domain(summary)
    ]
    return Table("Spending by domain", ["Domain", "Tokens", "Cost", "Time"], rows, total=True)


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
    failed = (r for r in summary.results if r.state == "error" and not r.refused)
    rows = [[label(r), r.stage or "", r.error] for r in failed]
    return Table("Errors: counted as not passed", ["Task", "Stage", "Cause"], rows, words=3)


def refusals_table(summary: Summary) -> Table:
    rows = [[label(r), r.error] for r in summary.results if r.refused]
    return Table("Refused: left out of the rates", ["Task", "Cause"], rows, words=2)


def comparison_table(comparison: Comparison, names: Sequence[str] = SIDES) -> Table:
    sides = [comparison.first, comparison.second]
    columns = [
        {
            "Success": percent(side.total.success_rate),
            **{f"  {name}": percent(tally.success_rate) for name, tally in side.domains.items()},
            "95% CI": interval(side.total),
            "Score": points(side.total.mean_score),
            "Score's 95% CI": "–".join(map(points, side.total.score_interval or ())),
            "False done": false_done(side.total),
            "Errors": str(side.total.errors),
            "Jobs": str(side.total.jobs),
            "Turns": f"{side.total.turns:,}",
            "Tokens": f"{side.total.tokens:,}",
            "Cost": dollars(side.total.cost_usd),
            "Time": duration(side.total.seconds),
        }
        for side in sides
    ]
    rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
    return Table(f"Tasks in common: {comparison.tasks}", ["", *names], rows)


def changes_table(comparison: Comparison, names: Sequence[str] = SIDES) -> Table:
    rows = [
        [change.task, *("error" if s is None else points(s) for s in (change.first, change.second))]
        for change in comparison.changes
    ]
    return Table("Scores that differ", ["Task", *names], rows)


def comparison_notes(comparison: Comparison, names: Sequence[str] = SIDES) -> list[str]:
    low, high = (100 * bound for bound in comparison.interval)
    notes = [
        f"{names[1]} less {names[0].lower()}: {100 * comparison.difference:+.1f} points of success "
        f"(95% CI {low:+.0f} to {high:+.0f}).",
        f"Tasks better: {comparison.wins}, worse: {comparison.losses}; "
        f"sign test p = {comparison.p_value:.2g}.",
    ]
    if comparison.left_out:
        notes.append(f"Tasks left out, as a side has no result: {len(comparison.left_out)}.")
    if comparison.first.evaluators != comparison.second.evaluators:
        notes.append("The two sides were not scored by the same evaluators.")
    return notes
