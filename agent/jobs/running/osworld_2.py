"""OSWorld 2.0: the task classes in the user's checkout, scored by that checkout's own code."""

from collections.abc import Iterable
from pathlib import Path

from longdesk.agent.jobs.running.job import JobSettings
from longdesk.agent.jobs.running.task_files import TaskFiles
from longdesk.agent.jobs.tasks.loading import ListedTask
from longdesk.core.errors import UsageError

INDEX = "evaluation_examples/test_v2.json"
CLASSES = "evaluation_examples/task_class"


class OsWorld2(TaskFiles):
    """OSWorld 2.0's task classes, scored by your checkout's own code.

    Each phase is told only its own instruction, and the phases share the job's cap on cost. A
    failed set-up is an error at once, where upstream tries five times. A judge's failed or empty
    reply is an error too, where upstream scores 0.

    Tasks with websites need `--network` and `WEBSITE_HOST_SUFFIX`. Only a class that uses GitLab or
    Moodle is given `GITLAB_URL` and `GITLAB_PRIVATE_TOKEN`, or `MOODLE_API_URL` and
    `MOODLE_API_KEY`.
    """

    name = "osworld-2"

    def holds(self, source: Path) -> bool:
        root, source = _checkout(source), source.resolve()
        if root is None:
            return False
        first_version = source.name.startswith("test_") and source != root / INDEX
        is_index = source.parent == (root / INDEX).parent and source.suffix == ".json"
        in_classes = source.is_relative_to(root / CLASSES)
        return source == root or in_classes or (is_index and not first_version)

    def tasks(self, source: Path | None) -> Iterable[ListedTask]:
        if source is None or not (root := _checkout(source)):
            raise UsageError(
                "Give the path of your checkout of OSWorld 2.0, with its task classes."
            )
        if not any((root / CLASSES).rglob("task_*.py")):
            raise UsageError(
                f"{root / CLASSES} holds no tasks. They are gated: its README says how to get them."
            )
        return super().tasks(root / INDEX if source.resolve() == root else source)

    def completed(self, settings: JobSettings, source: Path | None) -> JobSettings:
        checkout = settings.checkout or (source and _checkout(source))
        return settings.model_copy(update={"checkout": checkout})


def _checkout(source: Path) -> Path | None:
    places = (source.resolve(), *source.resolve().parents)
    return next((it for it in places if (it / "desktop_env/task_base.py").is_file()), None)
