"""What longdesk reads and writes as data, from the models that parse it."""

from typing import get_args

from longdesk.agent.delivery import applications
from longdesk.agent.jobs.builtin.getters import GETTERS
from longdesk.agent.jobs.builtin.metrics import METRICS
from longdesk.agent.jobs.builtin.plan import Aggregation
from longdesk.agent.jobs.builtin.steps import STEPS
from longdesk.agent.jobs.results.result import JobResult
from longdesk.agent.jobs.results.summary import Summary
from longdesk.agent.jobs.tasks.task import Task
from longdesk.agent.journal.events import KINDS
from longdesk.agent.routines.routine import Routine
from longdesk.agent.routines.schedules.schedule import ScheduleSummary
from longdesk.agent.views.summary import EXITS, RunSummary
from scripts.reference.markdown import Blocks, code, prose, table
from scripts.reference.schemas import Tables, schema_of


def results() -> Blocks:
    tables = Tables(defaults=False)
    yield "## Exit codes"
    yield "Every command exits with 2 if its arguments or settings are wrong. A run ends like this:"
    rows = ([code(status), str(it.exit_code), prose(it.meaning)] for status, it in EXITS.items())
    yield table(["Status", "Exit code", "Meaning"], rows)
    yield "`longdesk apply` ends like this:"
    statuses = get_args(applications.Status)
    rows = ([code(it), str(applications.ApplyResult(it).exit_code)] for it in statuses)
    yield table(["Status", "Exit code"], rows)
    for title, kind in (
        ("A run", RunSummary),
        ("A schedule", ScheduleSummary),
        ("A job", JobResult),
        ("A batch of jobs", Summary),
    ):
        yield f"## {title}"
        yield tables.described(schema_of(kind, "serialization"))
    yield from tables.named_types()


def routines() -> Blocks:
    tables = Tables()
    yield "A [routine](../routines.md) is a TOML file with these fields."
    yield tables.described(schema_of(Routine))
    yield from tables.named_types()


def jobs() -> Blocks:
    tables = Tables()
    yield "A [job](../jobs.md) is a JSON file with these fields."
    yield tables.described(schema_of(Task), without=["file"])
    yield tables.described(schema_of(Aggregation))
    for title, kinds in (("Step", STEPS), ("Getter", GETTERS)):
        yield f"## {title}s"
        for name, kind in kinds.items():
            yield f"### {title} {name}"
            yield tables.described(schema_of(kind), without=["type"])
    yield "## Metrics"
    yield table(["Name", "Meaning"], ([code(n), prose(it.__doc__)] for n, it in METRICS.items()))
    yield "A check in Python can use [these functions](python.md#longdeskagentjobsbuiltinsaved)."
    yield from tables.named_types()


def events() -> Blocks:
    tables = Tables()
    yield "Each row of [a run's journal](../contributing/run-store.md) is one of these."
    for name, kind in sorted(KINDS.items()):
        yield f"## {name}"
        yield tables.described(schema_of(kind), without=["kind"])
    yield from tables.named_types()
