"""`longdesk jobs`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Option

from longdesk.agent.cli.flags import FLAGS, Json, Yes, values_of, with_run_flags

if TYPE_CHECKING:
    from longdesk.agent.jobs.running.job import JobSettings
    from longdesk.agent.jobs.running.suites import Suite
    from longdesk.agent.jobs.tasks.loading import ListedTask

app = typer.Typer()
jobs = typer.Typer(help="Run batches of scored tasks, such as OSWorld's.", no_args_is_help=True)
app.add_typer(jobs, name="jobs")


SUITE_NAMES = (
    "Name suite, osworld, osworld-2, terminal-bench, weavebench, miniwob or webarena-infinity."
)
Source = Annotated[
    Path,
    typer.Argument(
        metavar="INDEX|TASK_FILE",
        help="Name an index, a task file, a folder of tasks, your copy of a suite, or `suite`.",
    ),
]
Domains = Annotated[
    list[str] | None, Option("--domain", metavar="NAME", help="Take only this domain.")
]
Ids = Annotated[
    list[str] | None, Option("--id", metavar="ID", help="Take only the ids that start like this.")
]
Cache = Annotated[
    Path | None, Option(metavar="DIR", help="Keep the tasks' files here, in OSWorld's layout.")
]
Download = Annotated[bool, Option(help="Fetch the files that the cache lacks.")]
Checkout = Annotated[
    Path | None, Option("--osworld", metavar="DIR", help="Score with this OSWorld checkout.")
]
Python = Annotated[Path | None, Option(metavar="PATH", help="Run the evaluators with this Python.")]
Scorer = Annotated[
    Literal["auto", "upstream", "builtin"],
    Option(
        metavar="auto|upstream|builtin",
        help="Choose whose code sets up and scores the tasks. With auto, it is OSWorld's only for "
        "OSWorld's own tasks, and for those that the built-in code cannot score.",
    ),
]
Extras = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="Change one of the suite's own settings."),
]
Folder = Annotated[
    Path,
    Option(metavar="DIR", help="Write the results here. Give the same folder again to resume."),
]
Parallel = Annotated[int, Option(metavar="N", min=1, max=256, help="Run this many jobs at once.")]
Repeats = Annotated[
    int | None, Option(metavar="N", min=1, max=1000, help="Run each task this many times.")
]
RunCost = Annotated[
    float | None, Option(metavar="USD", help="Spend at most this on each job.  [default: 20]")
]
Ray = Annotated[
    str | None,
    Option(
        metavar="ADDRESS",
        help="Use the Ray cluster at HOST:PORT, or `auto`. A job reserves 1 core and 2 GiB, or "
        "twice that for a VM, and --parallel plays no part.",
    ),
]
Password = Annotated[
    str, Option("--guest-password", metavar="TEXT", help="Use this for a task's {CLIENT_PASSWORD}.")
]
Approve = Annotated[
    bool, Option("--approve", help="With --network, allow steps that cannot be undone.")
]
Kept = Annotated[
    float,
    Option(
        "--keep-machines",
        metavar="GB",
        min=0,
        help="Keep this many gigabytes of machines, so that their runs can be resumed.",
    ),
]
Results = Annotated[Path, typer.Argument(metavar="DIR", help="Name a folder of results.")]


@jobs.command("run")
@with_run_flags(without=("max_cost", "approve_each", "output_schema"))
def run_batch(
    source: Source,
    results: Folder,
    domains: Domains = None,
    ids: Ids = None,
    parallel: Parallel = 1,
    repeats: Repeats = None,
    max_cost: Annotated[
        float | None, Option(metavar="USD", help="Spend at most this on the whole batch.")
    ] = None,
    max_run_cost: RunCost = None,
    baseline: Annotated[
        bool, Option("--baseline", help="Use one conversation, with no manager or auditor.")
    ] = False,
    ray: Ray = None,
    cache: Cache = None,
    download: Download = True,
    checkout: Checkout = None,
    evaluator_python: Python = None,
    scorer: Scorer = "auto",
    extras: Extras = None,
    password: Password = "password",
    approve: Approve = False,
    kept_gb: Kept = 5,
    force: Annotated[bool, Option("--force", help="Try tasks that `jobs check` rejects.")] = False,
    yes: Yes = False,
    json: Json = False,
    **flags: Any,
) -> None:
    """Set up, run and score each task on a fresh machine.

    The exit code is 0 when every job was scored, whatever the scores. It is 1 if any is an error or
    was refused, 5 at the cost cap, and 130 when stopped.

    A run that stalls or spends its budget is scored on what it left. One that ends as infeasible
    scores 1 only if the task is. A job has its task's time zone and locale, and none of your
    standing instructions, unless a flag gives them.

    The baseline has the GUI executor's model, both executors' tools, and as much time as all of the
    loop's executions together. Its word is taken for done.
    """
    from longdesk.agent.cli import batches
    from longdesk.agent.cli.origins import origin_of
    from longdesk.agent.jobs.running.planning import Plan, run_plans
    from longdesk.agent.notices import receivers
    from longdesk.agent.settings import load_options

    receivers.check(urls := load_options(**flags).notify)
    suite, entries = _tasks(source, domains, ids)
    settings = _settings(
        flags | {"max_cost": max_run_cost},
        cache,
        checkout,
        evaluator_python,
        extras=values_of(extras),
        download=download,
        scorer=scorer,
        password=password,
        baseline=baseline,
        approve=approve,
        checked=not force,
        kept_gb=kept_gb,
    )
    settings = suite.completed(settings, source)
    plan = Plan(suite, entries, settings, repeats or 1, parallel, max_cost, ray)
    copy = source if source.exists() else None
    chosen: dict[str, Any] = {"--domain": domains, "--id": ids, "--baseline": baseline}
    chosen |= {"--scorer": scorer != "auto" and scorer}
    origin = origin_of(plan, ["run", "PATH" if copy else str(source)], copy, chosen)
    [summary], halt = run_plans({results: replace(plan, origin=origin)}, batches.operator(yes))
    batches.tell(urls, summary)
    batches.show(summary, json, batches.print_summary)
    raise typer.Exit(batches.explain_ending(halt, summary))


@jobs.command()
@with_run_flags(without=("max_cost", "approve_each", "output_schema", "checks", "protect"))
def bench(
    name: Annotated[str, typer.Argument(metavar="SUITE", help=SUITE_NAMES)],
    results: Folder,
    max_cost: Annotated[
        float, Option(metavar="USD", help="Spend at most this on both sides together.")
    ],
    copy: Annotated[
        Path | None, typer.Argument(metavar="[PATH]", help="Name your copy of the suite.")
    ] = None,
    domains: Domains = None,
    ids: Ids = None,
    parallel: Parallel = 1,
    repeats: Repeats = None,
    max_run_cost: RunCost = None,
    ray: Ray = None,
    cache: Cache = None,
    download: Download = True,
    checkout: Checkout = None,
    evaluator_python: Python = None,
    extras: Extras = None,
    password: Password = "password",
    approve: Approve = False,
    kept_gb: Kept = 5,
    yes: Annotated[bool, Option("--yes", "-y", help="Start without asking.")] = False,
    json: Json = False,
    **flags: Any,
) -> None:
    """Run a suite beside the baseline, and compare the two.

    The paper's settings win over longdesk.toml, and a flag wins over them. Tasks come in a fixed
    shuffled order, so a batch that its cap cuts off is a smaller fair sample.
    """
    from longdesk.agent.cli import batches
    from longdesk.agent.cli.origins import origin_of
    from longdesk.agent.jobs.running.bench import PAPER, Bench, named_suite
    from longdesk.agent.jobs.running.planning import Plan
    from longdesk.agent.jobs.tasks.loading import chosen
    from longdesk.agent.notices import receivers
    from longdesk.agent.settings import load_options

    receivers.check(urls := load_options(**flags).notify)
    suite = named_suite(name)
    entries = chosen(suite.tasks(copy), copy or Path(name), domains or (), ids or ())
    given = {flag: value for flag, value in flags.items() if value is not None}
    settings = _settings(
        {**flags, **PAPER, **suite.paper, **given, "max_cost": max_run_cost},
        cache,
        checkout,
        evaluator_python,
        extras={**suite.paper_extras, **values_of(extras)},
        download=download,
        password=password,
        approve=approve,
        kept_gb=kept_gb,
    )
    settings, repeats = suite.completed(settings, copy), repeats or suite.paper_repeats
    plan = Plan(suite, entries, settings, repeats, parallel, max_cost, ray)
    command = ["bench", name, *["PATH"] * bool(copy)]
    origin = origin_of(plan, command, copy, {"--domain": domains, "--id": ids})
    both, operator = Bench(replace(plan, origin=origin), results), batches.operator(yes)
    if forecast := both.forecast(operator):
        batches.agree(forecast, operator)
    report, halt = both.run(operator)
    batches.tell(urls, report.baseline, report.loop)
    batches.show(report, json, batches.print_bench)
    raise typer.Exit(batches.explain_ending(halt, report.baseline, report.loop))


@jobs.command()
@with_run_flags(without=set(FLAGS) - {"machine", "network"})
def check(
    source: Source,
    domains: Domains = None,
    ids: Ids = None,
    cache: Cache = None,
    download: Download = True,
    checkout: Checkout = None,
    evaluator_python: Python = None,
    scorer: Scorer = "auto",
    extras: Extras = None,
    yes: Yes = False,
    json: Json = False,
    **flags: Any,
) -> None:
    """Say which tasks cannot run on a machine, and why. No model is called.

    The exit code is 1 if any task cannot run.
    """
    from longdesk.agent.cli import batches
    from longdesk.agent.jobs.running.checking import check_tasks

    suite, entries = _tasks(source, domains, ids)
    settings = _settings(
        flags,
        cache,
        checkout,
        evaluator_python,
        extras=values_of(extras),
        download=download,
        scorer=scorer,
    )
    report = check_tasks(suite, entries, suite.completed(settings, source), batches.operator(yes))
    batches.show(report, json, batches.print_check)
    raise typer.Exit(1 if report.cannot_run else 0)


@jobs.command()
def show(results: Results, json: Json = False) -> None:
    """Print a batch's summary, also while it runs."""
    from longdesk.agent.cli import batches
    from longdesk.agent.jobs.results.folder import MANIFEST, ResultsFolder
    from longdesk.agent.jobs.results.summary import Summary
    from longdesk.agent.jobs.running.bench import Report

    if (results / "loop" / MANIFEST).exists() and not (results / MANIFEST).exists():
        batches.show(Report.of(results), json, batches.print_bench)
    else:
        batches.show(Summary.of(ResultsFolder.open(results)), json, batches.print_summary)


