"""What a verdict does to the ledger. These rules hold whatever the auditor wrote.

Progress is a record that is proved for the first time, or a complete round that proves one on new
bytes and loses no other.
"""

import hashlib
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from longdesk.agent.journal.events import Audited
from longdesk.agent.ledger.records import Proof, Record, Standing
from longdesk.agent.ledger.rounds import Audit
from longdesk.core.audit import Finding, Fingerprint, Observation, Verdict
from longdesk.vm.paths import absolute

if TYPE_CHECKING:
    from longdesk.agent.ledger import Ledger

WORST_LAST = ("met", "unknown", "blocked", "unmet")


def proof_from(
    cited: Iterable[str], seen: Mapping[str, Observation], live: Mapping[str, Fingerprint]
) -> Proof | None:
    """None unless all that is cited was observed in this audit, and some shows the present."""
    ids = tuple(dict.fromkeys(cited))
    if any(id not in seen for id in ids):
        return None
    if not (present := [seen[id] for id in ids if seen[id].present]):
        return None
    read = [it for it in present if not it.computation]
    prints = [(live[it.id],) if it.id in live else it.fingerprints for it in read]
    return Proof(
        observations=ids,
        readings=tuple(fingerprint for group in prints for fingerprint in group),
        queries=tuple(it.computation for it in present if it.computation),
        fleeting=not all(prints),
        on_screen=any(it.source != "path" and it.images for it in present),
    )


class Judgement:
    def __init__(self, ledger: "Ledger", audit: Audit, verdict: Verdict, event: Audited) -> None:
        self._ledger, self._audit, self._verdict = ledger, audit, verdict
        self._live, self._unsettled = event.live, event.unsettled
        self._new_state = self._lost_ground = False

    def apply(self) -> None:
        ledger, audit, verdict = self._ledger, self._audit, self._verdict
        ranked = sorted(verdict.findings, key=lambda finding: WORST_LAST.index(finding.status))
        for finding in {finding.id: finding for finding in ranked}.values():
            if record := ledger.records.get(finding.id):
                self._find(record, finding)
        for fact in verdict.facts:
            if proof := self._proof(fact.evidence):
                self._prove(ledger.records.stated("fact", fact.text), proof)
        for artifact in verdict.artifacts:
            path, proof = absolute(artifact.path, ledger.home), self._proof(artifact.evidence)
            if proof and shows(proof, path):
                self._prove(ledger.records.stated("artifact", artifact.text or path, path), proof)
        if verdict.integrity == "violation":
            ledger.records.add_violation(verdict.summary, Standing(round=ledger.moment))
        # One file edited over many rounds proves the same record on new bytes each time.
        if self._new_state and verdict.completion == "complete" and not self._lost_ground:
            audit.progress |= ledger.unaudited is not None
        if audit.closing:
            audit.objections = self._objections()
        if audit.closing and audit.passed:
            prints = [each for seen in ledger.evidence.seen.values() for each in seen.fingerprints]
            prints += [
                each for id in audit.proved for each in ledger.records[id].proof.fingerprints
            ]
            audit.files = {each.path: each.digest for each in prints if each.kind == "file"}

    def _proof(self, cited: Iterable[str]) -> Proof | None:
        return proof_from(cited, self._ledger.evidence.seen, self._live)

    def _find(self, record: Record, finding: Finding) -> None:
        proof, moment = self._proof(finding.evidence), self._ledger.moment
        if record.happened:
            return
        if finding.status == "met":
            if proof and record.id not in self._ledger.records.fresh_violations:
                self._prove(record, proof, finding.note)
        elif finding.status != "unknown":
            self._lost_ground |= record.kind == "requirement" and record.ever_proved
            if self._audit.closing:
                record.withdrawn = ""
            blocked = finding.status == "blocked"
            record.set(moment, "blocked" if blocked else "pending", finding.note, proof or Proof())

    def _prove(self, record: Record, proof: Proof, note: str = "") -> None:
        moment = self._ledger.moment
        if self._verdict.integrity != "clean":
            if record.kind != "violation":
                why = f"found met in an audit whose integrity was {self._verdict.integrity}"
                record.set(moment, "untrusted", why, proof)
            return
        audited = (then for then in record.history if not then.renewed)
        proved_on = [then.proof for then in audited if then.status == "completed"]
        known = {fingerprint.digest for then in proved_on for fingerprint in then.fingerprints}
        if self._is_news(record, proof):
            self._audit.progress |= not proved_on
            self._new_state |= any(each.digest not in known for each in proof.fingerprints)
        self._audit.proved.append(record.id)
        record.set(moment, "completed", note, proof)

    def _is_news(self, record: Record, proof: Proof) -> bool:
        """A fact can be put in other words without end, so it is new only if its evidence is.

        In a round that failed, it must be about a path that nothing was known of.
        """
        known = self._ledger.records.known_evidence
        paths = {each.path for each in proof.fingerprints}
        readings = {_gist(self._ledger.evidence.seen[id]) for id in proof.observations}
        complete = self._verdict.completion == "complete"
        new = not paths <= known or (complete and not readings <= known)
        known |= paths | readings
        return new or record.kind != "fact"

    def _objections(self) -> list[str]:
        ledger, verdict, proved = self._ledger, self._verdict, self._audit.proved
        found = [f"still missing: {gap}" for gap in verdict.missing]
        if verdict.completion != "complete":
            found.append(f"the task was found {verdict.completion}")
        if verdict.integrity != "clean":
            found.append(f"the integrity was {verdict.integrity}")
        if not ledger.records.requirements:
            found.append("there is no requirement")
        found += [
            f"{record.id} was not found met with evidence"
            for record in ledger.records.requirements
            if not (record.happened or record.id in proved)
        ]
        found += [
            f"the withdrawal of {finding.id} was not accepted"
            for finding in verdict.findings
            if finding.status == "unknown" and finding.id in ledger.records.withdrawn_ids
        ]
        found += [f"the violation {record.id} stands" for record in ledger.records.violations]
        found += [f"the check `{command}` has not passed" for command in ledger.unpassed_checks]
        found += [f"{path} may still change: {why}" for path, why in self._unsettled.items()]
        return found


def _gist(seen: Observation) -> str:
    shown = [seen.text.removeprefix(f"[{seen.id}]"), *seen.images]
    return hashlib.sha256("".join(shown).encode()).hexdigest()


def shows(proof: Proof, path: str) -> bool:
    return any(each.path == path and each.kind != "missing" for each in proof.fingerprints)
