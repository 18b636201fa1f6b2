"""What the web suites have in common."""

from collections.abc import Iterator
from pathlib import Path

from longdesk.agent.jobs.running.job import JobSettings
from longdesk.agent.jobs.running.suites import ROOT_SEES_ALL, Needs, Suite
from longdesk.agent.jobs.tasks.task import Task
from longdesk.vm.machines import parse_machine


class WebSuite(Suite):
    def needs(self, task: Task, settings: JobSettings) -> Needs:
        options = settings.options
        rooted = options.get("root") or parse_machine(options.get("machine", "")).own_kernel
        return Needs(obstacles=(ROOT_SEES_ALL,) if rooted else ())

    def files(self, task: Task) -> Iterator[Path]:
        return task.file.parent.rglob("*")
