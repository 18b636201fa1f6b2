"""Tasks of our own in WeaveBench's format, and a scripted model for its judge."""

import json
import re

from longdesk.agent.scripted import Reply
from tests.papers.roles import doing, giving_up
from tests.support.jobs import call

TASK = """<!-- resources: none -->
---
id: {id}
gui: true
timeout_seconds: 600
---

## Prompt

请完成: deliver {name}. <{answer}>

## Workspace Path

`workspace/somewhere`

## Env

```
apt: sl
ANTHROPIC_API_KEY
COLOUR='deep red'
```

## Warmup

```bash
{warmup}
```

## Automated Checks

```python
def grade(workspace_path, transcript): ...
```
"""
SERVE = "echo right > /srv/a; python3 -m http.server -d /srv -b 127.0.0.1 8099 &"
FETCH = "import urllib.request as r; print(r.urlopen('http://127.0.0.1:8099/a').read().decode())"
TASKS = {
    "DAV_task_1_input": {"answer": "cp given.txt results/out.txt"},
    "DAV_task_2_fixture": {"answer": "cp tmp/fixture.txt results/out.txt"},
    "DES_task_1_beside": {"answer": "cp given.txt out.txt"},
    "DOC_task_1_folder": {"answer": "mkdir 文档; cp given.txt 文档/a", "name": "文档/a"},
    "DSK_task_1_root": {
        "warmup": "id -u | sed s/^0$/right/ > /etc/word",
        "answer": "cp /etc/word out.txt",
    },
    "DSK_task_2_private": {"answer": "sudo -S install -m 600 given.txt out.txt <<< password"},
    "GAM_task_1_variable": {
        "warmup": '[ "$COLOUR$ANTHROPIC_API_KEY" = "deep red" ]\necho right > made.txt',
        "answer": "cp made.txt out.txt",
    },
    "OPS_task_1_program": {"answer": "./tool.sh > out.txt"},
    "SPA_task_1_python": {
        "warmup": "~/miniconda3/envs/eval/bin/python -c 'print(\"right\")' > made.txt",
        "answer": "cp made.txt out.txt",
    },
    "WEB_task_1_server": {
        "warmup": f"{SERVE}\nuntil (: </dev/tcp/127.0.0.1/8099); do sleep .1; done",
        "answer": f'python3 -c "{FETCH}" > out.txt',
    },
}


def write_task(root, id, answer, warmup="true", name="out.txt"):
    domain, _, short = id.partition("_")
    files = {"exec/given.txt": "right\n", "tmp/fixture.txt": "right\n", "gt/name": name}
    files |= {"exec/tool.sh": "#!/bin/sh\necho right\n", "exec/results/.keep": ""}
    for path, text in files.items():
        (file := root / "workspace" / domain / short / path).parent.mkdir(0o755, True, True)
        file.write_text(text)
        file.chmod(0o555)
    (file := root / domain / f"{id}.md").parent.mkdir(exist_ok=True)
    file.write_text(TASK.format(id=id, name=name, answer=answer, warmup=warmup))
    return file


def judge(request):
    """Gives 1 if the task, the transcript, and the deliverable that `gt` names are all there."""
    folder = re.search(r"\./_eval/\w+/", json.dumps(request.body))[0]
    looks = f'cd {folder} && grep -q 请完成 task.md && grep -q "cd /tmp_workspace" chat.jsonl'
    looks += ' && grep -qx right "results/$(cat gt/name)" && echo $((6 * 7)); env'
    if request.turn == 0:
        return call("exec", command=looks)
    if request.turn > 1:
        return Reply(text="Written.")
    score = float(request.results[0].text.startswith("42"))
    verdict = {"final_score": score, "dimensions": {"task_completion": {"score": score}}}
    return call("write", path=f"{folder}score.json", content=json.dumps(verdict))


def right(request):
    if request.role is None:
        return judge(request)
    answer = re.search(r"deliver \S+ <(.*)>", request.brief)[1]
    return doing(request, f"cd /tmp_workspace; {answer}")


def idle(request):
    return judge(request) if request.role is None else giving_up(request)
