"""Tasks of our own in Terminal-Bench's format, each with its right answer in its instruction."""

import re

from tests.papers.roles import doing
from tests.support.harbor import IMAGE

CONFIG = """schema_version = "1.1"
[task]
name = "ours/{name}"
[metadata]
category = "files"
[agent]
timeout_sec = 600.0
{agent}
[environment]
allow_internet = true
{environment}
"""
VERIFIER = """#!/bin/bash
set -x
{check}
echo $(($? == 0)) > /logs/verifier/reward.txt
"""
WAIT = "until (: </dev/tcp/127.0.0.1/8099); do sleep .1; done"
FETCH = "python3 -c 'import urllib.request as r; r.urlopen(\"http://127.0.0.1:8099/a\")'"
TASKS = {
    "write": {"answer": "echo 7 > a", "check": "grep -x 7 a"},
    "sort": {
        "build": "RUN seq 300 | shuf > a",
        "answer": "sort -n a > b",
        "check": "seq 300 | cmp - b",
    },
    "mend": {
        "build": "RUN echo 'print(1 +)' > a.py",
        "answer": "sed 's/+/+ 1/' a.py > b.py",
        "check": "python3 b.py | grep -x 2",
    },
    "serve": {
        "answer": f"touch a; (python3 -m http.server -b 127.0.0.1 8099 &>/dev/null &); {WAIT}",
        "check": FETCH,
    },
    "account": {"answer": "useradd clerk", "check": "id clerk"},
    "unprivileged": {
        "build": "RUN useradd -m clerk && chown clerk .",
        "agent": 'user = "clerk"',
        "answer": "touch a",
        "check": '[ "$(stat -c %U a)" = clerk ]',
    },
    "elsewhere": {"build": "WORKDIR /", "answer": "echo 1 > /etc/a", "check": "grep 1 /etc/a"},
    "variable": {
        "environment": 'env = { WORD = "tide" }',
        "answer": "echo $WORD > a",
        "check": "grep tide a",
    },
    "prebuilt": {
        "build": "RUN false",
        "environment": f'docker_image = "{IMAGE}"',
        "answer": "touch /srv/a",
        "check": "ls /srv/a",
    },
    "cleared": {
        "build": "RUN seq 2000 | xargs touch",
        "answer": "rm -rf /tmp/* /app/*",
        "check": '[ -z "$(ls)" ]',
    },
}


def write_task(folder, answer, check, build="", agent="", environment=""):
    for name, text in {
        "instruction.md": f"<!-- canary -->\nDo this. <{answer}>\n",
        "task.toml": CONFIG.format(name=folder.name, agent=agent, environment=environment),
        "environment/Dockerfile": f"FROM {IMAGE}\nWORKDIR /app\n{build}\n",
        "tests/test.sh": VERIFIER.format(check=check),
    }.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def right(request):
    return doing(request, re.search(r"Do this\. <(.*)>", request.brief)[1])
