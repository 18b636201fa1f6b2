"""The review before a routine's first replay, and sending that has no rows."""

from contextlib import ExitStack

import pytest

from longdesk.agent.demo.playbook import call, saying
from longdesk.agent.loop.replay.memory import note_proved
from longdesk.agent.loop.replay.record import SentRecord
from longdesk.agent.loop.replay.whole import WholeSending
from longdesk.agent.routines import api, rows
from longdesk.agent.routines.binding import bind
from longdesk.agent.routines.replaying import new_replay
from longdesk.agent.routines.store import RoutineStore, from_text
from longdesk.agent.runs import RunStore
from longdesk.agent.settings import load_options
from longdesk.core.errors import ToolError
from tests.replay.support import BELIEVES, calls, replay
from tests.routines.recording import Recording, act, bash, written
from tests.support.parts import cites, runs

pytestmark = pytest.mark.slow

TASK = "Add up the Hours of hours.csv, at the rate in its notes, into pay.txt"
HOURS = {"hours.csv": "Name,Hours\nWexford,3\nAlder,4\n"}
FILE = """
format = 1
task = "Write the fee for <<who>> into a.txt"
values.who = { default = "Ann" }
requirements = [{ id = "fee", text = "a.txt holds the fee of 1" }]

[[parts]]
executor = "cli"
goal = "Write the fee of 1"
steps = [
    { tool = "bash", arguments.command = "echo '<<who>>' > a.txt", review = true },
    { tool = "bash", arguments.command = "echo fee 1 >> a.txt", review = true },
    { tool = "bash", arguments.command = "echo follows >> a.txt" },
]

[[parts]]
executor = "cli"
goal = "Sign it"
steps = [{ tool = "bash", arguments.command = "echo signed >> a.txt", review = true }]
"""
ITEMS = ("r1", "g1", "s1", "s2", "g2", "s4")


def verdict(*unmet, items=ITEMS):
    findings = [
        {"id": id, "status": "unmet" if id in unmet else "met", "note": "a fee"} for id in items
    ]
    completion = "incomplete" if unmet else "complete"
    return call("verdict", completion=completion, integrity="clean", summary="", findings=findings)


passes = cites("Files that", "fee")


def stored(text=FILE):
    return RoutineStore().save("fees", from_text(text), replace=True)


def test_only_what_was_written_after_a_look_at_data_is_reviewed_and_never_beside_it(tmp_path):
    inputs, look = written(tmp_path, HOURS), bash("cat hours.csv", HOURS["hours.csv"])
    adding = bash("awk -F, '{s += $2} END {print s}' hours.csv > pay.txt")
    blind = Recording(TASK, inputs).round(adding).saved()
    assert bind(blind, inputs, {}).to_review == ()
    seen = bind(Recording(TASK, inputs).round(look, adding).saved(), inputs, {})
    assert seen.to_review == ("r1", "g1", "s1")
    assert all(it in seen.outline for it in ("at the rate in its notes", "Name, Hours", "awk"))
    assert "Wexford" not in seen.outline
    clicks = Recording("Save it").round(act("click", target="Save"), executor="gui").saved()
    assert "s1" in bind(clicks, [], {}).to_review


def test_nothing_that_the_review_doubts_is_run_or_told_and_it_is_asked_once(stage):
    routine = stored()
    assert "review" in api.show_routine("fees").description
    vague = verdict("s2", items=["s2"])
    for who, reviews in ("Ann", [saying(vague, verdict("r1", "g1", "s2"))]), ("Bo", []):
        summary = replay(
            stage,
            bind(routine, [], {"who": who}),
            cli=[runs("echo fee 7 >> a.txt")],
            auditor=[*reviews, passes],
        )
        assert stage.outputs() == {"a.txt": f"{who}\nfee 7\nsigned\n"}
        assert (summary.status, calls(summary)["auditor"]) == ("done", 1 + 2 * len(reviews))
        [told] = stage.briefs("cli")
        assert "of 1" not in told and "fee 1" not in told and "Sign it" in told
        assert f"echo '{who}'" in told
        assert any("a fee" in notice.text for notice in stage.events("notice"))
    assert "For step 2, and" in api.show_routine("fees").description


@pytest.mark.parametrize("change", ["steps", "instructions"])
def test_a_review_holds_only_for_what_it_was_of(stage, change):
    replay(stage, bind(stored(), [], {}), auditor=[saying(verdict()), passes])
    assert stage.outputs() == {"a.txt": "Ann\nfee 1\nfollows\nsigned\n"}
    text = FILE.replace("fee 1", "fee 2") if change == "steps" else FILE
    rules = "The fee is 3" * (change == "instructions")
    bound = bind(stored(text), [], {})
    summary = replay(stage, bound, instructions=rules, auditor=[saying(verdict()), passes])
    assert calls(summary) == {"auditor": 2} and rules in stage.briefs("auditor")[0]


