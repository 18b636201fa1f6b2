"""A web task that is set up on a machine, and worked on through the GUI executor's tools."""

import os
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

from longdesk.agent.jobs.running.job import Job, JobSettings
from longdesk.agent.jobs.running.machines import fresh_machine
from longdesk.agent.jobs.running.suites import open_suite
from longdesk.agent.jobs.tasks.evaluator import TaskInputs
from longdesk.agent.loop.control import Operator
from longdesk.agent.scripted import Reply, ToolCall
from longdesk.agent.settings import RunOptions
from tests.support.desk import Desk
from tests.support.jobs import call, one_round

NOTES = Path(__file__).parents[1] / "web_suites/apps/notes"
MACHINE = os.environ.get("LONGDESK_TEST_MACHINE", "sandbox")


def listed(source):
    suite, copy = open_suite(source)
    return {entry.name: entry for entry in suite.tasks(copy)}


class Opened(Desk):
    def score(self):
        return self.evaluator.score(self.computer, gave_up=False)

    def click(self, target):
        return self.do("click", target=target)

    def text(self):
        return self.do("read_window").text


@contextmanager
def opened(source, name, folder, repeat=1, **extras):
    suite, task = open_suite(source)[0], listed(source)[name].task
    scratch = Path(tempfile.mkdtemp(dir=folder))
    settings = JobSettings(options={}, cache=scratch, extras=extras)
    job = Job(task=task, id=task.id, settings=settings, repeat=repeat)
    options = RunOptions(machine=MACHINE, **suite.options(task))
    with (
        fresh_machine(options, scratch, Operator()) as machine,
        closing(suite.evaluator(job, TaskInputs(task, scratch, scratch, folder=scratch))) as judge,
    ):
        judge.set_up(computer := machine.start())
        desk = Opened(computer, scratch)
        desk.evaluator = judge
        yield desk


def clicking(target):
    """Every role of both sides, for a run that clicks once and says done."""

    def roles(request):
        click = Reply([ToolCall("click", {"target": target})])
        if "finish" in str(request.body["tools"]) and "ask_user" in str(request.body["tools"]):
            return call("finish", outcome="done", answer="Done.") if request.turn else click
        if request.role == "gui":
            return call("report", summary="Done.") if request.turn else click
        reply = one_round(request, "")
        if request.role == "manager":
            reply.calls[0].arguments["contract"] |= {"executor": "gui", "evidence_paths": []}
        return reply

    return roles
