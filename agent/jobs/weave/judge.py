"""Upstream's judge is an agent with a shell that reads what a guest wrote, so it runs confined."""

import json
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from longdesk.agent.jobs.judging.model import CHAT, MESSAGES, RESPONSES, JudgeModel
from longdesk.agent.jobs.osworld.confined import WORK, EvaluatorProcess, UpstreamCode, digest
from longdesk.agent.jobs.osworld.worker import MODEL_URL, NO_KEY
from longdesk.agent.jobs.tasks.evaluator import EvaluatorError, TaskInputs
from longdesk.agent.jobs.weave.tasks import WeaveTask
from longdesk.vm.isolation.jail import bind

CODE = "weavebench/eval/agent_judge"
TEMPLATE = "judge_agent_test/template_workspace"
APIS = {MESSAGES: "anthropic-messages", CHAT: "openai-completions", RESPONSES: "openai-responses"}
TRIES, LIMIT_S = 5, 1800
ARCHIVE, TRANSCRIPT = "results.tar.gz", "chat.jsonl"


@dataclass(frozen=True)
class Judge:
    checkout: Path | None
    model: JudgeModel

    @property
    def version(self) -> str:
        code = digest(self.checkout / CODE) if self.checkout else "absent"
        return f"WeaveBench's judge {code} on {self.model.spec}"

    def lacks(self) -> Iterator[str]:
        if not (self.checkout and (self.checkout / CODE).is_dir()):
            yield "needs a checkout of WeaveBench for its judge (--set checkout=DIR)"
        if not (_openclaw() and _node()):
            yield "needs Node.js 22 and OpenClaw for its judge (npm install -g openclaw@2026.6.6)"
        if problem := self.model.problem():
            yield f"needs a judge model: {problem}"

    def verdict(self, task: WeaveTask, inputs: TaskInputs) -> Any:
        """What the judge wrote, having read the archive and the transcript in the results."""
        if lacking := list(self.lacks()):
            raise EvaluatorError(f"The work is archived, but scoring {'; '.join(lacking)}")
        self._lay_out(task, inputs.folder, work := inputs.scratch / "judge")
        mounts, variables = self._programs()
        process = EvaluatorProcess(
            UpstreamCode(Path(sys.executable)),
            work,
            inputs.folder / "judge.log",
            network=False,
            judge=self.model,
            mounts=mounts,
            variables=variables,
            program="/run/judge.py",
        )
        with closing(process):
            for _ in range(TRIES):  # A model may end its turn without writing the file.
                case = {"domain": task.domain, "id": task.id}
                told = process.call("judge", seconds=LIMIT_S + 300, check=inputs.check_stop, **case)
                if told["ok"]:
                    return told["score_json"]
                if "score.json" not in told["error"]:
                    break
        raise EvaluatorError(f"The judge gave no score: {told['error']}. See judge.log.")

    def _lay_out(self, task: WeaveTask, results: Path, work: Path) -> None:
        """Not the user's own profile for the judge, which holds a key."""
        assert self.checkout
        for folder in ("case", "profile", "template", f"tasks/{task.domain}"):
            (work / folder).mkdir(parents=True)
        for file in filter(Path.exists, (results / ARCHIVE, results / TRANSCRIPT)):
            shutil.copyfile(file, work / "case" / file.name)
        shutil.copyfile(task.file, work / f"tasks/{task.domain}/{task.id}.md")
        template = os.environ.get("AJ_TEMPLATE_WORKSPACE") or self.checkout / TEMPLATE
        copies = {Path(template): "template"}
        if task.workspace:
            copies[task.workspace / "gt"] = (
                f"tasks/workspace/{task.domain}/{task.workspace.name}/gt"
            )
        for source in filter(Path.is_dir, copies):
            shutil.copytree(source, work / copies[source], dirs_exist_ok=True)
        name, route = self.model.spec.partition(":")[2].rpartition("/")[2], self.model.route
        model = {"id": name, "name": name, "reasoning": True, "input": ["text", "image"]}
        provider = {
            "baseUrl": MODEL_URL if route == MESSAGES else f"{MODEL_URL}/v1",
            "apiKey": NO_KEY,
            "api": APIS[route],
            "timeoutSeconds": LIMIT_S,
            "models": [model | {"contextWindow": 200_000, "maxTokens": 32_000}],
        }
        chosen = {"primary": f"relay/{name}"}
        defaults = {"model": chosen, "imageModel": chosen, "timeoutSeconds": LIMIT_S}
        profile = {"agents": {"defaults": defaults}, "models": {"providers": {"relay": provider}}}
        (work / "profile/openclaw.json").write_text(json.dumps(profile))

    def _programs(self) -> tuple[list[str], dict[str, str]]:
        node, openclaw = _node(), _openclaw()
        assert self.checkout and node and openclaw
        modules = [it for it in openclaw.parents if it.name == "node_modules"] or [openclaw.parent]
        places = {
            Path(__file__).with_name("worker.py").resolve(): "/run/judge.py",
            self.checkout / "weavebench": f"{WORK}/weavebench",
            node: "/opt/node/bin/node",
            node.parents[1] / "lib": "/opt/node/lib",
        }
        mounts = [word for it in places for word in bind(it, places[it], "--ro-bind-try")]
        return mounts + bind(modules[-1], "/opt/node_modules"), {
            "AJ_OPENCLAW_BIN": f"/opt/node_modules/{openclaw.relative_to(modules[-1])}",
            "AJ_OPENCLAW_NODE": places[node],
            "AJ_TEMPLATE_PROFILE": f"{WORK}/profile",
            "AJ_TEMPLATE_WORKSPACE": f"{WORK}/template",
            "AJ_ISOLATED_ROOT": f"{WORK}/isolated",
        }


def _openclaw() -> Path | None:
    found = shutil.which(os.environ.get("AJ_OPENCLAW_BIN") or "openclaw")
    return Path(found).resolve() if found else None


def _node() -> Path | None:
    found = shutil.which(os.environ.get("AJ_OPENCLAW_NODE") or "node")
    return Path(found).resolve() if found else None
