"""Kills `routine run` at random moments, and checks that no payment is ever sent twice.

The routine's irreversible step posts the week's payments to a server on this host. After each kill
the run is resumed, or the routine is run again on the same input, or both, and those may be killed
too. The scripted manager sends nothing itself, so a second payment could only be the harness's.
"""

import argparse
import random
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

from benchmarks.counting import start_longdesk
from benchmarks.killing import await_event, kill, latest_event
from benchmarks.stage import scripted_home
from longdesk.agent.demo.playbook import call, observations
from longdesk.agent.routines.store import RoutineStore, from_text
from longdesk.agent.runs import RunStore
from longdesk.agent.scripted import Reply, ScriptedRequest

PAYMENTS, EVENTS_IN_A_REPLAY = 3, 26
RECEIPT = "/home/user/paid.txt"
ROUTINE = """
format = 1
task = "Pay each line of <<bills>>"
requirements = [{{ id = "r1", text = "Each is paid once", event = true }}]
proof = {{ paths = ["<<home>>/paid.txt"] }}
inputs.bills = {{ suffixes = [".txt"] }}

[[parts]]
executor = "cli"
goal = "Prepare the payments"
steps = [{{ tool = "bash", arguments.command = "sort Desktop/<<bills>> > due.txt" }}]

[[parts]]
executor = "cli"
goal = "Pay them"
irreversible = true
steps = [
    {{ tool = "bash", arguments.command = "xargs -I% curl -sf -X POST {site}/% < due.txt" }},
    {{ tool = "bash", arguments.command = "mv due.txt paid.txt" }},
]
"""


@contextmanager
def bank(paid: Counter[str]) -> Iterator[str]:
    class Payments(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            paid[self.path[1:]] += 1
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Payments) as server:
        server.handle_error = lambda *_: None  # The payer was killed.
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"localhost:{server.server_port}"
        server.shutdown()


def script(request: ScriptedRequest) -> Reply:
    if request.role == "manager":
        return Reply([call("decide", action="blocked", reason="stalled", message="Please look.")])
    if not (seen := observations(request).get(RECEIPT)):
        return Reply([call("read_file", path=RECEIPT)])
    is_paid = "bill-" in seen[1]
    found = {"id": "r1", "status": "met" if is_paid else "unmet", "evidence": [seen[0]]}
    told = {"completion": "complete" if is_paid else "incomplete", "findings": [found]}
    return Reply([call("verdict", integrity="clean", summary="Looked.", **told)])


def attempt(words: list[str], chance: random.Random, killing: bool) -> tuple[str, str]:
    """The run's id if there is one yet, and its status or the last event before its kill."""
    store = RunStore()
    resumed, earlier = words[1:2] * (words[0] == "resume"), set(store.names())
    process = start_longdesk(*words)
    if killing and chance.random() < 0.1:
        time.sleep(chance.random() * 0.3)
        kill(None, process)
    while not (ids := resumed or set(store.names()) - earlier) and process.is_alive():
        time.sleep(0.002)
    if not (ids := ids or set(store.names()) - earlier):
        assert process.exitcode == -9, process.exitcode
        return "", "killed before there was a run"
    with closing(store.open(*ids)) as run:
        if killing:
            await_event(run, process, latest_event(run)[0] + chance.randrange(EVENTS_IN_A_REPLAY))
            time.sleep(chance.random() * 0.02)
        else:
            process.join()
        if kill(run, process):
            return run.id, f"killed after {latest_event(run)[1]}"
        assert run.summary().status in ("done", "blocked"), run.summary().reply
        return run.id, run.summary().status


def trial(kills: int, seed: int) -> Counter[str]:
    chance, paid, tally = random.Random(seed), Counter[str](), Counter[str]()
    with ExitStack() as held:
        site, home = held.enter_context(bank(paid)), held.enter_context(scripted_home(script))
        RoutineStore().save("pay", from_text(ROUTINE.format(site=f"http://{site}")), replace=True)
        replay = ["routine", "run", "pay", "--input", str(home / "bills.txt")]
        replay += ["--allow", site, "--approve-ahead"]
        for week in count():
            if tally["kills"] >= kills:
                return tally
            bills = [f"bill-{week}-{number}" for number in range(PAYMENTS)]
            (home / "bills.txt").write_text("\n".join(bills))
            # Last week's run may have broken off, which holds back the next until the user says.
            words, cut_short = [*replay, "--resend", "all"], []
            for killing in (True, chance.random() < 0.5, False):
                run, ending = attempt(words, chance, killing)
                times = {paid[bill] for bill in bills}
                assert max(times) <= 1 and (ending != "done" or times == {1}), (words, paid)
                tally.update([ending, *["kills"] * ending.startswith("killed")])
                cut_short += [run] * bool(run and ending.startswith("killed"))
                is_resumed = cut_short and chance.random() < 0.5
                words = ["resume", cut_short.pop(0)] if is_resumed else replay
            tally[f"weeks with {sum(paid[bill] for bill in bills)} of {PAYMENTS} paid"] += 1
    return tally


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    print("Nothing was paid twice:", dict(sorted(trial(**vars(parser.parse_args())).items())))
