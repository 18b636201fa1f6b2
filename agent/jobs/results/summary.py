"""What a batch's results add up to, and how two batches differ."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean

from pydantic import BaseModel

from longdesk.agent.jobs.results.folder import ResultsFolder
from longdesk.agent.jobs.results.result import JobResult
from longdesk.agent.jobs.results.statistics import paired_interval, sign_test, wilson_interval
from longdesk.core.errors import UsageError
from longdesk.core.usage import Usage


class Tally(BaseModel):
    """Rates are over tasks. An error counts against them; a job refused or not run does not."""

    jobs: int
    scored: int
    errors: int
    refused: int
    unfinished: int
    passed: int
    success_rate: float | None
    interval: tuple[float, float] | None
    """Wilson's, at 95%, over tasks. Repeats do not narrow it."""
    mean_score: float | None
    """OSWorld calls this its success rate, but leaves errors out."""
    score_interval: tuple[float, float] | None
    """Wilson's too: no scores from 0 to 1 vary more than all-or-nothing ones with that mean."""
    said_done: int
    """Of the scored jobs."""
    false_done: int
    """Said done, and scored 0."""
    usage: dict[str, Usage]
    tokens: int
    turns: int
    """Replies of a model."""
    cost_usd: float | None
    seconds: float

    @classmethod
    def of(cls, results: Sequence[JobResult]) -> "Tally":
        states = [result.state for result in results]
        tasks = by_task(results).values()
        rate = fmean(map(pass_rate, tasks)) if tasks else None
        mean = fmean(map(mean_score, tasks)) if tasks else None
        refused = sum(result.refused for result in results)
        usage: dict[str, Usage] = defaultdict(Usage)
        for result in results:
            for role, used in result.usage.items():
                usage[role] += used
        total = sum(usage.values(), Usage())
        return cls(
            jobs=len(results),
            scored=states.count("scored"),
            errors=states.count("error") - refused,
            refused=refused,
            unfinished=states.count("unfinished"),
            passed=sum(result.passed for result in results),
            success_rate=rate,
            # Repeats of one task are not independent, so they do not narrow the interval.
            interval=None if rate is None else wilson_interval(rate, len(tasks)),
            mean_score=mean,
            score_interval=None if mean is None else wilson_interval(mean, len(tasks)),
            said_done=sum(r.status == "done" and r.state == "scored" for r in results),
            false_done=sum(result.false_done for result in results),
            usage=usage,
            tokens=total.tokens,
            turns=total.requests,
            cost_usd=total.cost_usd,
            seconds=sum(result.seconds for result in results),
        )


class Summary(BaseModel):
    title: str
    folder: str
    agent: str
    model: str
    evaluators: list[str]
    spent_usd: float
    """With attempts that were cut off or tried again, which no result shows."""
    total: Tally
    domains: dict[str, Tally]
    results: list[JobResult]

    @classmethod
    def of(cls, folder: ResultsFolder, results: list[JobResult] | None = None) -> "Summary":
        results = folder.results() if results is None else results
        return cls(
            title=folder.manifest.title,
            folder=str(folder.path.absolute()),
            agent=folder.manifest.agent,
            model=folder.manifest.model,
            evaluators=sorted({result.evaluator for result in results if result.evaluator}),
            spent_usd=folder.spent(),
            total=Tally.of(results),
            domains={
                domain: Tally.of([result for result in results if result.domain == domain])
                for domain in sorted({result.domain for result in results})
            },
            results=results,
        )


class Change(BaseModel):
    task: str
    first: float | None
    second: float | None
    """Mean scores. None where every attempt was an error."""


class Comparison(BaseModel):
    """Over the tasks that both batches finished. Differences are the second less the first."""

    first: Summary
    second: Summary
    tasks: int
    left_out: list[str]
    difference: float
    interval: tuple[float, float]
    wins: int
    losses: int
    p_value: float
    changes: list[Change]

    @classmethod
    def of(
        cls, first: ResultsFolder, second: ResultsFolder, *, paired: bool = False
    ) -> "Comparison":
        """If `paired`, a repeat counts only if both have it, so that their costs compare too."""
        results = first.results(), second.results()
        ours_done, theirs_done = ({(r.name, r.repeat) for r in it if r.counts} for it in results)
        both = ours_done & theirs_done
        ours, theirs = (
            by_task(r for r in side if not paired or (r.name, r.repeat) in both) for side in results
        )
        if not (shared := [name for name in ours if name in theirs]):
            raise UsageError(f"{first.path} and {second.path} have no finished task in common.")
        differences = [pass_rate(theirs[name]) - pass_rate(ours[name]) for name in shared]
        wins, losses = sum(d > 0 for d in differences), sum(d < 0 for d in differences)
        changes = [
            Change(task=name, first=_score(ours[name]), second=_score(theirs[name]))
            for name in shared
        ]
        return cls(
            first=Summary.of(first, [result for name in shared for result in ours[name]]),
            second=Summary.of(second, [result for name in shared for result in theirs[name]]),
            tasks=len(shared),
            left_out=sorted({result.name for side in results for result in side} - set(shared)),
            difference=fmean(differences),
            interval=paired_interval(differences),
            wins=wins,
            losses=losses,
            p_value=sign_test(wins, losses),
            changes=[change for change in changes if change.first != change.second],
        )


def by_task(results: Iterable[JobResult]) -> dict[str, list[JobResult]]:
    tasks = defaultdict(list)
    for result in results:
        if result.counts:
            tasks[result.name].append(result)
    return dict(tasks)


def pass_rate(attempts: list[JobResult]) -> float:
    return fmean(attempt.passed for attempt in attempts)


def mean_score(attempts: list[JobResult]) -> float:
    return fmean(attempt.score or 0.0 for attempt in attempts)


def _score(attempts: list[JobResult]) -> float | None:
    return mean_score(attempts) if any(a.state == "scored" for a in attempts) else None
