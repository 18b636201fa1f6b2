"""How long a click takes on headless sway, beside the sandbox and the xdotool baseline there.

    python -m benchmarks.wayland [--openings 10] [--baseline-samples 3]

Both are reached through SSH, and open the same menus and dialogs of Mousepad. xdotool and scrot
do not work on Wayland, so the baseline runs in the sandbox. See `benchmarks.desktop` for the rest.
"""

import argparse
import os
import statistics
import tempfile
from pathlib import Path

from benchmarks.desktop import Bench, Row
from longdesk.vm.computer.controls.native import NativeView
from longdesk.vm.computer.desktop import Point
from tests.support.hosts import opened
from tests.support.sandbox import started_sandbox
from tests.support.wayland import far_sway


class OnSway(Bench):
    def place_of(self, app: str, name: str) -> Point:
        """The window fills the screen, and a menu hangs from its entry in the bar."""
        parts = NativeView(self.computer.link, self.desktop.window(app)).read("menus").parts
        entry = next(one for one in parts if one.name.startswith(name) and one.box)
        bar_entry = entry.inside("menu")
        left, top, _, height = bar_entry.box if bar_entry else (0, 0, 0, 0)
        return left + entry.box[0] + 20, top + height + entry.box[1] + entry.box[3] // 2

    def approach(self, route: list[Point]) -> Point:
        """Headless, the pointer is part of the picture, and must not pass for the answer."""
        point = super().approach(route)
        self.desktop.move(*point)
        self.desktop.shot(settled=True)
        return point


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--openings", type=int, default=10)
    parser.add_argument("--baseline-samples", type=int, default=3)
    options, on_x, on_sway = parser.parse_args(), Row(), Row()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with started_sandbox(folder / "sandbox") as machine:
            Bench(machine.start()).clicks("mousepad", 5, options.baseline_samples, on_x)
        with far_sway(folder) as far, opened(far.address, folder) as machine:
            bench = OnSway(machine.start())
            bench.clicks("mousepad", options.openings, 0, on_sway)
    baseline = statistics.median(on_x.baseline)
    print(f"Click, to a settled screenshot. The baseline takes {baseline:.0f} ms.")
    for where, row in ("sway", on_sway), ("sandbox", on_x):
        ours = statistics.median(row.ours)
        print(f"{where:10}{ours:6.0f} ms, {baseline / ours:.1f} times faster")
    print(f"Stale frames on sway: {len(bench.stale)} in {len(on_sway.ours)}", *bench.stale)
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