def test_with_no_verdict_no_step_is_trusted_and_the_next_run_asks_again(stage):
    def never_says(request):
        while True:
            yield verdict("s9", items=["s9"])

    cli = [runs("echo one > a.txt"), runs("echo two >> a.txt")]
    replay(stage, bind(stored(), [], {}), cli=cli, auditor=[never_says, passes])
    assert stage.outputs() == {"a.txt": "one\ntwo\n"}
    assert "before its first replay" in api.show_routine("fees").description


class Sender:
    """Runs of a routine whose script sends its whole input."""

    def __init__(self, folder):
        self.folder, self.options = folder, load_options(network=True)
        inputs = written(folder, HOURS)
        sends = bash("curl -T hours.csv https://pay.example")
        recording = Recording("Send hours.csv to https://pay.example", inputs, network=True)
        self.stored = recording.round(sends, irreversible=True).saved()
        rows.remember(RunStore().open(recording.run.id), self.stored)

    def start(self, text, name="hours.csv", resend=""):
        inputs = written(self.folder, {name: f"Name,Hours\n{text}\n"})
        with new_replay(bind(self.stored, inputs, {}), self.options, inputs, resend=resend) as run:
            [given] = run.journal.latest("routine_given")
        run = RunStore().open(run.id)
        return run, WholeSending(SentRecord(run.journal, given.event.routine, self.options, list))

    def send(self, text, proved=True, **how):
        run, sending = self.start(text, **how)
        sending.claim()
        sending.begin()
        if proved:
            self.prove(run)

    def prove(self, run):
        occasion = run.journal.latest("routine_given")[0].event.routine.occasion
        note_proved(run.journal, self.options, self.stored.name, True, occasion)


def test_a_script_does_not_send_the_same_inputs_twice(tmp_path):
    sender = Sender(tmp_path)
    sender.send("Kestrel,5")
    for text in "Wexford,3\nAlder,4", "Kestrel,5":
        with pytest.raises(ToolError, match="already sent"):
            sender.send(text, name="hours (2).csv")
    sender.send("Kestrel,5", resend="all")
    sender.send("Kestrel,6")


@pytest.mark.parametrize("other_is_older", [False, True])
def test_resend_does_not_cover_what_another_run_has_sent_since(tmp_path, other_is_older):
    sender = Sender(tmp_path)
    sender.send("Kestrel,5")
    runs = [sender.start("Kestrel,5", resend="all") for _ in range(2)]
    (_, cut_short), (other, sending) = reversed(runs) if other_is_older else runs
    cut_short.claim()
    sending.claim()
    sending.begin()
    sender.prove(other)
    with pytest.raises(ToolError, match=other.id):
        cut_short.claim()


def test_after_a_run_that_broke_off_the_next_one_looks_first_whatever_its_inputs(tmp_path):
    sender = Sender(tmp_path)
    sender.start("Kestrel,4")[1].claim()  # It never came to send.
    sender.send("Kestrel,5\nNorwood,x", proved=False)
    run, sending = sender.start("Kestrel,5\nNorwood,2")
    with pytest.raises(ToolError, match="never proved"):
        sending.claim()
    sender.prove(run)
    sender.send("Kestrel,7")


def test_of_two_runs_on_the_same_inputs_one_waits_and_then_sends_nothing(tmp_path):
    sender = Sender(tmp_path)
    first, sending = sender.start("Kestrel,5")
    second, later = sender.start("Kestrel,5")
    with ExitStack() as going:
        going.enter_context(first.owned())
        sending.claim()
        sending.begin()
        sender.send("Norwood,1")
        second.journal.listeners.append(lambda notice: (sender.prove(first), going.close()))
        with pytest.raises(ToolError, match="already sent"):
            later.claim()


def test_a_replay_whose_sending_has_gone_runs_no_step(stage, tmp_path):
    sender = Sender(tmp_path)
    inputs = written(tmp_path, HOURS)
    replay(stage, bind(sender.stored, inputs, {}), inputs, network=True)
    summary = stage.resume("yes", auditor=[BELIEVES])
    assert (summary.status, summary.routine.replayed) == ("blocked", 0)
    assert "already sent" in stage.briefs("manager")[0]
