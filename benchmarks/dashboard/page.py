"""The live view's frame rate, delay and cost, and how fast a long run opens, in Chromium.

screen   A terminal on the guest paints the clock as black and white bands, and the page reads them
         back from its canvas. The baseline is a loop of whole PNG screenshots, without any page.
viewers  The same scripted run with no viewer and with ten. They are programs that ask for all that
         a page asks for, since ten browsers would take the cores themselves. One is stalled.
open     From asking for the page until it shows the last step. The baseline is a run of one step.
         A new window keeps Chromium busy for a while, so each is timed in a settled one too.
"""

import json
import multiprocessing
import statistics
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from multiprocessing.synchronize import Event
from pathlib import Path

import httpx2
import psutil
from playwright.sync_api import Browser, Page
from websockets.exceptions import ConnectionClosed

from benchmarks.stage import scripted_home
from longdesk.agent.daemon.client import live_view
from longdesk.agent.demo.playbook import call
from longdesk.agent.live.companion import companion
from longdesk.agent.runner import run_to_end
from longdesk.agent.runs import RunStore
from longdesk.agent.scripted import Reply, ScriptedRequest
from longdesk.agent.settings import RunOptions
from tests.support.sandbox import started_sandbox
from tests.support.serving import Api, chromium, daemon, until
from tests.support.stories import Story

SECONDS = 8
SETTLING_MS = 2000
PAINTER = r"""
import os, time
while not os.path.exists("still"):
    columns, rows = os.get_terminal_size()
    now = int(time.time() * 1000)
    edges = [columns * bit // 16 for bit in range(17)]
    colours = [f"\033[{107 if now >> bit & 1 else 40}m" for bit in range(16)]
    bands = (colours[bit] + " " * (edges[bit + 1] - edges[bit]) for bit in range(16))
    print("\033[?25l\033[H" + "".join(bands) * (rows - 1), end="", flush=True)
    time.sleep(1 / 30)
time.sleep(999)
"""
WHEN_SHOWN = """last => document.querySelector(".stage .position")?.textContent === last
  && document.querySelector(".stage img").naturalWidth > 0 && performance.now()"""
READ_THE_BANDS = """
window.delays = [];
const draw = CanvasRenderingContext2D.prototype.drawImage;
CanvasRenderingContext2D.prototype.drawImage = function (...given) {
  draw.apply(this, given);
  const { width, height } = this.canvas;
  const row = this.getImageData(0, height / 2, width, 1).data;
  let painted = 0;
  for (let bit = 0; bit < 16; bit++) {
    painted |= (row[4 * Math.floor(((bit + 0.4) * width) / 16)] > 128) << bit;
  }
  requestAnimationFrame(() => delays.push((Date.now() - painted) % 65536));
};
"""


def cpu_seconds() -> float:
    """Of the run, the server and the whole guest; not of the browser."""
    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    total = 0.0
    for process in family:
        with suppress(psutil.NoSuchProcess):
            if not any(name in process.name().lower() for name in ("chrom", "node", "mainthread")):
                total += sum(process.cpu_times()[:2])
    return total


def share_of_a_core(wait: Callable[[], object]) -> str:
    before = cpu_seconds()
    wait()
    return f"{(cpu_seconds() - before) / SECONDS:.1%}"


def bytes_received(page: Page) -> list[int]:
    sizes: list[int] = []
    page.on("websocket", lambda it: it.on("framereceived", lambda data: sizes.append(len(data))))
    page.on(
        "response",
        lambda it: sizes.append(len(str(it.headers)) + int(it.headers.get("content-length", 0))),
    )
    return sizes


def measure_screen(home: Path, browser: Browser) -> None:
    story = Story()
    with started_sandbox(home) as machine, story.run.owned(), browser.new_page() as page:
        computer = machine.start()
        desktop = computer.desktop()
        computer.files.write("painter.py", [PAINTER.encode()])
        computer.shell.launch("xterm -T bands -e python3 painter.py")
        desktop.focus(until(desktop.windows)[0], maximize=True)
        began, shots = time.monotonic(), 0
        while time.monotonic() < began + SECONDS / 2:
            shots += bool(desktop.screenshot())
        with companion(story.run, lambda: computer), live_view(story.run) as link:
            sizes = bytes_received(page)
            page.add_init_script(READ_THE_BANDS)
            page.goto(link)
            until(lambda: page.evaluate("delays.length > 10"))
            page.evaluate("delays = []")
            page.wait_for_timeout(SECONDS * 1000)
            delays = page.evaluate("delays")
            print(
                f"moving screen: {len(delays) / SECONDS:.1f} frames/s "
                f"(baseline {2 * shots / SECONDS:.1f}); from screen to page "
                f"{statistics.median(delays):.0f} ms, 95th percentile "
                f"{statistics.quantiles(delays, n=20)[-1]:.0f} ms"
            )
            computer.shell.run("touch still", timeout=60)
            page.wait_for_timeout(6000)
            sizes.clear()
            watched = share_of_a_core(lambda: page.wait_for_timeout(SECONDS * 1000))
            traffic = sum(sizes) / SECONDS
            page.goto("about:blank")
        alone = share_of_a_core(lambda: time.sleep(SECONDS))
    print(f"still screen: {traffic:.0f} bytes/s, {watched} of a core (no viewer: {alone})")


