"""Trials on five apps in your copy of WebArena-Infinity. Its other apps are kept for measuring.

LONGDESK_TEST_INFINITY=PATH scripts/test tests/web_suites/test_infinity.py -m optional
"""

import os
import re
from pathlib import Path

import pytest

from tests.support.web_suites import listed, opened

pytestmark = pytest.mark.optional
GMAIL, LINEAR, MAIL = "gmail", "linear-account-settings", "superhuman-general"
SLIDES, CAREERS = "figma-slides", "handshake-career-exploration"
# A name is clicked. A pair is a field and its value. A pattern is a control's line in a listing.
ANSWERS = {
    (GMAIL, "e1"): [re.compile("email-star.*Q1 Product Roadmap Review")],
    (GMAIL, "e2"): [re.compile('"Bonjour')],
    (LINEAR, "e1"): ["Preferences", "System", "Dark"],
    (LINEAR, "e2"): ["Preferences", "pref-convert-emojis"],
    (LINEAR, "e5"): ["Preferences", "pref-auto-assign-create"],
    (LINEAR, "e4"): ["Edit Username", (re.compile("field"), "amorgan"), "Save"],
    (MAIL, "e1"): [re.compile('button "Star".*Emily Rodriguez.*Term Sheet')],
    (MAIL, "e4"): ["Settings", re.compile('"Light'), "Dark"],
    (SLIDES, "e4"): ["Share", re.compile("button.*Tom Nguyen")],
    (CAREERS, "e1"): [re.compile('button "Employers'), re.compile('"Follow".*Spotify')],
    (CAREERS, "e2"): [re.compile('button "Employers'), re.compile('"Following".*Stripe')],
    (CAREERS, "e5"): ["Events", re.compile("RSVP.*Markets.*JPMorgan")],
}
UNTOUCHED = {MAIL: "e3 e8 m9 m13 m14 h46", SLIDES: "e19", CAREERS: "e15 m4 h17"}
"""Those that pass as the app begins, at commit 1ca77813. A job refuses them."""


def folder_of(app):
    return Path(os.environ["LONGDESK_TEST_INFINITY"], "apps", app)


def named(desk, target):
    if isinstance(target, str):
        return target
    listing = desk.do("find_controls", query=re.findall(r"\w+", target.pattern)[-1]).text
    found = re.search(rf"(@\d+) .*{target.pattern}", listing)
    assert found, listing
    return found[1]


@pytest.mark.parametrize(("app", "task"), ANSWERS)
def test_a_scripted_answer_scores(tmp_path, app, task):
    with opened(folder_of(app), f"{app}/task_{task}", tmp_path) as desk:
        for step in ANSWERS[app, task]:
            if isinstance(step, tuple):
                desk.do("fill", fields=[{"target": named(desk, step[0]), "value": step[1]}])
            else:
                desk.click(named(desk, step))
        score = desk.score()
    assert score.value == 1, score


@pytest.mark.parametrize("app", [GMAIL, LINEAR, MAIL, SLIDES, CAREERS])
def test_every_task_loads_and_few_pass_untouched(tmp_path, app):
    entries = listed(folder_of(app))
    assert [entry.problem for entry in entries.values() if not entry.task] == []
    with opened(folder_of(app), next(iter(entries)), tmp_path) as desk:
        verdicts = {it.id: desk.evaluator.app.verdict(it.task.verify) for it in entries.values()}
    assert [why for _, why in verdicts.values() if "raised" in why] == []
    assert [id[5:] for id, (passed, _) in verdicts.items() if passed] == UNTOUCHED.get(
        app, ""
    ).split()
