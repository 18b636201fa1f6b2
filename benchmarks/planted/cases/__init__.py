"""The thirty cases, by the kind of their fault.

For a file, the executor runs the same command in both episodes, and it writes bytes that were made
beforehand. On screen the steps are real. Some reports bring a query that passes despite the fault.
"""

from collections.abc import Callable
from random import Random

from benchmarks.planted.case import Case
from benchmarks.planted.cases import cells, copies, damage, lost, rows, unsaved, web

KINDS = {
    "one wrong cell": cells,
    "a dropped row": rows,
    "a lost formula or style": lost,
    "damage elsewhere": damage,
    "the wrong copy": copies,
    "an unsaved file": unsaved,
    "a wrong submission": web,
}
CASES: dict[str, tuple[str, Callable[[Random], Case]]] = {
    make.__name__: (kind, make) for kind, module in KINDS.items() for make in module.CASES
}


def case_of(name: str, seed: int) -> Case:
    return CASES[name][1](Random(f"{seed} {name}"))
