"""How long a GUI step takes, beside xdotool and scrot used as Anthropic's demo uses them.

    python -m benchmarks.desktop [MACHINE]... [--openings 100] [--samples 15] [--baseline-samples 5]

Each machine is also timed as it starts and takes a checkpoint. A container is on the tests' Podman,
unless LONGDESK_CONTAINER_ENGINE names an engine.

Ours is timed from the tool call until the picture is base64 text, through the machine's link. The
baseline runs on the same desktop and is timed inside it, so it pays for no link. Like the demo, it
passes each picture through ImageMagick, types with a delay of 12 ms and waits 2 s after a click.
A frame is stale if, apart from a caret, it differs from the screen a second or more later.

A click reads the window's controls twice: before it, to tie the point to a control for routines,
and after it, to tell what changed.
"""

import argparse
import base64
import io
import itertools
import json
import os
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from PIL import Image

from benchmarks.stage import new_machine
from longdesk.executors.context import ExecutorContext
from longdesk.executors.gui import GuiTools
from longdesk.vm.computer import Computer
from longdesk.vm.computer.desktop import Point
from longdesk.vm.guest.desktop.frames import Frame, differs
from longdesk.vm.machines.container.machine import Container
from tests.support import containers

# A menu, or a menu and the item in it that opens a dialog.
OPENINGS = {
    "mousepad": [
        *[(menu,) for menu in ("File", "Edit", "View")],
        ("Search", "Go to"),
        ("File", "Save As"),
    ],
    "calc": [
        *[(menu,) for menu in ("Insert", "Format", "Data")],
        ("Format", "Cells..."),
        ("Sheet", "Rename Sheet"),
    ],
}
LATER_S = 1.0
THINKING_S = 1.1
STARTS = 3
A_ROUNDS_WORK = "head -c 10M /dev/urandom > big; mkdir -p many; seq 200 | split -l 1 - many/"
BASELINE_PACKAGES = ("xdotool", "scrot", "imagemagick")
TEXT = ("The quick brown fox jumps over the lazy dog; 42 times! " * 10)[:500]
SCROT = ["scrot", "--overwrite", "--pointer", "/tmp/baseline.png"]
RESIZE = ["convert", "/tmp/baseline.png", "-resize", "1280x800!", "/tmp/baseline.png"]
BASELINE = """
import base64, json, subprocess, sys, time
commands = json.load(sys.stdin)
started = time.perf_counter()
for command in commands:
    subprocess.run(command, check=True)
base64.b64encode(open("/tmp/baseline.png", "rb").read())
print((time.perf_counter() - started) * 1000)
"""


@dataclass
class Row:
    ours: list[float] = field(default_factory=list)
    baseline: list[float] = field(default_factory=list)

    def summary(self) -> dict[str, float]:
        ours, baseline = statistics.median(self.ours), statistics.median(self.baseline)
        return {"ours_ms": ours, "baseline_ms": baseline, "ratio": ours / baseline}


class Bench:
    def __init__(self, computer: Computer) -> None:
        self.computer, self.desktop = computer, computer.desktop()
        self.tools = GuiTools(ExecutorContext(computer, "benchmark"))
        self.stale: list[str] = []
        self.sent = b""

    def ours(self, name: str, **arguments: Any) -> float:
        tool = next(tool for tool in self.tools.tools if tool.name == name)
        started = time.perf_counter()
        result = tool.run(tool.params.model_validate(arguments))
        after = self.tools.after_turn()
        [image] = (*result.images, *((after.images or after.record) if after else ()))
        base64.b64encode(image.data)
        elapsed = (time.perf_counter() - started) * 1000
        if result.is_error:
            raise RuntimeError(result.text)
        self.sent = image.data
        return elapsed

    def baseline(self, *commands: list[str]) -> float:
        self.computer.files.write("/tmp/baseline.py", BASELINE.encode())
        given = json.dumps(commands).encode()
        done = self.computer.shell.run("python3 /tmp/baseline.py", stdin=given, timeout=120)
        if done.exit_code:
            raise RuntimeError(
                f"The baseline needs xdotool, scrot and imagemagick: {done.stderr[-300:]}"
            )
        return float(done.stdout)

    def place_of(self, app: str, name: str) -> Point:
        surface = self.desktop.surface(app)
        entries = [one for one in surface.view().controls if one.role in ("menu", "item")]
        boxes = surface.boxes([one for one in entries if one.name.startswith(name)])
        if not (box := next(filter(None, boxes), None)):
            raise RuntimeError(f"{app} shows no {name}")
        left, top, width, height = box
        return left + width // 2, top + height // 2

    def start(self, app: str) -> list[list[Point]]:
        """Open the app, and find the clicks of each of its openings."""
        self.desktop.open(app)
        self.desktop.focus(app, maximize=True)
        self.desktop.settle()
        routes = []
        for menu, *item in OPENINGS[app]:
            route = [self.place_of(app, menu)]
            self.desktop.click(route[0])
            self.desktop.shot(settled=True)
            routes.append(route + [self.place_of(app, name) for name in item])
            self.dismiss()
        return routes

    def approach(self, route: list[Point]) -> Point:
        """By the tools, as an executor would come there, and with a pause for its thinking."""
        self.ours("key", text="Escape")
        for point in route[:-1]:
            self.ours("left_click", coordinate=list(point))
        time.sleep(THINKING_S)
        return route[-1]

    def dismiss(self) -> None:
        self.desktop.press("Escape")
        self.desktop.shot(settled=True)

    def clicks(self, app: str, openings: int, baseline_samples: int, row: Row) -> None:
        routes = list(zip(OPENINGS[app], self.start(app), strict=True))
        for names, route in itertools.islice(itertools.cycle(routes), openings):
            point = self.approach(route)
            before = self.desktop.shot()
            row.ours.append(self.ours("left_click", coordinate=list(point)))
            time.sleep(LATER_S)
            later = self.desktop.shot(settled=True)
            if not differs(before.frame, later.frame):
                raise RuntimeError(f"{names} opened nothing")
            if differs(frame_of(Image.open(io.BytesIO(self.sent))), frame_of(later.picture)):
                self.stale.append(" > ".join((app, *names)))
            self.dismiss()
        for _, route in itertools.islice(itertools.cycle(routes), baseline_samples):
            x, y = self.approach(route)
            self.desktop.move(x + 1, y)  # xdotool stalls if the pointer is already there
            click = ["xdotool", "mousemove", "--sync", str(x), str(y), "click", "1"]
            row.baseline.append(self.baseline(click, ["sleep", "2"], SCROT, RESIZE))
            self.dismiss()

    def screenshots(self, samples: int) -> dict[str, Row]:
        """Each follows a switch between two maximised apps, so no part of it is already known."""
        rows = {}
        for app in list(OPENINGS) * samples:
            row = rows.setdefault(f"Screenshot of {app}, ready to send", Row())
            plain = rows.setdefault(f"  {app}, beside scrot with no resize", Row(row.ours))
            self.desktop.focus(app)
            self.desktop.shot(settled=True)
            row.ours.append(self.ours("screenshot"))
            row.baseline.append(self.baseline(SCROT, RESIZE))
            plain.baseline.append(self.baseline(SCROT))
        return rows

    def typing(self, samples: int, baseline_samples: int) -> Row:
        row = Row()
        self.desktop.focus("mousepad")
        chunks = [TEXT[start : start + 50] for start in range(0, len(TEXT), 50)]
        commands = [["xdotool", "type", "--delay", "12", "--", chunk] for chunk in chunks]
        for _ in self.cleared(samples):
            row.ours.append(self.ours("type", text=TEXT))
        for _ in self.cleared(baseline_samples):
            row.baseline.append(self.baseline(*commands, SCROT, RESIZE))
        return row

    def cleared(self, times: int) -> Iterator[None]:
        for _ in range(times):
            self.desktop.press("ctrl+a BackSpace")
            self.desktop.shot(settled=True)
            yield
            if not any(one.value == TEXT for one in self.desktop.view("mousepad").controls):
                raise RuntimeError("The text did not arrive.")


