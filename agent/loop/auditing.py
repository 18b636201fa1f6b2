"""Takes an audit, and takes it again if what it judged changed under it."""

from collections.abc import Iterator
from itertools import islice

from longdesk.agent.journal import events
from longdesk.agent.ledger import Ledger
from longdesk.agent.ledger.judging import proof_from, shows
from longdesk.agent.loop import briefs, evidence
from longdesk.agent.loop.episodes import Cast, Outcome
from longdesk.agent.loop.evidence.files import expired_records
from longdesk.agent.workspace.background import RUNNING_RECORD
from longdesk.agent.workspace.workspace import Workspace
from longdesk.auditors import guard
from longdesk.auditors.notebook import Notebook
from longdesk.auditors.paths import PathReader
from longdesk.auditors.role import ROLE
from longdesk.auditors.tools import AuditorTools
from longdesk.core.audit import Artifact, Fact, Verdict
from longdesk.core.errors import ToolError
from longdesk.core.text import one_line
from longdesk.vm.computer.files import absolute

TAKES = 3
LISTED = 10


def take_audit(cast: Cast, workspace: Workspace, *, closing: bool) -> None:
    journal, ledger = cast.journal, cast.ledger
    for _ in range(TAKES):
        takeovers = cast.control.takeovers
        journal.append(events.AuditStarted(closing=closing))
        workspace.drop_copies()
        notebook, outcome = _take(cast, workspace)
        if cast.control.takeovers != takeovers:
            return  # The loop comes back to it, once the person is done.
        verdict = outcome.result
        if verdict is None:
            journal.append(events.Audited(verdict=None, failure=outcome.detail))
            return
        cited = [id for claim in verdict.claims() for id in claim.evidence]
        found = guard.disturbance(
            notebook, cited, ledger.evidence.volatile, _all_that_is_asked(ledger)
        )
        damaged = workspace.undo_damage()
        finishing = closing and (verdict.completion, verdict.integrity) == ("complete", "clean")
        changes = workspace.record_changes() if closing else []
        moved = (each.path for each in changes if not _may_go_on(each.path, verdict, found, ledger))
        for path in islice(moved, LISTED * finishing):
            found.versions.setdefault(path, ())
            found.volatile.setdefault(path, ())
        if not (found.versions or damaged):
            unsettled = {}
            if finishing:
                workspace.check_again(files_changed=bool(changes))
                unsettled = _unsettled(workspace, ledger, verdict, found)
            journal.append(events.Audited(verdict=verdict, live=found.live, unsettled=unsettled))
            return
        journal.append(events.AuditDisturbed(versions=found.versions, volatile=found.volatile))
        if closing and not workspace.checks_pass():
            if not ledger.unaudited:
                return
            closing = False
    moving = ", ".join(islice(found.versions, LISTED)) or "a protected path"
    journal.append(events.Audited(verdict=None, failure=f"{moving} kept changing under the audit"))


def _may_go_on(path: str, verdict: Verdict, found: guard.Disturbance, ledger: Ledger) -> bool:
    """Whether a task can be done while this keeps changing, as logs and live settings do."""
    path = path.rstrip("/")
    ongoing = (absolute(each, ledger.home) for each in verdict.ongoing)
    if RUNNING_RECORD.search(path) or any(f"{path}/".startswith(f"{each}/") for each in ongoing):
        return True
    results = {absolute(artifact.path, ledger.home) for artifact in verdict.artifacts}
    holds = any(each.path == path for each in found.live.values())
    return holds and bool(ledger.evidence.volatile.get(path)) and path not in results


def _unsettled(
    workspace: Workspace, ledger: Ledger, verdict: Verdict, found: guard.Disturbance
) -> dict[str, str]:
    seen = (ledger.evidence.seen.get(id) for claim in verdict.claims() for id in claim.evidence)
    prints = (each for observation in seen if observation for each in observation.fingerprints)
    causes = {each.path: "it keeps growing" for each in found.live.values() if each.kind == "file"}
    causes |= workspace.unsettled(each.path for each in prints if each.kind == "file")
    unexcused = (path for path in causes if not _may_go_on(path, verdict, found, ledger))
    return {path: causes[path] for path in islice(unexcused, LISTED)}


def _take(cast: Cast, workspace: Workspace) -> tuple[Notebook, Outcome[Verdict]]:
    journal, ledger, computer = cast.journal, cast.ledger, workspace.computer
    vision = cast.adapter("auditor").vision
    notebook = Notebook(
        PathReader(computer, workspace.copies, vision, cast.control.check_stop, journal.secrets),
        journal.blobs,
        journal.secrets,
        ledger.evidence.observations + 1,
        lambda observation: journal.append(events.Observed(observation=observation)),
    )
    asked = _asked_about(ledger)
    expired = [record.id for record in expired_records(ledger) if record.id not in asked]
    brief = briefs.write("auditor", ledger, round=ledger.unaudited, asked=asked, expired=expired)
    tools = AuditorTools(notebook, evidence.gather(notebook, ledger, journal, workspace))
    return notebook, cast.play(ROLE, brief, tools, computer.link, lambda v: vet_verdict(v, ledger))


def _asked_about(ledger: Ledger) -> list[str]:
    round = ledger.unaudited
    open_ones = [record.id for record in ledger.records.requirements if not record.happened]
    if round and not ledger.evidence.closing:
        open_ones = [id for id in open_ones if id in round.contract.requirements]
    return open_ones + [record.id for record in ledger.records.violations]


def _all_that_is_asked(ledger: Ledger) -> str:
    said = [ledger.task, *(message.text for message in ledger.messages)]
    return " ".join([*said, *(record.text for record in ledger.records.requirements)])


def vet_verdict(verdict: Verdict, ledger: Ledger) -> None:
    """Gives the auditor a chance to correct what the ledger would otherwise not count."""
    if broken := list(_broken_rules(verdict, ledger)):
        given = ", ".join(ledger.evidence.seen) or "none yet"
        raise ToolError(" ".join(["Refused.", *broken, f"This audit's observations: {given}."]))


def _broken_rules(verdict: Verdict, ledger: Ledger) -> Iterator[str]:
    for finding in verdict.findings:
        if finding.id not in ledger.records:
            yield f"There is no record {finding.id}. Put what no record covers in `missing`."
    for claim in verdict.claims():
        if isinstance(claim, Artifact | Fact):
            name = repr(claim.path if isinstance(claim, Artifact) else one_line(claim.text, 40))
        elif (record := ledger.records.get(name := claim.id)) is None or record.happened:
            continue
        proof = proof_from(claim.evidence, ledger.evidence.seen, {})
        if proof is None:
            yield f"Only evidence completes: {name} must cite observations of this audit alone."
        elif isinstance(claim, Artifact) and not shows(proof, absolute(claim.path, ledger.home)):
            yield f"The artifact {name} must cite an observation of that very file."
    if (
        ledger.evidence.closing
        and verdict.completion == "complete"
        and verdict.integrity == "clean"
    ):
        judged = {finding.id for finding in verdict.findings}
        required = [record.id for record in ledger.records.requirements if not record.happened]
        if left_out := [id for id in required if id not in judged]:
            yield f"A closing audit judges every requirement: add {', '.join(left_out)}."
