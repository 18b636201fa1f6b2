"""What keeping unsaved work adds to a stop, beside stopping the same desktop without it."""

import statistics
import time

from benchmarks.counting import Counting
from benchmarks.stage import scripted_home
from longdesk.agent.ledger import Ledger
from longdesk.agent.runner import machine_settings
from longdesk.agent.runs import RunStore
from longdesk.agent.settings import load_options
from longdesk.agent.workspace.unsaved import Unsaved
from longdesk.vm.machines.sandbox.machine import Sandbox

TRIES = 3
PAGE = "data:text/html,<textarea autofocus></textarea>"
DESKTOPS = {
    "no window": ([], ""),
    "Writer, nothing unsaved": (["Writer"], ""),
    "a page, nothing typed": ([PAGE], ""),
    "Writer, unsaved": (["Writer"], "A draft"),
    "Writer, Calc, Mousepad and a page, unsaved": (["Writer", "Calc", "Mousepad", PAGE], "A draft"),
}


def time_to_stop(targets: list[str], text: str, keep: bool) -> float:
    run = RunStore().create("Write", load_options())
    machine = Sandbox("", machine_settings(run.options, run.folder / "machine"))
    try:
        computer, unsaved = machine.start(), Unsaved(run.journal, Ledger(), machine)
        unsaved.offer(computer)
        desktop = computer.desktop()
        for target in targets:
            desktop.open(target)
            desktop.type(text)
        desktop.settle()
        began = time.perf_counter()
        if keep:
            unsaved.keep(computer)
        machine.stop()
        return time.perf_counter() - began
    finally:
        machine.discard()
        run.close()


if __name__ == "__main__":
    with scripted_home(Counting(1)):
        for name, (targets, text) in DESKTOPS.items():
            kept = statistics.median(time_to_stop(targets, text, True) for _ in range(TRIES))
            print(f"{name}: {kept:.2f} s (baseline {time_to_stop(targets, text, False):.2f} s)")
