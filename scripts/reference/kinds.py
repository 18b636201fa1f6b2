"""The kinds of machine and of suite, each from the docstring of its class."""

from longdesk.agent.jobs.running.suites import SUITES, suite_named
from longdesk.vm.machines import KINDS
from scripts.reference.markdown import Blocks, code, paragraphs, prose, table


def machines() -> Blocks:
    yield "[Machines](../machines.md) says how to choose and use one. These are the finer points."
    for name, kind in KINDS.items():
        yield f"## {name}"
        yield paragraphs(kind.__doc__)


def suites() -> Blocks:
    yield "[Suites](../suites.md) says how to run each. These are the finer points."
    for name in SUITES:
        suite = suite_named(name)
        yield f"## {name}"
        yield paragraphs(type(suite).__doc__)
        rows = ([code(extra), prose(meaning)] for extra, meaning in suite.extras.items())
        yield table(["`--set`", "Meaning"], rows)