@jobs.command()
def compare(first: Results, second: Results, json: Json = False) -> None:
    """Set two batches side by side, over the tasks that both finished.

    It gives the difference in success with a paired interval and a sign test.
    """
    from longdesk.agent.cli import batches
    from longdesk.agent.jobs.results.folder import ResultsFolder
    from longdesk.agent.jobs.results.summary import Comparison

    comparison = Comparison.of(ResultsFolder.open(first), ResultsFolder.open(second))
    batches.show(comparison, json, batches.print_comparison)


def _tasks(
    source: Path, domains: list[str] | None, ids: list[str] | None
) -> tuple["Suite", list["ListedTask"]]:
    from longdesk.agent.jobs.running.suites import open_suite
    from longdesk.agent.jobs.tasks.loading import chosen

    suite, copy = open_suite(source)
    return suite, chosen(suite.tasks(copy), source, domains or (), ids or ())


def _settings(
    flags: dict[str, Any],
    cache: Path | None,
    checkout: Path | None,
    python: Path | None,
    **more: Any,
) -> "JobSettings":
    import platformdirs

    from longdesk.agent.jobs.running.job import JobSettings
    from longdesk.agent.settings import load_options
    from longdesk.core.errors import UsageError

    if cache and cache.exists() and not cache.is_dir():
        raise UsageError(f"{cache} is a file. --cache takes a folder.")
    if checkout and not (checkout / "desktop_env/desktop_env.py").is_file():
        raise UsageError(f"{checkout} is not an OSWorld checkout: it has no desktop_env package.")
    if python and not python.is_file():
        raise UsageError(f"--evaluator-python takes a Python program, and {python} is not one.")
    options = load_options(**flags, approve_each=False)  # Nobody is there to be asked.
    # With no size asked for, each task gets the one that it was written for.
    unset = {"screen"} - options.model_fields_set
    # A score must not depend on where it was measured.
    unset |= {name for name in ("timezone", "locale", "instructions") if not flags.get(name)}
    unset |= {"output_schema"}
    return JobSettings(
        options=options.model_dump(mode="json", exclude=unset),
        cache=(cache or platformdirs.user_cache_path("longdesk") / "task-files").absolute(),
        checkout=checkout and checkout.absolute(),
        evaluator_python=python and python.absolute(),
        machine_named="machine" in options.model_fields_set,
        **more,
    )
