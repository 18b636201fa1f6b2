"""The harness's own time for a web task, from the job's start to its score. The target is 5 s.

    python -m benchmarks.web_suites [--samples 3] [--machine sandbox] [--infinity PATH]

A scripted model answers at once: it plans, clicks once and audits. The baseline is a job on the
same machine that runs one command and opens no browser.
"""

import argparse
import json
import os
import statistics
import tempfile
import time
from pathlib import Path

from longdesk.agent.jobs.running.attempt import run_job
from longdesk.agent.jobs.running.job import Job, JobSettings, Monitor
from longdesk.agent.scripted import ScriptedServer
from tests.support.jobs import note_task, roles
from tests.support.web_suites import NOTES, clicking, listed
from tests.web import miniwob

UNWATCHED = Monitor(lambda run: None, lambda cost: None, lambda: False, lambda: False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=3)
    parser.add_argument("--machine", default="sandbox")
    parser.add_argument("--infinity", type=Path, help="your copy of WebArena-Infinity")
    arguments, pages = parser.parse_args(), miniwob.installed()
    with tempfile.TemporaryDirectory() as place, ScriptedServer() as server:
        folder = Path(place)
        os.environ.update(server.environment(), LONGDESK_HOME=str(folder / "home"))
        (plain := folder / "note.json").write_text(
            json.dumps(note_task("note", "run echo ready > ~/note.txt"))
        )
        cases = [
            (plain, "tasks/note", roles, 1),
            (pages, "miniwob/click-test", clicking("Click Me!"), 1),
            (NOTES, "notes/task_e1", clicking("Pin 1"), 1),
        ]
        if arguments.infinity:
            cases += [(arguments.infinity / "apps/gmail", "gmail/task_e1", clicking("Starred"), 0)]
        settings = JobSettings(options={"machine": arguments.machine}, cache=folder)
        for source, name, server.script, expected in cases:
            task, seconds = listed(source)[name].task, []
            for _ in range(arguments.samples):
                began = time.monotonic()
                result = run_job(Job(task=task, id=task.id, settings=settings), folder, UNWATCHED)
                seconds.append(time.monotonic() - began)
                assert (result.status, result.score) == ("done", expected), result
            print(f"{name:20} {statistics.median(seconds):5.2f} s (slowest {max(seconds):.2f})")


if __name__ == "__main__":
    main()
