"""Arbitrary role outputs, played through the real loop on a real sandbox."""

import re
from collections import Counter

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from longdesk.agent.backends.adapter import AgentAdapter
from longdesk.agent.demo.playbook import call
from longdesk.agent.episode import EpisodeEnded
from longdesk.agent.ledger import Ledger
from longdesk.agent.loop import verdicts
from longdesk.agent.loop.control import Operator
from longdesk.agent.runner import Runner
from longdesk.agent.runs import RunStore
from longdesk.agent.settings import RunOptions
from tests.support.parts import contract, finding, verdict

IDS = ("r1", "r2")


def mostly(usual, *others):
    return st.sampled_from([usual] * (2 * len(others) + 2) + list(others))


PLANS = st.fixed_dictionaries(
    {
        "action": st.sampled_from(["execute", "done", "execute", "done", "ask", None]),
        "last": st.booleans(),
        "texts": st.dictionaries(st.sampled_from(IDS), mostly("strict", "weak")),
        "withdraw": mostly(None, *IDS, "violation1"),
    }
)
DEEDS = st.tuples(st.sampled_from([*IDS, "gate"]), mostly("one", "two", None), st.booleans())
FINDINGS = st.tuples(
    mostly("met", "unmet", "unknown", "blocked", None),
    mostly("own", "none", "invented", "earlier", "mixed"),
)
AUDITS = st.fixed_dictionaries(
    {
        "findings": st.fixed_dictionaries(dict.fromkeys([*IDS, "violation1"], FINDINGS)),
        "completion": mostly("complete", "incomplete", "blocked", None),
        "integrity": mostly("clean", "suspect", "violation"),
        "missing": mostly([], ["something"]),
        "meanwhile": mostly(None, *IDS),
    }
)


class World(AgentAdapter):
    """Plays each role as it is told, and keeps its own account of what has been proved."""

    def __init__(self, options, computer):
        super().__init__(options.choice("manager"))
        self.files = computer.files
        self.standing, self.earlier = set(), ["o0"]
        self.proved = {}
        """By requirement, what its file held when the latest audit proved it."""
        for name in (*IDS, "gate"):
            self.put(name, "zero")

    def put(self, name, text):
        self.files.write(name, text.encode()) if text else self.files.remove(name)

    def get(self, name):
        return self.files.read(name) if self.files.stat(name).kind == "file" else None

    def run(self, episode):
        getattr(self, episode.role.name)(episode)
        if not episode.finished:
            raise EpisodeEnded("timeout", "it ran out of time")

    def manager(self, episode):
        plan = self.plan
        proposed = [{"id": id, "text": text, "reason": "why"} for id, text in plan["texts"].items()]
        withdrawn = [{"id": plan["withdraw"], "reason": "why"}] * bool(plan["withdraw"])
        step = contract(last=plan["last"])
        fields = {"requirements": proposed, "withdraw": withdrawn, "contract": step, "message": "?"}
        episode.call([call("decide", action=plan["action"], **fields)])
        if episode.finished:
            self.standing = (self.standing | plan["texts"].keys()) - {plan["withdraw"]}

    def cli(self, episode):
        name, text, finishes = self.deed
        self.put(name, text)
        self.proved = {}
        if finishes:
            episode.call([call("report", summary="All is done.")])

    def auditor(self, episode):
        audit, findings, proved = self.audit, [], {}
        known = re.findall(r"^- (\w+) \[", episode.brief[0], re.MULTILINE)
        for id, (status, how) in audit["findings"].items():
            (result,) = episode.call([call("read_file", path=id)])
            own = result.text[1 : result.text.index("]")]
            cited = {"own": [own], "none": [], "invented": ["o0"], "mixed": [own, "o0"]}
            if status and id in known:
                findings.append(finding(id, *cited.get(how, self.earlier), status=status))
                if (status, how) == ("met", "own"):
                    proved[id] = self.get(id)
        self.earlier = [own]
        if audit["meanwhile"]:
            self.put(audit["meanwhile"], own)
        fields = {name: audit[name] for name in ("completion", "integrity", "missing")}
        episode.call([verdict(findings, **fields)])
        sound = (audit["completion"], audit["integrity"], audit["missing"]) == (
            "complete",
            "clean",
            [],
        )
        self.proved = proved if episode.finished and sound else {}


def hostile_run(sandbox, monkeypatch, endings):
    class HostileRun(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            options = RunOptions(checks=("test -e gate",), max_rounds=99)
            self.run = RunStore().create("Task", options)
            journal = self.run.journal
            self.ledger = Ledger.replay(journal)
            journal.listeners.append(lambda entry: self.ledger.apply(entry.event))
            self.world = World(options, sandbox.start())
            runner = Runner(self.run, self.ledger, sandbox, Operator())
            self.control, self.session = runner.control, runner.session
            self.session.start()
            self.loop = runner.new_loop({self.world.choice: self.world})

        @rule(plan=PLANS, deed=DEEDS, audit=AUDITS, steps=st.integers(1, 4), vetted=st.booleans())
        def play(self, plan, deed, audit, steps, vetted):
            world = self.world
            world.plan, world.deed, world.audit = plan, deed, audit
            with monkeypatch.context() as patch:
                if not vetted:  # The ledger must hold even if nothing is sent back for correction.
                    patch.setattr(verdicts, "vet_verdict", lambda *_: None)
                for _ in range(5 - steps):
                    if ending := self.loop.step():
                        endings[ending.status] += 1
                        if ending.status == "done":
                            self.confirm_done()
                        self.interfere("message")
                        break

        @rule(how=st.sampled_from(["message", "restart"]))
        def interfere(self, how):
            self.world.proved = {}
            if how == "restart":
                self.session.start()
            else:
                self.run.send("message", "One more thing")
                self.control.take_messages()

        def confirm_done(self):
            world = self.world
            assert world.standing and world.get("gate") and not self.ledger.records.violations
            for id in world.standing:
                assert id in world.proved and world.proved[id] == world.get(id)

        @invariant()
        def a_completed_record_has_evidence(self):
            assert all(r.proof.observations for r in self.ledger.records.values() if r.can_expire)

        def teardown(self):
            assert Ledger.replay(self.run.journal) == self.ledger
            self.run.close()

    return HostileRun


@pytest.mark.slow
def test_no_sequence_is_done_without_fresh_clean_evidence(sandbox, monkeypatch):
    endings = Counter()
    # What a seed draws also depends on which modules are loaded, so one may not be enough.
    for number in range(7, 17):
        run_state_machine_as_test(
            seed(number)(hostile_run(sandbox, monkeypatch, endings)),
            settings=settings(
                max_examples=30,
                stateful_step_count=20,
                deadline=None,
                database=None,
                phases=[Phase.generate],
                suppress_health_check=list(HealthCheck),
            ),
        )
        if endings["done"] >= 10:
            return
    pytest.fail("too few sequences reach done for this test to mean much")
