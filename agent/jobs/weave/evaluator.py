"""Prepares a task's machine, and has what the run left there judged."""

import json
from contextlib import suppress
from typing import Any

from longdesk.agent.jobs.tasks.evaluator import Evaluator, EvaluatorError, Part, Score, TaskInputs
from longdesk.agent.jobs.weave import workspace
from longdesk.agent.jobs.weave.judge import ARCHIVE, TRANSCRIPT, Judge
from longdesk.agent.jobs.weave.tasks import WeaveTask
from longdesk.agent.jobs.weave.transcript import write_transcript
from longdesk.core.text import one_line
from longdesk.vm.computer import Computer

PASS_MARK = 0.8
GROUND_RULES = (
    "The task's files are in {folder}. Put what you deliver there, unless the task names another "
    "place. The sudo password is {password}. Screenshots must be captures of the real screen: "
    "never draw one, and invent no measurement."
)


class WeaveEvaluator(Evaluator):
    def __init__(self, task: WeaveTask, inputs: TaskInputs, judge: Judge) -> None:
        self._task, self._inputs, self._judge = task, inputs, judge
        self.version = judge.version
        rules = GROUND_RULES.format(folder=workspace.FOLDER, password=inputs.password)
        rules += f" The task's variables are in {workspace.VARIABLES}." * bool(task.variables)
        self.instruction = f"{task.instruction}\n\n{rules}"

    def set_up(self, computer: Computer) -> None:
        workspace.Workspace(computer, self._inputs.password).prepare(self._task)

    def score(self, computer: Computer, *, gave_up: bool) -> Score:
        inputs, folder = self._inputs, self._inputs.folder
        write_transcript(inputs.runs[-1].journal, folder / TRANSCRIPT)
        too_much = workspace.Workspace(computer, inputs.password).archive(folder / ARCHIVE)
        verdict = self._judge.verdict(self._task, inputs)
        (folder / "score.json").write_text(json.dumps(verdict, indent=2))
        score = read_verdict(verdict)
        score.parts += [Part(name="archive", score=0, weight=0, note=too_much)] * bool(too_much)
        return score


def read_verdict(verdict: Any) -> Score:
    try:
        score = Score(value=verdict["final_score"], pass_mark=PASS_MARK)
    except (LookupError, TypeError, ValueError) as error:
        said = one_line(repr(verdict))
        raise EvaluatorError(f"The judge wrote no final_score from 0 to 1: {said}") from error
    with suppress(AttributeError, LookupError, TypeError, ValueError):  # They only explain it.
        score.parts = [
            Part(name=name, score=it["score"], note=one_line(str(it.get("reason", ""))))
            for name, it in verdict["dimensions"].items()
        ]
    return score
