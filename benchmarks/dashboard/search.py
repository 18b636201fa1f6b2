"""How fast the dashboard lists and searches a store of 5,000 runs, and one of 500.

Each figure is an HTTP request to a daemon. The baseline reads every journal, as `longdesk runs`
does, and looks for the word. The store starts with no cards, as one from an earlier version does.
"""

import os
import random
import shutil
import statistics
import time
from contextlib import closing
from itertools import cycle

from benchmarks.stage import scripted_home
from longdesk.agent.journal import FILE_NAME
from longdesk.agent.runs import RunStore
from longdesk.agent.scripted import Reply
from tests.support.serving import Api, daemon
from tests.support.stories import Story

WORDS = "total sales region invoice März supplier rename merge payroll claim slide report".split()
ENDINGS = ["done"] * 6 + ["failed", "stopped", "exhausted", "blocked"]
QUERIES = {
    "list": "/search",
    "words": "/search?words=marz+INVOICE+batch7",
    "status and date": "/search?status=failed&since=1",
    "no match": "/search?words=walrus",
}


def fill(store: RunStore, size: int) -> None:
    """Copies of twenty runs of three rounds and thirty steps."""
    chance, journals = random.Random(1), []
    for number, ending in zip(range(min(20, size)), cycle(ENDINGS)):
        story = Story(" ".join([*chance.choices(WORDS, k=60), f"batch{number}"]))
        with story.run.journal.transaction():
            for _ in range(3):
                story.begin()
                for step in range(10):
                    story.call("bash", {"command": f"make part{step}"})
                    story.result("Done.")
                story.claim()
        story.end(ending, " ".join(chance.choices(WORDS, k=40))).close()
        journals.append(story.run.folder / FILE_NAME)
    for number, journal in zip(range(size - len(journals)), cycle(journals)):
        (folder := store.folder / f"20250101-000000-{number:06x}").mkdir()
        os.utime(shutil.copyfile(journal, folder / FILE_NAME), (1, 1))


def timed(api: Api, path: str) -> tuple[float, int]:
    began = time.perf_counter()
    found = api.read(path)
    return (time.perf_counter() - began) * 1000, found["unread"]


def catch_up(api: Api, what: str) -> None:
    api.read("/defaults")  # The first request of all pays for set-up.
    answers = [timed(api, "/search")]
    while answers[-1][1]:
        answers.append(timed(api, "/search"))
    times = [each for each, _ in answers]
    print(
        f"  {what}: first page in {times[0]:.0f} ms, all read after {sum(times) / 1000:.1f} s, "
        f"slowest answer {max(times):.0f} ms"
    )


def measure(size: int) -> None:
    with scripted_home(lambda request: Reply()):
        fill(store := RunStore(), size)
        print(f"{size:,} runs")
        with daemon() as api:
            catch_up(api, "with no cards")
        with daemon() as api:
            catch_up(api, "after a restart")
            for name, path in QUERIES.items():
                times = [timed(api, path)[0] for _ in range(9)]
                print(f"  {name}: median {statistics.median(times):.0f} ms, worst {max(times):.0f}")
        began, found = time.perf_counter(), 0
        for run in store.all():
            with closing(run):
                found += "batch7" in run.summary().task
        print(f"  baseline: {(time.perf_counter() - began) * 1000:,.0f} ms to find {found}")
