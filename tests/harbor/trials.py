"""Runs on Harbor's Python: real trials with scripted roles. Writes down what happened."""

import asyncio
import base64
import hashlib
import json
import os
import random
import subprocess
import sys
from pathlib import Path

from harbor.environments.docker.docker import DockerEnvironment
from harbor.models.agent.context import AgentContext
from harbor.models.task.config import EnvironmentConfig
from harbor.models.trajectories import Trajectory
from harbor.models.trial.paths import TrialPaths

from longdesk.agent.demo.playbook import Playbook, call, saying
from longdesk.agent.harbor import Longdesk
from longdesk.agent.scripted import ScriptedServer
from longdesk.core.errors import MachineError
from tests.support.harbor import IMAGE
from tests.support.parts import asks, checks, executes, requirements, runs

MODEL = "anthropic/claude-opus-5-6"
# Too much for one command line, in either direction.
NOISE = base64.encodebytes(random.Random(0).randbytes(90_000)).decode()
VERIFIER = f"""#!/bin/bash
set -x
[ "$(cat greeting.txt)" = "hello from /app, " ] &&
[ "$(sha256sum < noise.txt)" = "{hashlib.sha256(NOISE.encode()).hexdigest()}  -" ] &&
python3 -c 'from urllib.request import urlopen; urlopen("http://127.0.0.1:8099/greeting.txt")' &&
! ls -d /tmp/.longdesk-* && ! pgrep -f 'relay[.]py'
echo $(($? == 0)) > /logs/verifier/reward.txt
"""


def whole_trial(folder, server):
    task = folder / "task"
    for name, text in {
        "instruction.md": "Write greeting.txt and noise.txt, and serve them on port 8099.",
        "task.toml": "[agent]\ntimeout_sec = 500\n",
        "environment/Dockerfile": f"FROM {IMAGE}\nWORKDIR /app\n",
        "tests/test.sh": VERIFIER,
    }.items():
        (task / name).parent.mkdir(parents=True, exist_ok=True)
        (task / name).write_text(text)
    wanted = requirements(r1="greeting.txt greets", r2="noise.txt is there")
    serve = "(python3 -m http.server 8099 --bind 127.0.0.1 >/dev/null 2>&1 &)"
    server.script = Playbook(
        manager=[
            asks("Which greeting?"),
            executes(ids=["r1", "r2"], new=wanted, last=True, irreversible=True),
        ],
        cli=[
            saying(
                call(
                    "bash",
                    command='echo "$WORD from $PWD, $ANTHROPIC_API_KEY" > greeting.txt',
                ),
                call("edit_file", command="create", path="noise.txt", file_text=NOISE),
                call(
                    "bash",
                    command=f"{serve}; until (: </dev/tcp/127.0.0.1/8099); do sleep .1; done",
                ),
                call("report", summary="Done."),
            )
        ],
        auditor=[checks(r1=("/app/greeting.txt", "hello"), r2=("/app/noise.txt", NOISE[:40]))],
    )
    command = [Path(sys.executable).with_name("harbor"), "run", "--path", task, "--quiet", "--yes"]
    command += ["--agent", "longdesk.agent.harbor:Longdesk", "--model", MODEL]
    command += ["--ak", "max_rounds=3", "--ae", "WORD=hello", "--jobs-dir", folder / "jobs"]
    subprocess.run(command, check=True)
    [result] = folder.glob("jobs/*/task*/result.json")
    trajectory = result.parent / "agent/trajectory.json"
    return {
        "result": json.loads(result.read_text()),
        "verifier": "".join(file.read_text() for file in result.parent.glob("verifier/test-*")),
        "requests": len(server.requests),
        "totals": Trajectory.model_validate_json(trajectory.read_text()).final_metrics.model_dump(),
    }


async def cut_short(folder, server, environment):
    """Harbor cancels the agent when its time is up."""
    server.script = Playbook(manager=[executes()], cli=[runs("touch /tmp/begun; sleep 777")])
    logs, context = folder / "cut-short", AgentContext()
    logs.mkdir()
    (logs / "trajectory.json").symlink_to(elsewhere := folder / "elsewhere")
    agent = Longdesk(logs_dir=logs, model_name=MODEL)
    await agent.setup(environment)
    running = asyncio.create_task(agent.run("Wait.", environment, context))
    while not running.done() and (await environment.exec("test -e /tmp/begun")).return_code:
        await asyncio.sleep(0.2)
    running.cancel()
    await asyncio.wait([running])
    return {
        "cancelled": running.cancelled(),
        "context": context.model_dump(),
        "left running": (await environment.exec("pgrep -af sleep.77[7]")).stdout or "",
        "steps": len(Trajectory.model_validate_json((logs / "trajectory.json").read_text()).steps),
        "followed the link": elsewhere.exists(),
    }


async def without_python(folder, environment):
    with environment.scoped_exec_env({"PATH": "/nowhere"}):
        try:
            await Longdesk(logs_dir=folder, model_name=MODEL).setup(environment)
        except MachineError as error:
            return str(error)


def refusal(**settings):
    try:
        Longdesk.preflight(settings)
    except ValueError as error:
        return str(error)


async def on_one_environment(folder, server):
    name, config = f"direct-{os.urandom(4).hex()}", EnvironmentConfig(docker_image=IMAGE)
    environment = DockerEnvironment(folder, name, name, TrialPaths(folder), config)
    await environment.start(False)
    try:
        return {
            "cut short": await cut_short(folder, server, environment),
            "without python": await without_python(folder, environment),
        }
    finally:
        await environment.stop(False)


def main(folder):
    with ScriptedServer() as server:
        os.environ |= server.environment()
        found = {"whole": whole_trial(folder, server)}
        found |= asyncio.run(on_one_environment(folder, server))
    found["refusals"] = [refusal(max_round=3), refusal(machine="qemu"), refusal(max_rounds=3)]
    (folder / "findings.json").write_text(json.dumps(found))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
