"""A named suite, with the paper's settings, beside the baseline."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from pydantic import BaseModel

from longdesk.agent.backends.adapter import ModelChoice
from longdesk.agent.backends.prices import CAUTIOUS
from longdesk.agent.backends.tokens import priced
from longdesk.agent.jobs.results.folder import MANIFEST, Origin, ResultsFolder
from longdesk.agent.jobs.results.result import JobResult
from longdesk.agent.jobs.results.summary import Comparison, Summary
from longdesk.agent.jobs.running.batch import Halt
from longdesk.agent.jobs.running.checking import check_tasks
from longdesk.agent.jobs.running.planning import Plan, run_plans
from longdesk.agent.jobs.running.suites import FILES, SUITES, Suite, suite_named
from longdesk.agent.loop.control import Operator
from longdesk.core.errors import UsageError
from longdesk.core.files import write_whole
from longdesk.core.text import counted
from longdesk.core.usage import Usage

PAPER = {"max_rounds": 25, "manager_timeout": 300, "executor_timeout": 1800, "auditor_timeout": 300}
SIDES = ("Baseline", "Loop")
REPORT = "bench.json"
ENOUGH_TO_GO_BY = 3
TURN = Usage(cache_read_tokens=20_000, cache_write_tokens=2_000, input_tokens=1, output_tokens=500)


class Report(BaseModel):
    origins: list[Origin]
    spent_usd: float
    baseline: Summary
    loop: Summary
    comparison: Comparison | None
    """Of the jobs that both sides finished, if there are any."""

    @classmethod
    def of(cls, folder: Path) -> "Report":
        sides = [ResultsFolder.open(folder / side.lower()) for side in SIDES]
        baseline, loop = map(Summary.of, sides)
        try:
            comparison = Comparison.of(*sides, paired=True)
        except UsageError:
            comparison = None
        spent, origins = baseline.spent_usd + loop.spent_usd, sides[1].manifest.origins
        return cls(
            origins=origins, spent_usd=spent, baseline=baseline, loop=loop, comparison=comparison
        )


def named_suite(name: str) -> Suite:
    if name not in (known := [each for each in SUITES if each != FILES]):
        raise UsageError(f"There is no suite {name!r}. Use one of: {', '.join(known)}.")
    return suite_named(name)


class Bench:
    def __init__(self, plan: Plan, folder: Path) -> None:
        if folder.is_file() or (folder / MANIFEST).exists():
            raise UsageError(f"{folder} holds something else. Choose another --results.")
        self._plan, self._folder = plan, folder
        alone = replace(plan, settings=plan.settings.model_copy(update={"baseline": True}))
        self._plans = {folder / "baseline": alone, folder / "loop": plan}

    def forecast(self, operator: Operator) -> list[str] | None:
        """What is to be run, downloaded and spent. None if no job is left that can run."""
        plan, options = self._plan, self._plan.settings.run_options
        checked = check_tasks(plan.suite, plan.entries, plan.settings, operator)
        able = {f"{task.domain}/{task.id}" for task in checked.tasks if not task.obstacles}
        folders = [ResultsFolder.open(it) for it in self._plans if (it / MANIFEST).exists()]
        scored = [it for each in folders for it in each.results() if it.state == "scored"]
        done = sum(it.name in able and it.repeat <= plan.repeats for it in scored)
        if not (left := 2 * plan.repeats * len(able) - done):
            return None
        each, basis = self._cost_of_a_job(scored)
        spent, cap = sum(it.spent() for it in folders), plan.max_cost or 0
        repeats = f" and {plan.repeats} repeats" * (plan.repeats > 1)
        refused = [f"Tasks that cannot run, as `jobs check` explains: {checked.cannot_run}."]
        lines = [
            f"{plan.suite.name}: {counted(left, 'job')} to run, "
            f"for {counted(len(able), 'task')} on two sides{repeats}.",
            f"Each has {options.max_rounds} rounds and ${options.max_cost:g} at most.",
            *(refused if checked.cannot_run else ()),
            *(checked.notes or ["Nothing will be downloaded."]),
            f"They will cost roughly ${left * each:,.2f}, {basis}.",
            f"The cap is ${cap:,.2f}" + f", of which ${spent:,.2f} is spent" * bool(spent) + ".",
        ]
        if each and left * each > cap - spent:
            lines.append(f"That is enough for about {max(0, (cap - spent) // each):.0f} of them.")
        return lines

    def run(self, operator: Operator) -> tuple[Report, Halt | None]:
        _, halt = run_plans(self._plans, operator)
        report = Report.of(self._folder)
        write_whole(self._folder / REPORT, report.model_dump_json(indent=2))
        return report, halt

    def _cost_of_a_job(self, scored: Sequence[JobResult]) -> tuple[float, str]:
        costs = [cost for it in scored if (cost := it.total_usage.cost_usd) is not None]
        if len(costs) >= ENOUGH_TO_GO_BY:
            return fmean(costs), f"going by the {len(costs)} that are scored"
        options, model = self._plan.settings.run_options, self._plan.manifest().model
        choice, turns = ModelChoice(model), self._plan.suite.usual_turns
        if stated := options.price(model):
            turn, price = stated.of(TURN), "your price"
        elif listed := priced(TURN, choice.model, choice.provider).cost_usd:
            turn, price = listed, "the list price"
        else:
            turn, price = CAUTIOUS.of(TURN), "a cautious price (--price states one)"
        return min(turns * turn, options.max_cost), (
            f"on a guess of {turns} turns a job, each of {round(TURN.tokens, -3):,} tokens that "
            f"are mostly cached, at {price} for {model}"
        )