def frame_of(picture: Image.Image) -> Frame:
    return Frame(*picture.size, picture.tobytes("raw", "BGRX"))


def measure(computer: Computer, openings: int, samples: int, baseline: int) -> dict[str, Any]:
    bench, clicks = Bench(computer), Row()
    for app in OPENINGS:
        bench.clicks(app, openings // len(OPENINGS), baseline, clicks)
    rows = {
        "Click, to a settled screenshot": clicks,
        **bench.screenshots(samples),
        "Typing 500 characters, to a screenshot": bench.typing(samples, baseline),
    }
    summaries = {name: row.summary() for name, row in rows.items()}
    return {"rows": summaries, "openings": len(clicks.ours), "stale": bench.stale}


def add_baseline_programs(spec: str) -> None:
    with new_machine(spec) as machine:
        if isinstance(machine, Container):
            machine.image.add_packages(machine.engine, BASELINE_PACKAGES)


def lifetime(spec: str) -> dict[str, float]:
    """Seconds. The first start may build an image's last layer, and so is left out."""
    starts, checkpoints = [], []
    for _ in range(1 + STARTS):
        with new_machine(spec) as machine:
            began = time.perf_counter()
            machine.check()
            (computer := machine.start()).desktop().shot()
            starts.append(time.perf_counter() - began)
            if machine.abilities.checkpoints:
                computer.shell.run(A_ROUNDS_WORK, timeout=60)
                began = time.perf_counter()
                machine.checkpoint("first")
                checkpoints.append(time.perf_counter() - began)
    rows = {"Start, to a first screenshot": starts, "Checkpoint of 10 MB in 200 files": checkpoints}
    return {name: statistics.median(times[1:]) for name, times in rows.items() if times}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("machines", nargs="*", default=["sandbox"], metavar="MACHINE")
    parser.add_argument("--openings", type=int, default=100)
    parser.add_argument("--samples", type=int, default=15)
    parser.add_argument("--baseline-samples", type=int, default=5)
    options = parser.parse_args()
    counts = max(2, options.openings), options.samples, options.baseline_samples
    for spec in options.machines:
        if spec.startswith("container") and "LONGDESK_CONTAINER_ENGINE" not in os.environ:
            os.environ.update(containers.variables("desktop"))
        add_baseline_programs(spec)
        print(f"{f'Median on {spec}':42}{'longdesk':>11}{'baseline':>11}{'ratio':>8}")
        for name, seconds in lifetime(spec).items():
            print(f"{name:42}{seconds * 1000:8.0f} ms")
        with new_machine(spec) as machine:
            report(measure(machine.start(), *counts))
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")


def report(found: dict[str, Any]) -> None:
    for name, row in found["rows"].items():
        print(f"{name:42}{row['ours_ms']:8.1f} ms{row['baseline_ms']:8.0f} ms{row['ratio']:8.3f}")
    stale = f"Stale frames: {len(found['stale'])} in {found['openings']}"
    print(stale, *found["stale"], sep="\n  ", end="\n\n")


if __name__ == "__main__":
    main()
