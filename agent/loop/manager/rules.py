"""The rules that a decision must keep. A broken one goes back to the manager by name."""

from collections.abc import Iterator

from longdesk.agent.journal.decision import Decision
from longdesk.agent.ledger import Ledger
from longdesk.agent.ledger.records import same_words
from longdesk.agent.loop import hosts
from longdesk.core.contract import Contract
from longdesk.core.errors import ToolError

#: Tries without progress, after which the manager may not repeat one of them.
CHANGE_COURSE_AFTER = 3
#: Tries without progress, after which the manager must ask you or give up.
GIVE_UP_AFTER = 6


def vet_decision(decision: Decision, ledger: Ledger) -> None:
    broken = [
        *_of_requirements(decision, ledger),
        *_of_action(decision, ledger),
        *_of_progress(decision, ledger),
    ]
    if decision.contract and decision.action == "execute":
        broken += _of_contract(decision.contract, decision, ledger)
    if decision.allow:
        broken += hosts.broken_rules(decision, ledger)
    if broken:
        raise ToolError(" ".join(["Refused.", *broken]))


def _standing_after(decision: Decision, ledger: Ledger) -> set[str]:
    proposed = {record.id for record in ledger.records.requirements}
    proposed |= {requirement.id for requirement in decision.requirements}
    return proposed - {withdrawal.id for withdrawal in decision.withdraw}


def _of_requirements(decision: Decision, ledger: Ledger) -> Iterator[str]:
    ids = [requirement.id for requirement in decision.requirements]
    if len(ids) != len(set(ids)):
        yield "Each requirement needs an id of its own."
    for proposed in decision.requirements:
        record = ledger.records.get(proposed.id)
        if record is None or (record.text, record.event) == (proposed.text, proposed.event):
            continue
        if record.kind != "requirement":
            yield f"The manager only proposes requirements, and {record.id} is a {record.kind}."
        elif record.happened:
            yield f"A proved event stays proved: {record.id} cannot be reworded."
        elif not proposed.reason.strip():
            yield f"A rewording is recorded with its reason: give one for {record.id}."
    known = {record.id for record in ledger.records.of_kind("requirement")}
    for withdrawal in decision.withdraw:
        if withdrawal.id not in known:
            yield f"Only a requirement can be withdrawn, and {withdrawal.id} is none."


def _of_action(decision: Decision, ledger: Ledger) -> Iterator[str]:
    action, target = decision.action, decision.rollback_to
    if action == "execute" and not decision.contract:
        yield "`execute` needs a contract."
    if action in ("ask", "blocked") and not decision.message.strip():
        yield f"`{action}` needs a message for the user."
    if action == "blocked" and not decision.reason:
        yield "`blocked` needs a reason: infeasible, needs_access or stalled."
    if decision.take_over and not (action == "ask" and ledger.machine and ledger.machine.screen):
        yield "`take_over` is for `ask`, on a machine with a screen."
    closes = action == "done" or (decision.contract and decision.contract.last)
    if closes and not _standing_after(decision, ledger):
        yield "Done needs a closing audit, and that needs at least one standing requirement."
    if target is not None and target not in ledger.checkpoints:
        kept = ", ".join(map(str, sorted(ledger.checkpoints)[-30:])) or "none"
        yield f"There is no checkpoint after round {target} to go back to. There are: {kept}."


def _of_contract(contract: Contract, decision: Decision, ledger: Ledger) -> Iterator[str]:
    standing = _standing_after(decision, ledger)
    for id in contract.requirements:
        if id not in standing:
            yield f"The contract names {id}, which is not a standing requirement."
        elif id in ledger.records and ledger.records[id].happened:
            yield f"A proved event is never done twice: leave {id} out of the contract."
    for number in contract.audits:
        if not any(audit.round == number for audit in ledger.audits):
            yield f"The contract names the audit of round {number}, and there is none."
    if contract.on_screen and ledger.machine and not ledger.machine.screen:
        yield "This machine has no screen: use the cli executor."
    if ledger.machine and not ledger.machine.shell:
        if not contract.on_screen:
            yield "This machine has no shell: use the gui executor."
        if contract.evidence_paths or contract.tables or "processes" in contract.evidence_views:
            yield "This machine's files and processes cannot be seen: name none in the contract."


def _of_progress(decision: Decision, ledger: Ledger) -> Iterator[str]:
    tried = ledger.agenda.fruitless
    if len(tried) < CHANGE_COURSE_AFTER:
        return
    stalled = f"{len(tried)} tries have made no progress"
    if decision.action == "done" and [each for each in tried if each][-1:] == ["done"]:
        yield f"{stalled}, and done was refused with nothing changed since. Take another approach."
    if decision.action == "execute" and decision.contract:
        if len(tried) >= GIVE_UP_AFTER:
            yield f"{stalled}. Ask the user, or say blocked."
        elif any(same_words(decision.contract.goal, goal) for goal in tried):
            yield f"{stalled}, and this goal was one of them. Take another approach."
