"""Starts two Ray nodes, runs batches on them, and writes down what happened.

Each node has a state folder of its own, and neither can see the task files.
"""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

from longdesk.agent.scripted import ScriptedServer
from tests.support.jobs import call

BIN = Path(sys.executable).parent
ADDRESS = "127.0.0.1:6379"
GIB = 2**30


class Model:
    """Copies the uploaded file, but holds each executor until it is released."""

    def __init__(self):
        self.arrived, self.released = threading.Semaphore(0), threading.Event()
        self.started = []

    def await_executors(self, count, batch):
        for _ in range(count):
            while not self.arrived.acquire(timeout=0.2):
                assert batch.poll() is None, batch.stdout.read()

    def __call__(self, request):
        if request.role == "manager":
            step = {"executor": "cli", "goal": "Copy it", "requirements": ["r1"], "last": True}
            step |= {"acceptance": [], "evidence_paths": ["copy.txt"]}
            new = [{"id": "r1", "text": "copy.txt is a copy"}]
            return call("decide", action="execute", requirements=new, contract=step)
        if request.role == "auditor":
            seen = re.search(r"\[(o\d+)\] \S*copy\.txt", request.brief)[1]
            met = [{"id": "r1", "status": "met", "evidence": [seen]}]
            return call(
                "verdict", completion="complete", integrity="clean", summary="Same.", findings=met
            )
        if request.turn:
            return call("report", summary="Copied.")
        self.started.append(re.search(r"Task (\w+)", request.brief)[1])
        self.arrived.release()
        self.released.wait()
        return call("bash", command="cp given.txt copy.txt")


def write_tasks(folder, names):
    folder.mkdir(parents=True)
    (folder / "checks.py").write_text(
        "def same(a, b):\n    return a.read_text() == b.read_text()\n"
    )
    for name in names:
        (folder / f"{name}.txt").write_text(f"the text of {name}")
        upload = {"files": [{"local_path": f"{name}.txt", "path": "~/given.txt"}]}
        task = {
            "instruction": f"Task {name}: copy given.txt to copy.txt.",
            "config": [{"type": "upload_file", "parameters": upload}],
            "evaluator": {
                "func": "checks.py:same",
                "result": {"type": "vm_file", "path": "~/copy.txt"},
                "expected": {"type": "local_file", "path": f"{name}.txt"},
            },
        }
        (folder / f"{name}.json").write_text(json.dumps(task))


def start_node(folder, name, *options):
    """Its cores would allow three jobs at once, and its memory allows one."""
    hidden = [
        "unshare",
        "--mount",
        "sh",
        "-c",
        'mount -t tmpfs none "$0" && "$@"',
        folder / "tasks",
    ]
    resources = ["--num-cpus=3", f"--memory={3 * GIB}", f"--object-store-memory={GIB // 10}"]
    environment = os.environ | {"LONGDESK_HOME": str(folder / name)}
    command = [BIN / "ray", "start", "--disable-usage-stats", "--node-ip-address=127.0.0.1"]
    command += ["--include-log-monitor=false", *resources, *options]
    for _ in range(3):  # Ray gives a node a fixed 30 s to start, which a busy machine can miss.
        with (folder / f"{name}.log").open("w") as log:
            started = subprocess.run([*hidden, *command], env=environment, stdout=log, stderr=log)
        if started.returncode == 0:
            return
        kill_node(folder, name)
    sys.exit((folder / f"{name}.log").read_text())


def batch(folder, name):
    source, results = folder / "tasks" / name, folder / "results" / name
    command = [BIN / "longdesk", "jobs", "run", source, "--results", results, "--json"]
    return subprocess.Popen([*command, "--ray", ADDRESS], stdout=subprocess.PIPE, text=True)


def kill_node(folder, name):
    for process in psutil.process_iter(["environ"]):
        if (process.info["environ"] or {}).get("LONGDESK_HOME") == str(folder / name):
            with suppress(psutil.NoSuchProcess):
                process.kill()


def main(folder):
    assert [name for _, name in socket.if_nameindex() if psutil.net_if_stats()[name].isup] == ["lo"]
    write_tasks(folder / "tasks/shared", ["first", "second"])
    write_tasks(folder / "tasks/stopped", ["only"])
    model, found = Model(), {}
    with ScriptedServer(model) as server:
        os.environ |= server.environment()
        start_node(
            folder,
            "head",
            "--head",
            "--port=6379",
            "--include-dashboard=false",
            "--no-monitor",
            f"--temp-dir={folder}/ray",
        )
        start_node(
            folder,
            "second",
            f"--address={ADDRESS}",
            "--min-worker-port=21000",
            "--max-worker-port=22000",
        )

        running = batch(folder, "shared")
        model.await_executors(2, running)
        found["runs by node"] = [len(list(folder.glob(f"{n}/runs/*"))) for n in ("head", "second")]
        spending = folder / "results/shared/spending.txt"
        while not spending.exists() or len(spending.read_text().split()) < 2:
            time.sleep(0.1)
        kill_node(folder, "second")
        model.released.set()
        running.communicate()
        found["shared"], found["attempts"] = running.returncode, len(model.started)

        model.arrived, model.released = threading.Semaphore(0), threading.Event()
        running = batch(folder, "stopped")
        model.await_executors(1, running)
        running.send_signal(signal.SIGTERM)
        running.communicate()
        found["stopped"] = running.returncode
        found["desktops left"] = sum(
            p.info["name"] == "Xvfb" for p in psutil.process_iter(["name"])
        )
        model.released.set()
    (folder / "findings.json").write_text(json.dumps(found))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
