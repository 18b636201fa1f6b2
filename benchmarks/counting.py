"""A task of any length for the loop's benchmarks: append 1, 2, 3 and so on to a file, once each.

The script keeps no state. It knows only what its brief says, as a model would, so a number is
appended twice if the harness repeats a step or plans from a stale audit.
"""

import multiprocessing
import os
import re
import sys
from multiprocessing.process import BaseProcess

from longdesk.agent.demo.playbook import call, observations
from longdesk.agent.scripted import Reply, ScriptedRequest, ToolCall

FILE = "/home/user/numbers"


class Counting:
    def __init__(self, target: int, also: str = "") -> None:
        """`also` is a command for each round, which finds its number in $n."""
        self.target, self._also = target, also

    def __call__(self, request: ScriptedRequest) -> Reply:
        return Reply([getattr(self, str(request.role))(request)])

    def manager(self, request: ScriptedRequest) -> ToolCall:
        if request.turn:
            return call(
                "decide", action="blocked", reason="stalled", message="Cut short too often."
            )
        reached = re.findall(r"The file ends at (\d+)", request.brief.partition("## The latest")[2])
        following = int(reached[-1]) + 1 if reached else 1
        wanted = [{"id": "r1", "text": "The file counts up without a gap"}]
        if following > self.target:
            return call("decide", action="done")
        left = re.findall(r"Rounds left: \d+", request.brief)
        contract = {
            "executor": "cli",
            "goal": f"Append {following} {left}",
            "requirements": ["r1"],
            "acceptance": [],
            "evidence_paths": [FILE],
        }
        return call("decide", action="execute", requirements=wanted, contract=contract)

    def cli(self, request: ScriptedRequest) -> ToolCall:
        if request.turn:
            return call("report", summary="Appended.")
        number = re.findall(r"Goal: Append (\d+)", request.brief)[-1]
        return call("bash", command=f"n={number}; echo $n >> {FILE}; {self._also}")

    def auditor(self, request: ScriptedRequest) -> ToolCall:
        cited, text = observations(request)[FILE]
        last = ["0", *re.findall(r"^ *\d+\| (\d+)$", text, re.MULTILINE)][-1]
        found = {"id": "r1", "status": "met" if int(last) else "unmet", "evidence": [cited]}
        summary = f"The file ends at {last}."
        return call(
            "verdict", completion="complete", integrity="clean", summary=summary, findings=[found]
        )


def start_longdesk(*arguments: str) -> BaseProcess:
    """The real command in a process of its own, forked from one that has done its imports."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["benchmarks.preloaded"])
    process = context.Process(target=_command, args=(arguments, dict(os.environ)))
    process.start()
    return process


def _command(arguments: tuple[str, ...], environment: dict[str, str]) -> None:
    from longdesk.agent.cli.main import main

    os.environ.clear()
    os.environ.update(environment)
    with open(os.path.join(environment["LONGDESK_HOME"], "log"), "a") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    sys.argv[1:] = [*arguments, "--no-dashboard"]
    main()