class Typist:
    """One round in which a line is typed each step. Only the steps are timed."""

    steps, delay = 0, 0.0

    def __init__(self) -> None:
        self.times: list[float] = []

    def __call__(self, request: ScriptedRequest) -> Reply:
        if request.role == "gui":
            self.times.append(time.monotonic())
            if request.turn == self.steps:
                return Reply([call("report", summary="Typed.")])
            return Reply(
                [call("type", text=f"Line {request.turn} of the text\n")], delay=self.delay
            )
        if request.role == "auditor":
            found = {"completion": "incomplete", "integrity": "clean", "findings": []}
            return Reply([call("verdict", summary="Seen.", **found)])
        step = {"executor": "gui", "goal": "Type", "requirements": ["r1"], "acceptance": []}
        wanted = [{"id": "r1", "text": "It is typed"}]
        return Reply([call("decide", action="execute", requirements=wanted, contract=step)])


def watch(link: str, id: str, ready: Event) -> None:
    api, first_frames = Api(link), threading.Barrier(11)

    def screen(stalled: bool) -> None:
        with (
            suppress(ConnectionClosed),
            api.socket(id) as it,
        ):
            it.send('{"type": "next"}')
            it.recv()
            first_frames.wait()
            it.send('{"type": "next"}')
            if stalled:
                time.sleep(999)
            for _ in it:
                it.send('{"type": "next"}')

    def changes() -> None:
        after = 0
        with (
            suppress(ConnectionClosed, httpx2.HTTPError),
            api.socket(id, "changes") as it,
        ):
            for news in map(json.loads, it):
                if "closing" in news["kinds"]:
                    return
                if "model_replied" in news["kinds"]:
                    api.read(f"/runs/{id}")
                if {"tool_called", "tool_returned"} & set(news["kinds"]):
                    steps = api.read(f"/runs/{id}/rounds/1/steps?after={after}")
                    after = steps[-1]["seq"] - 1 if steps else after

    for number in range(10):
        threading.Thread(target=screen, args=[number == 0]).start()
        if number:
            threading.Thread(target=changes).start()
    first_frames.wait()
    ready.set()
    time.sleep(999)


@contextmanager
def ten_viewers(run, get_computer) -> Iterator[None]:
    processes = multiprocessing.get_context("spawn")
    with live_view(run) as link:
        viewers = processes.Process(target=watch, args=(link, run.id, ready := processes.Event()))
        viewers.start()
        try:
            assert ready.wait(120), "The viewers got no frame."
            yield
        finally:
            viewers.kill()
            viewers.join()


def measure_viewers(home: Path, typist: Typist) -> None:
    with started_sandbox(home) as machine:
        machine.start().desktop().open("mousepad")
        for typist.delay, typist.steps in ((1.0, 8), (0.0, 20)):
            steps: dict[bool, list[float]] = {False: [], True: []}
            for watched in (False, True, True, False):
                typist.times = []
                run = RunStore().create("Type", RunOptions(max_rounds=1))
                run_to_end(run, machine, companions=[companion, *[ten_viewers] * watched])
                steps[watched] += [b - a for a, b in pairwise(typist.times)]
            alone, seen = (statistics.median(steps[watched]) for watched in (False, True))
            print(
                f"ten viewers, replies after {typist.delay:g} s: {seen * 1000:.0f} ms a step, "
                f"{seen / alone - 1:+.1%} (no viewer: {alone * 1000:.0f} ms)"
            )


def long_run(rounds: int, steps: int) -> str:
    story = Story()
    shots = [story.picture(colour) for colour in ("navy", "teal")]
    with story.run.journal.transaction():
        for _ in range(rounds):
            story.begin("gui")
            for step in range(steps):
                story.call("left_click", {"coordinate": [step % 1280, 400]}, "The next cell.")
                story.result(images=(shots[step % 2],))
            story.claim()
            story.audit(seen="A row of the sheet\n" * 80)
    return story.end().id


def opening_ms(browser: Browser, api: Api, rounds: int, steps: int, wait_ms: int) -> float:
    """The server has not read the run, and the tab's cache is empty."""
    id = long_run(rounds, steps)
    with browser.new_page() as page:
        page.goto(f"{api.origin}/static/logo.svg")  # Starts the tab's own processes.
        page.wait_for_timeout(wait_ms)
        page.goto(f"{api.link}#/runs/{id}", wait_until="commit")
        return float(page.wait_for_function(WHEN_SHOWN, arg=f"{steps} / {steps}").json_value())


def measure_opening(browser: Browser) -> None:
    with daemon() as api:
        api.read(f"/runs/{long_run(1, 1)}/timeline")  # The first request of all pays for set-up.
        for size in ((1, 1), (25, 200), (1, 5000)):
            new, settled = (
                statistics.median(opening_ms(browser, api, *size, wait) for _ in range(3))
                for wait in (0, SETTLING_MS)
            )
            print(
                f"opening {size[0]} rounds of {size[1]} steps: {new:.0f} ms in a new window, "
                f"{settled:.0f} ms in a settled one"
            )


def measure(parts: Collection[str]) -> None:
    with scripted_home(typist := Typist()) as home:
        if "viewers" in parts:
            measure_viewers(home, typist)
        with chromium() as browser:
            if "screen" in parts:
                measure_screen(home, browser)
            if "open" in parts:
                measure_opening(browser)
