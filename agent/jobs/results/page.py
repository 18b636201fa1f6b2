"""What a batch's page says. `summary.html` and the dashboard each only draw it."""

from dataclasses import dataclass, replace

from longdesk.agent.jobs.results import tables
from longdesk.agent.jobs.results.result import JobResult
from longdesk.agent.jobs.results.summary import Summary, Tally
from longdesk.agent.jobs.results.tables import Cell, Table, Tone


@dataclass(frozen=True)
class Headline:
    label: str
    value: str
    note: str
    tone: Tone | None = None


@dataclass(frozen=True)
class Page:
    title: str
    notes: list[str]
    headlines: list[Headline]
    tables: list[Table]


def page_of(summary: Summary) -> Page:
    total = summary.total
    finished = f"{total.jobs - total.unfinished} of {total.jobs} jobs finished."
    shown = [
        _scores_with_ranges(summary),
        tables.errors_table(summary),
        tables.refusals_table(summary),
        _jobs_table(summary),
        tables.spending_table(summary),
        tables.usage_table(summary),
    ]
    return Page(
        summary.title,
        [finished, *tables.summary_notes(summary)],
        _headlines(total),
        [table for table in shown if table.rows],
    )


def _headlines(total: Tally) -> list[Headline]:
    work = f"{total.tokens:,} tokens in {tables.duration(total.seconds)}"
    return [
        Headline("Success", tables.percent(total.success_rate), f"95% CI {tables.interval(total)}"),
        Headline("Mean score", tables.points(total.mean_score), "with partial credit"),
        Headline(
            "False done",
            tables.false_done(total),
            "said done, but scored 0",
            "bad" if total.false_done else None,
        ),
        Headline(
            "Errors", str(total.errors), "counted as not passed", "warn" if total.errors else None
        ),
        Headline("Cost", tables.dollars(total.cost_usd), work),
    ]


def _scores_with_ranges(summary: Summary) -> Table:
    table = tables.scores_table(summary)
    ranges = [_range(tally) for _, tally in tables.by_domain(summary)]
    rows = [[*row, drawn] for row, drawn in zip(table.rows, ranges, strict=True)]
    return replace(table, header=[*table.header, "0 to 100%"], rows=rows)


def _range(tally: Tally) -> Cell:
    if tally.interval is None or tally.success_rate is None:
        return Cell()
    low, high = tally.interval
    return Cell(range=(low, tally.success_rate, high))


def _jobs_table(summary: Summary) -> Table:
    header = ["Task", "Outcome", "Score", "Rounds", "Cost", "Time", "Run"]
    return Table("Jobs", header, list(map(_job_row, summary.results)), words=2)


def _job_row(result: JobResult) -> list[str | Cell]:
    shortfalls = [
        f"{tables.points(part.score)} for {part.name}{part.note and f': {part.note}'}"
        for part in result.partial_scores
        if part.score < 1
    ]
    work = [
        str(result.rounds),
        tables.dollars(result.total_usage.cost_usd),
        tables.duration(result.seconds),
    ]
    return [
        Cell(tables.label(result), notes=shortfalls),
        Cell(tables.outcome(result), tables.tone(result)),
        tables.points(result.score),
        *(figure if result.run else tables.NOTHING for figure in work),
        Cell(result.run, run=result.run or None),
    ]
