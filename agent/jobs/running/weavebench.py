"""WeaveBench, from the user's checkout and their download of its tasks."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar

from longdesk.agent.jobs.running.job import Job, JobSettings
from longdesk.agent.jobs.running.suites import Needs, Suite
from longdesk.agent.jobs.tasks.evaluator import Evaluator, TaskInputs
from longdesk.agent.jobs.tasks.loading import ListedTask
from longdesk.agent.jobs.tasks.task import Task
from longdesk.agent.jobs.weave import tasks
from longdesk.agent.jobs.weave.evaluator import WeaveEvaluator
from longdesk.agent.jobs.weave.judge import CODE, Judge
from longdesk.core.errors import UsageError

PAPERS_JUDGE = "anthropic:claude-opus-4-7"


class WeaveBench(Suite):
    """WeaveBench, scored by your checkout's own judge, which has no network and no key.

    A task's `gt` folder never reaches the machine. Its Skills, Automated Checks and
    `timeout_seconds` go unused, as in the paper's runs. A bare name under Env is not filled in from
    your environment, so give it with `--secret`.

    A job's folder gets `results.tar.gz`, `chat.jsonl`, `score.json` and `judge.log`. A judge that
    fails or writes no score makes the job an error.
    """

    name = tasks.WeaveTask.suite
    extras: ClassVar[Mapping[str, str]] = {
        "judge": f"the judge's model, by default {PAPERS_JUDGE}",
        "checkout": "your checkout of WeaveBench, if the tasks lie outside it",
    }

    def holds(self, source: Path) -> bool:
        named = (it.name.startswith(f"{it.parent.name}_") for it in tasks.task_files(source))
        return (source / CODE).is_dir() or any(named)

    def tasks(self, source: Path | None) -> Iterable[ListedTask]:
        if source is None or not tasks.task_files(source):
            raise UsageError(
                "Give the path of your checkout of WeaveBench, after running this in it: "
                "weavebench-download-dataset --dest ./cache"
            )
        return tasks.listed(source)

    def options(self, task: Task) -> dict[str, Any]:
        return {"screen": "1920x1080", **task.conventions}

    def needs(self, task: Task, settings: JobSettings) -> Needs:
        assert isinstance(task, tasks.WeaveTask)
        found = list(_judge(task, settings).lacks())
        if not (workspaces := task.file.parents[1] / "workspace").is_dir():
            found.append(f"needs its files, and there is no {workspaces}")
        return Needs(frozenset({"sudo"}), root=True, network=task.installs, obstacles=tuple(found))

    def evaluator(self, job: Job, inputs: TaskInputs) -> Evaluator:
        assert isinstance(job.task, tasks.WeaveTask)
        judge = _judge(job.task, job.settings)
        judge.model.billing(inputs.spent)
        return WeaveEvaluator(job.task, inputs, judge)


def _judge(task: Task, settings: JobSettings) -> Judge:
    named = settings.extras.get("checkout")
    places = [Path(named).absolute()] if named else task.file.parents
    checkout = next((it for it in places if (it / CODE).is_dir()), None)
    return Judge(checkout, settings.judge(PAPERS_JUDGE))
