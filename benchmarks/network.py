"""Times a page and a download under `--allow`: `python -m benchmarks.network [sandbox|qemu]`.

The baseline is `--network`. Both reach the same server, in a network namespace of our own.

The target is under 10% more.
"""

import multiprocessing
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from tests.network import world
from tests.support.vms import opened

MEGABYTES, RESOURCES = 200, 100
PIECE, SCRIPT = bytes(10**6), b"//" + b"x" * 30_000
# It loads a page each time that it is told to, so that the machines can take turns.
DRIVER = b"""<iframe></iframe><script>
(async (frame, took = 0) => { for (;;) {
  const next = await (await fetch("/next/" + took)).text(), started = performance.now();
  await new Promise(done => { frame.onload = done; frame.src = "/page/" + next; });
  took = performance.now() - started;
}})(document.querySelector("iframe"))</script>"""
FORK = multiprocessing.get_context("fork")
TURNS = {"allow": FORK.Queue(), "network": FORK.Queue()}
TIMES = FORK.Queue()
# Each has its own address for the server, by which the server tells them apart.
HOSTS = {"allow": "shop.example", "network": world.SHOP}


class Page(world.Page):
    def do_GET(self):
        kind, _, rest = self.path[1:].partition("/")
        pieces = [DRIVER if kind == "driver" else SCRIPT]
        if kind == "next":
            TIMES.put(float(rest) / 1000)
            pieces = [TURNS["allow" if self.headers["Host"] == HOSTS["allow"] else "network"].get()]
        elif kind == "page":
            pieces = [
                f"<script src=/script/{rest}-{n}></script>".encode() for n in range(RESOURCES)
            ]
        elif kind == "big":
            pieces = [PIECE] * MEGABYTES
        self.send_response(200)
        self.send_header("Content-Type", "text/javascript" if kind == "script" else "text/html")
        self.send_header("Content-Length", str(sum(map(len, pieces))))
        self.end_headers()
        for piece in pieces:
            self.wfile.write(piece)


def download(computer, way):
    curl = f"curl -sf -o /dev/null -w '%{{time_total}} %{{size_download}}' {HOSTS[way]}/big"
    seconds, size = computer.shell.run(curl, timeout=60).stdout.split()
    assert int(size) == MEGABYTES * len(PIECE)
    return float(seconds)


def page(_, way):
    TURNS[way].put(str(time.monotonic_ns()).encode())
    return TIMES.get(timeout=300)


def compare(title, measure, computers, repeats):
    rounds = [
        {way: measure(each, way) for way, each in computers.items()} for _ in range(repeats + 1)
    ]
    ours, baseline = (statistics.median(each[way] for each in rounds[1:]) for way in computers)
    change = f"{ours / baseline - 1:+.0%} (target: under +10%)"
    print(f"{title}: --allow {ours:.3f} s, --network {baseline:.3f} s, {change}")


def serve():
    world.serve_names()
    world.Site(world.SHOP, 80, page=Page)
    signal.pause()


def main(kind, folder):
    FORK.Process(target=serve, daemon=True).start()
    ways = {"allow": {"allow": (HOSTS["allow"],)}, "network": {"network": True}}
    with ExitStack() as held:
        computers = {
            way: held.enter_context(opened(folder, kind, run=way, **settings)).start()
            for way, settings in ways.items()
        }
        emulated = computers["allow"].slowness > 1
        compare(f"{MEGABYTES} MB", download, computers, 3 if emulated else 9)
        for way, computer in computers.items():
            computer.shell.launch(f"chromium --no-first-run http://{HOSTS[way]}/driver")
            TIMES.get(timeout=600)
        compare(f"{RESOURCES} resources", page, computers, 3 if emulated else 15)


if __name__ == "__main__":
    if len(sys.argv) > 2:
        main(sys.argv[1], Path(sys.argv[2]))
    else:
        with tempfile.TemporaryDirectory() as folder:
            again = [
                sys.executable,
                "-m",
                "benchmarks.network",
                *(sys.argv[1:] or ["sandbox"]),
                folder,
            ]
            direct = {
                name: value for name, value in os.environ.items() if "proxy" not in name.lower()
            }
            sys.exit(subprocess.run([*world.within(folder), *again], env=direct).returncode)
