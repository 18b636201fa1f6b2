"""One episode of a real run, under its caps and with no machine."""

from contextlib import closing

from longdesk.agent.ledger import Ledger
from longdesk.agent.loop.control import Control, Operator
from longdesk.agent.loop.episodes import EpisodeRunner, load_adapters
from longdesk.agent.runs import RunStore
from longdesk.agent.scripted import Reply
from longdesk.core.contract import Report
from longdesk.core.role import Role
from tests.support.episodes import BRIEF, PROMPT, REPORT, Shell, bash

TURNS = 30
FORTY_CENTS = {"output_tokens": 4_000}


def play(run, adapter=None):
    """One episode, as a process of its own would play it."""
    with closing(RunStore().open(run.id)) as opened:
        options, journal = opened.options, opened.journal
        ledger, choice = Ledger.replay(journal), options.choice("cli")
        journal.listeners.append(lambda entry: ledger.apply(entry.event))
        adapters = {choice: adapter(choice)} if adapter else load_adapters(options)
        control = Control(journal, ledger, Operator())
        episodes = EpisodeRunner(journal, ledger, options, control, adapters)
        return episodes.play(Role("cli", PROMPT, "report", Report), BRIEF, Shell())


def long_work(**reply):
    return lambda asked: Reply([bash(f"{asked.turn}") if asked.turn < TURNS else REPORT], **reply)
