"""Calls upstream's judge. Runs confined, beside the evaluators' worker, without longdesk."""

import importlib
import sys
from typing import Any


class Session:
    def judge(self, domain: str, id: str) -> Any:
        staging = importlib.import_module("weavebench.eval.agent_judge.stage_case")
        runner = importlib.import_module("weavebench.eval.agent_judge.judge_runner")
        case = f"{domain}_{id}"
        stage = staging.stage_case("case", "tasks", ".", "stage", case, domain, id)
        if (failed := stage / "_stage_error.txt").exists():
            raise OSError(failed.read_text())
        outcome = runner.judge_one(stage, case)
        print(outcome.get("openclaw_stdout_tail", ""), outcome.get("openclaw_stderr_tail", ""))
        return outcome


if __name__ == "__main__":
    sys.path.append("/run")
    importlib.import_module("worker").main(Session)
