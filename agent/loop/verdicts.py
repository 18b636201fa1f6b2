"""What an auditor is asked about, and the rules that its verdict must keep."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, create_model

from longdesk.agent.ledger import Ledger
from longdesk.agent.ledger.judging import proof_from, shows
from longdesk.agent.workspace.background import RUNNING_RECORD
from longdesk.auditors import guard
from longdesk.auditors.role import ROLE
from longdesk.core import schema
from longdesk.core.audit import Artifact, Fact, Verdict
from longdesk.core.errors import ToolError
from longdesk.core.role import Role
from longdesk.core.text import one_line
from longdesk.vm.paths import absolute


def auditor(ledger: Ledger) -> Role[Verdict]:
    """The same in every audit of a run, so that its tools stay in the provider's cache."""
    wanted = ledger.options.get("output_schema")
    if wanted is None:
        return ROLE
    return replace(ROLE, result=_with_data(json.dumps(wanted)))


@cache
def _with_data(schema_text: str) -> type[Verdict]:
    """Some servers can read an argument only if it has one plain type."""
    wanted = json.loads(schema_text)
    kind = wanted.get("type")
    plain = kind in ("object", "array", "string", "number", "integer", "boolean")
    typed: dict[str, Any] = {"type": kind} if plain else {}
    typed |= {"items": {}} if kind == "array" else {}
    data = Field(None, description="Only in the closing audit.", json_schema_extra=typed)
    read = Annotated[Any, BeforeValidator(lambda given: schema.unquoted(given, wanted))]
    return create_model("Verdict", __base__=Verdict, __doc__=Verdict.__doc__, data=(read, data))


def asked_about(ledger: Ledger) -> list[str]:
    round = ledger.unaudited
    open_ones = [record.id for record in ledger.records.open_requirements]
    if round and not ledger.evidence.closing:
        open_ones = [id for id in open_ones if id in round.contract.requirements]
    return open_ones + [record.id for record in ledger.records.violations]


def all_that_is_asked(ledger: Ledger) -> str:
    said = [ledger.task, ledger.options.get("instructions", "")]
    said += (message.text for message in ledger.messages)
    return " ".join([*said, *(record.text for record in ledger.records.requirements)])


def with_artifacts_cited(verdict: Verdict, ledger: Ledger) -> Verdict:
    """An artifact that cites nothing rests on this audit's first reading of its file."""
    seen = ledger.evidence.seen

    def cited(artifact: Artifact) -> Artifact:
        path = absolute(artifact.path, ledger.home)
        readings = (id for id in seen if (it := proof_from([id], seen, {})) and shows(it, path))
        first = sorted(readings, key=lambda id: seen[id].subject != path)[:1]
        return artifact.model_copy(update={"evidence": artifact.evidence or first})

    return verdict.model_copy(update={"artifacts": list(map(cited, verdict.artifacts))})


def vet_verdict(verdict: Verdict, ledger: Ledger) -> None:
    """Gives the auditor a chance to correct what the ledger would otherwise not count."""
    if broken := list(_broken_rules(with_artifacts_cited(verdict, ledger), ledger)):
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
        if not claim.evidence and isinstance(claim, Artifact):
            yield f"This audit has not seen the artifact {name}: read it, or leave it out."
        elif not claim.evidence:
            yield f"Only evidence completes: give {name} its `evidence`."
        elif proof is None and set(claim.evidence) <= ledger.evidence.seen.keys():
            yield f"Nothing that {name} cites shows how things are now."
        elif proof is None:
            yield f"Only evidence completes: {name} must cite observations of this audit alone."
        elif isinstance(claim, Artifact) and not shows(proof, absolute(claim.path, ledger.home)):
            yield f"The artifact {name} must cite an observation of that very file."
    if ledger.evidence.closing and verdict.is_good:
        judged = {finding.id for finding in verdict.findings}
        required = [record.id for record in ledger.records.open_requirements]
        if left_out := [id for id in required if id not in judged]:
            yield f"A closing audit judges every requirement: add {', '.join(left_out)}."
        if (wanted := ledger.options.get("output_schema")) is not None:
            if "data" not in verdict.model_fields_set:
                yield "A complete closing audit gives `data`, by the user's schema."
            elif faults := schema.faults(verdict.data, wanted):
                yield f"`data` does not fit the user's schema: {'; '.join(faults)}."


def may_go_on(path: str, verdict: Verdict, found: guard.Disturbance, ledger: Ledger) -> bool:
    """Whether a task can be done while this keeps changing, as logs and live settings do."""
    path = path.rstrip("/")
    ongoing = (absolute(each, ledger.home) for each in verdict.ongoing)
    if RUNNING_RECORD.search(path) or any(f"{path}/".startswith(f"{each}/") for each in ongoing):
        return True
    results = {absolute(artifact.path, ledger.home) for artifact in verdict.artifacts}
    holds = any(each.path == path for each in found.live.values())
    return holds and bool(ledger.evidence.volatile.get(path)) and path not in results
