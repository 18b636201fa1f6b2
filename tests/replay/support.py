from contextlib import closing
from dataclasses import asdict

from longdesk.agent.journal import events
from longdesk.agent.journal.routine import BoundRoutine, BoundStep
from longdesk.agent.loop.replay.memory import RowMemory, note_proved
from longdesk.agent.routines.replaying import new_replay
from longdesk.agent.runner import run_to_end
from longdesk.agent.runs import RunStore
from longdesk.agent.settings import load_options
from longdesk.executors.gui.tables import rows_from
from longdesk.executors.progress import Job
from tests.support.parts import cites, requirements
from tests.support.stage import ROLES

BANK = "https://bank.example"
BELIEVES = cites("Files that", "r1")
"""An auditor that passes anything."""


def bash(command, **more):
    return BoundStep(executor="cli", tool="bash", arguments={"command": command}, **more)


def routine(*steps, **more):
    required = requirements(r1="The result is there")
    return BoundRoutine(name="weekly", task="Do it", requirements=required, steps=steps, **more)


def create(stage, bound, inputs=(), resend="", **settings):
    stage.script(**{role: settings.pop(role) for role in ROLES if role in settings})
    with new_replay(bound, load_options(**settings), inputs, resend=resend) as stage.run:
        return stage.run


def replay(stage, bound, inputs=(), on=None, **settings):
    stage.server.requests.clear()
    stage.summary = run_to_end(create(stage, bound, inputs, **settings), on)
    return stage.summary


def view(stage):
    return stage.summary.routine


def rows(stage):
    return {row.row: row.status for row in stage.summary.rows}


def calls(summary):
    return {role: usage.requests for role, usage in summary.usage.items()}


def table(*lines, columns="Payee,Amount,Note", used=("Payee", "Amount"), site=BANK):
    numbered = [(number, line.split(",")) for number, line in enumerate(lines, 2)]
    return Job("/bills.csv", "job", rows_from(columns.split(","), numbered), (), "", used, site)


def send(job, state="done", *, proved=True, by_hand=False, resend=(), **settings):
    """One run. Gives the rows that were held, and sends the others."""
    options = load_options(**settings)
    with closing(RunStore().create("Pay", options)) as run, run.owned():
        with closing(RowMemory(run.journal, routine(resend=resend), options, list)) as memory:
            held = memory.claim(job)
            for row in (row for row in job.rows if state and row.key not in held):
                memory.mark(mark := job.mark(row, state))
                run.journal.append(events.RowProgress(episode=1, **asdict(mark)))
            if by_hand:
                memory.loosen()
        if proved:
            note_proved(run.journal, options, "weekly", False)
    return {row.number: held[row.key].state for row in job.rows if row.key in held}
