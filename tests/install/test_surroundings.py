"""The program with a standard stream closed, or under a locale that is not UTF-8."""

import json
import os
import subprocess

import pytest

from longdesk.agent.runs import RunStore
from tests.support.parts import checks, executes, requirements, runs
from tests.support.stage import LONGDESK, Stage

ASCII = {"LC_ALL": "POSIX", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
pytestmark = pytest.mark.slow


@pytest.fixture
def stage(server):
    stage = Stage(server)
    stage.script(
        manager=[executes(ids=["r1"], new=requirements(r1="The note says 合計"), last=True)],
        cli=[runs("echo 合計 > note", summary="J'ai écrit 合計")],
        auditor=[checks(r1=("note", "合計"))],
    )
    return stage


@pytest.fixture(scope="module")
def latin_1(tmp_path_factory):
    folder, name = tmp_path_factory.mktemp("locales"), "fr_FR.ISO-8859-1"
    subprocess.run(["localedef", "-i", "fr_FR", "-f", "ISO-8859-1", folder / name], check=True)
    return {"LOCPATH": str(folder), "LC_ALL": name, "PYTHONUTF8": "0"}


def start(*arguments, closing="", variables=None, **options):
    command = ["sh", "-c", f'exec "$@" {closing}', "-", *LONGDESK, *arguments]
    environment = os.environ | (variables or {})
    return subprocess.run(command, env=environment, capture_output=True, input=b"", **options)


def test_a_run_needs_none_of_the_standard_streams(stage):
    assert start("run", "Write it", closing="<&- >&- 2>&-").returncode == 0
    assert RunStore().open("last").summary().status == "done"


@pytest.mark.parametrize("closing", ["<&-", ">&-", "2>&-"])
def test_an_error_keeps_its_exit_code_and_stays_off_standard_output(closing):
    done = start("show", "absent", "--json", closing=closing)
    assert (done.returncode, done.stdout) == (2, b"")


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_the_users_words_arrive_whole_in_another_locale(encoding, stage, latin_1, tmp_path):
    variables = ASCII if encoding == "utf-8" else latin_1
    task, check = "Écris le résumé", "test é = $(printf '\\303\\251')"
    words = ("run", task.encode(encoding), "--check", check.encode(encoding), "--json")
    done = start(*words, variables=variables)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["task"] == task
    assert task in stage.briefs("manager")[0]

    assert task.encode(encoding) in start("runs", variables=variables).stdout
    for command in (["show"], ["export"], ["export", "--format", "atif"]):
        assert start(*command, "last", variables=variables, cwd=tmp_path).returncode == 0
    assert "合計" in next(tmp_path.glob("*.html")).read_text("utf-8")
