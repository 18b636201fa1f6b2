"""How long after Ctrl-C a run has exited, beside a kill, which cleans up nothing.

The target is 2 s. A stop takes longer if large outputs are still to be copied, or if a VM has hung.
An `ssh://` machine that has gone silent is given up on after about a second.
"""

import signal
import statistics
import subprocess
import threading
import time

from benchmarks.counting import Counting
from benchmarks.rounds import LONGDESK
from benchmarks.stage import scripted_home
from longdesk.agent.demo.playbook import call
from longdesk.agent.scripted import Reply, ScriptedRequest

TRIES = 3
MOMENTS = {
    "waiting for the model": Reply(text="…", delay=60),
    "in a command that ignores TERM": Reply([call("bash", command="trap '' TERM; sleep 60")]),
}


def time_to_exit(executor_reply: Reply, how: signal.Signals) -> float:
    counting, reached = Counting(1), threading.Event()

    def script(request: ScriptedRequest) -> Reply:
        if request.role != "cli":
            return counting(request)
        reached.set()
        return executor_reply

    with scripted_home(script):
        command = [*LONGDESK, "run", "Count"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as run:
            assert reached.wait(60)
            time.sleep(1)
            began = time.perf_counter()
            run.send_signal(how)
            run.wait()
            return time.perf_counter() - began


if __name__ == "__main__":
    for moment, reply in MOMENTS.items():
        stop = statistics.median(time_to_exit(reply, signal.SIGINT) for _ in range(TRIES))
        print(f"{moment}: {stop:.2f} s (baseline {time_to_exit(reply, signal.SIGKILL):.2f} s)")
