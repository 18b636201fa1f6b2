"""How long a step by name takes in a desktop app, beside the same step by pixels.

    python -m benchmarks.controls [--samples 10]

Each is one whole turn of the GUI executor's tools, through SSH into a sandbox. The pixel route is
given its points for nothing, reads no value back, and ends in a screenshot.

The target is 200 ms. A step in Calc's main window is slow, since LibreOffice brings its toolbars
and status bar up to date late, and the turn waits for that.
"""

import argparse
import statistics
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

from benchmarks.stage import new_machine
from longdesk.agent.episode import Budget, Episode
from longdesk.agent.journal import Journal
from longdesk.core.tool import ToolCall
from longdesk.executors.context import ExecutorContext
from longdesk.executors.gui import ROLE, GuiTools
from longdesk.vm.computer import Computer

# The way to a dialog, two of its tabs, and on the second a check box and a spin field.
DIALOGS = {
    "mousepad": (
        "Edit > Preferences",
        "View",
        "Editor",
        "Enable automatic indentation",
        "Tab width:",
    ),
    "calc": ("Format > Cells", "Font Effects", "Numbers", "Thousands separator", "Leading zeroes:"),
}
APART_S = 0.6
"""So that no click waits in order not to be a double one."""


def call(name: str, **arguments: Any) -> ToolCall:
    return ToolCall(name, arguments)


def fill(target: str, value: str) -> ToolCall:
    return call("fill", fields=[{"target": target, "value": value}])


class Bench:
    def __init__(self, computer: Computer, folder: Path) -> None:
        self.desktop, tools = computer.desktop(), GuiTools(ExecutorContext(computer, "benchmark"))
        self.episode = Episode(ROLE, tools.opening(), tools, Budget(3600), Journal(folder))
        self.taken: dict[tuple[str, str], list[tuple[float, int, int]]] = defaultdict(list)

    def turn(self, *calls: ToolCall, step: str = "", route: str = "") -> None:
        time.sleep(APART_S)
        started = time.perf_counter()
        results = self.episode.call(calls)
        elapsed = (time.perf_counter() - started) * 1000
        if failed := [result.text for result in results if result.is_error]:
            raise RuntimeError(failed[0])
        said, pictures = sum(len(r.text) for r in results), sum(len(r.images) for r in results)
        if step:
            self.taken[step, route].append((elapsed, said, pictures))

    def pixel_click(self, name: str) -> ToolCall:
        surface = self.desktop.surface(next(w for w in self.desktop.windows() if w.active))
        [box] = surface.boxes([c for c in surface.view().controls if c.name == name])
        if not box:
            raise RuntimeError(f"{name} is not showing")
        return call("left_click", coordinate=[box[0] + box[2] // 4, box[1] + box[3] // 2])

    def dialog(self, app: str, samples: int) -> None:
        path, first, second, box, field = DIALOGS[app]
        self.turn(call("open", target=app))
        self.turn(call("menu", path=path), call("click", target=second), fill(box, "false"))
        for sample in range(samples):
            self.turn(self.pixel_click(first), step=f"{app}: a tab", route="pixels")
            self.turn(call("click", target=second), step=f"{app}: a tab", route="name")
            self.turn(fill(box, "true"), step=f"{app}: a check box", route="name")
            self.turn(self.pixel_click(box), step=f"{app}: a check box", route="pixels")
            self.turn(fill(field, str(2 + sample % 3)), step=f"{app}: a spin field", route="name")
            keys = call("key", text="ctrl+a"), call("type", text="6\t")
            self.turn(self.pixel_click(field), *keys, step=f"{app}: a spin field", route="pixels")
        self.turn(call("key", text="Escape"))

    def sheet(self, samples: int) -> None:
        rows = ("\t".join(str(row * column) for column in range(1, 13)) for row in range(1, 31))
        self.turn(call("type", text="\n".join(rows) + "\n"))
        for row in range(2, samples + 2):
            cell = f"{2 + row % 25}"
            self.turn(call("click", target=f"B{cell}"), step="calc: a cell", route="name")
            self.turn(self.pixel_click(f"E{cell}"), step="calc: a cell", route="pixels")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=10)
    samples = parser.parse_args().samples
    with new_machine() as machine:
        bench = Bench(machine.start(), machine.settings.folder.parent)
        for app in DIALOGS:
            bench.dialog(app, samples)
        bench.sheet(samples)
    print(f"{'Median':26}{'route':8}{'ms':>6}{'characters':>12}{'pictures':>10}")
    for (step, route), taken in sorted(bench.taken.items()):
        ms, said, pictures = map(statistics.median, zip(*taken, strict=True))
        print(f"{step:26}{route:8}{ms:6.0f}{said:12.0f}{pictures:10.0f}")


if __name__ == "__main__":
    main()
