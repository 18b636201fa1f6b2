"""The user's own words may hold a secret's value."""

from longdesk.agent.journal.events import Configured
from longdesk.agent.runs import RunStore
from longdesk.agent.settings import load_options
from tests.support import journal_file
from tests.support.parts import checks, executes, requirements, runs, says_done

VALUE = "Zq7Xw $(x) Kp9Vj"
PLAY = {
    "secrets": ["PW"],
    "manager": [executes(new=requirements(r1="a.txt holds the password"), last=True)],
    "cli": [runs('echo "${PW}" > a.txt')],
    "auditor": [checks(r1=("a.txt", "${PW}"))],
}


def assert_not_kept(stage):
    assert not any(b"Zq7" in path.read_bytes() for path in stage.run.folder.glob("journal*"))
    assert not any("Zq7" in str(request.body) for request in stage.server.requests)


def test_a_check_works_with_the_value_and_is_stored_without(stage, monkeypatch):
    monkeypatch.setenv("PW", VALUE)
    given = [f"grep -qxF '{VALUE}' a.txt", "grep -qxF ${PW} a.txt"]
    assert stage.play(checks=given, **PLAY).status == "done"
    assert (
        stage.resume(checks=[f"! grep -F '{VALUE}' a.txt"], manager=[says_done()]).status
        == "blocked"
    )
    assert_not_kept(stage)


def test_a_protected_path_may_hold_the_value(stage, monkeypatch):
    monkeypatch.setenv("PW", "Xdefaults")
    stage.play(protect=[".Xdefaults"], **PLAY | {"cli": [runs('echo > ".${PW}"')]})
    assert stage.events("damage_undone")[0].paths == ("/home/user/.${PW}",)
    assert stage.run.options.protect == (".${PW}",)


def test_a_run_that_was_stored_with_the_value_in_a_check_ends(stage, monkeypatch):
    monkeypatch.setenv("PW", VALUE)
    options = load_options(secrets=["PW"], checks=[f"grep -qF '{VALUE}' a.txt"])
    stage.run = RunStore().create("Do the task", options)
    body = Configured(options=options.model_dump(mode="json")).model_dump_json()
    journal_file.execute(stage.run, "UPDATE events SET body = ? WHERE kind = 'configured'", body)
    assert stage.resume(**PLAY).status == "done"
