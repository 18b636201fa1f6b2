"""MiniWoB++ as a suite. Every page, and more answers: scripts/test tests/web_suites -m optional"""

import re

import pytest

from longdesk.agent.jobs.tasks.evaluator import EvaluatorError
from tests.support.desk import eventually
from tests.support.jobs import longdesk
from tests.support.web_suites import listed, opened
from tests.web import miniwob

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def pages():
    return miniwob.installed()


def answer(desk, name):
    pattern, script = miniwob.SCRIPTS[name]
    player = miniwob.Player(desk)
    script(player, *re.search(pattern, player.text()).groups())


def test_a_seed_gives_the_instruction_and_a_right_answer_scores(pages, tmp_path):
    with opened(pages, "miniwob/login-user", tmp_path, repeat=3, seed="5") as desk:
        told = desk.evaluator.instruction
        answer(desk, "login-user")
        assert desk.score().value == 1
    with opened(pages, "miniwob/login-user", tmp_path, seed="7") as desk:
        assert desk.evaluator.instruction == told and "username" in told
        assert desk.score().value == 0


def test_the_first_answer_is_the_only_one_and_no_reward_shows(pages, tmp_path):
    with opened(pages, "miniwob/enter-text", tmp_path) as desk:
        assert "reward" not in desk.text()
        key = desk.click("Submit")
        eventually(lambda: "is over" in desk.text())
        desk.press("F5")
        eventually(lambda: "is over" in desk.text())
        assert not re.search(r"reward|-1\.0", desk.text() + key.text)
        score = desk.score()
    assert (score.value, score.parts[0].note) == (0, "raw reward -1")


def test_a_bad_setting_is_named(pages):
    done = longdesk("check", pages.parents[1], "--set", "mode=exam")
    assert done.returncode == 2 and "mode" in done.stderr


@pytest.mark.optional
@pytest.mark.parametrize("name", miniwob.SCRIPTS)
def test_a_scripted_answer_scores(pages, tmp_path, name):
    with opened(pages, f"miniwob/{name}", tmp_path) as desk:
        answer(desk, name)
        assert desk.score().value == 1


@pytest.mark.optional
@pytest.mark.timeout(3600)
def test_every_page_starts_and_scores_nothing_untouched(pages, tmp_path):
    def fault(name):
        try:
            with opened(pages, name, tmp_path) as desk:
                told = desk.evaluator.instruction.rpartition("\n")[2].strip()
                return desk.score().parts[0].note != "no answer was given" or not told
        except EvaluatorError as error:
            return str(error)

    assert {name: found for name in listed(pages) if (found := fault(name))} == {}
