"""Has an executor carry out one contract."""

from importlib import import_module

from longdesk.agent.journal import events
from longdesk.agent.loop import briefs
from longdesk.agent.loop.episodes import Cast
from longdesk.agent.workspace.background import tag_of
from longdesk.core.contract import Contract
from longdesk.executors.context import ExecutorContext
from longdesk.vm.computer import Computer, shell

MAX_AUDITS = 4


def execute(cast: Cast, computer: Computer, contract: Contract) -> None:
    journal, ledger = cast.journal, cast.ledger
    journal.append(events.ExecutionStarted(round=len(ledger.rounds) + 1, contract=contract))
    if contract.irreversible:
        journal.flush()
    episode = ledger.spending.episodes + 1
    context = ExecutorContext(
        computer,
        _tag(cast),
        cast.adapter(contract.executor).vision,
        journal.secrets,
        lambda text: journal.append(events.ToolOutput(episode=episode, text=text)),
    )
    brief = briefs.write(
        "executor",
        ledger,
        round=ledger.rounds[-1],
        accounts=[briefs.account_of_round(ledger, n) for n in contract.audits[-MAX_AUDITS:]],
        seconds=cast.options.executor_timeout,
    )
    executor = import_module(f"longdesk.executors.{contract.executor}")
    outcome = cast.play(executor.ROLE, brief, executor.TOOLS(context), computer.link)
    journal.append(
        events.ExecutionEnded(ending=outcome.ending, detail=outcome.detail, report=outcome.result)
    )


def end_cut_execution(cast: Cast, computer: Computer) -> None:
    """An execution that a stop, a fault or a kill cut short is ended here, never taken up again."""
    if (round := cast.ledger.unaudited) and round.ending is None:
        with cast.cleaning_up():
            shell.end_processes(computer, _tag(cast))
        cast.journal.append(
            events.ExecutionEnded(ending="interrupted", detail="it was interrupted")
        )


def _tag(cast: Cast) -> str:
    return tag_of(cast.journal, len(cast.ledger.rounds))
