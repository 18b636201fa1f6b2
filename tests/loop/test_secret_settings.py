"""The user's own words may hold a secret's value."""

from tests.loop.parts import checks, executes, requirements, runs, says_done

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
