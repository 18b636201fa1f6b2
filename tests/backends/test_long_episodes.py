"""An episode may outgrow any one request."""

import re

import pytest

from longdesk.agent.backends.claude import adapter as claude
from longdesk.agent.backends.handover import IMAGE_LEFT_OUT, WARNING, Limits
from longdesk.agent.scripted import Reply, ToolCall, in_order
from tests.support.episodes import (
    BRIEF,
    REPORT,
    Screen,
    Shell,
    bash,
    click,
    make_episode,
    picture,
    shade_of,
)

OPUS = "anthropic:claude-opus-5-6"


def clicker(screen, steps):
    """Clicks `steps` times, checks that it sees the screen as it is, and notes when warned."""

    def script(request):
        done = len(screen.done)
        shown = request.results[-1].images if request.turn else request.brief_images
        assert [shade_of(image) for image in shown] == [done % 256]
        note = f"The total was {done * 7}." if WARNING in request.remark else ""
        return Reply([click(done, 0) if done < steps else REPORT], note)

    return script


@pytest.mark.slow
@pytest.mark.parametrize("spec", [OPUS, "anthropic:claude-haiku-4-5"])
def test_300_steps_break_none_of_the_apis_limits(run, server, spec):
    screen = Screen((320, 200))
    assert run(spec, screen, clicker(screen, 300)).finished
    assert screen.done == [(x, 0) for x in range(300)]
    assert server.refusals == []


def test_a_fresh_conversation_holds_the_brief_the_note_and_the_steps(run, server):
    screen = Screen()
    run(OPUS, screen, clicker(screen, 12), max_images=10)
    warned, fresh = server.requests[8:10]
    assert (warned.remark, fresh.turn) == (WARNING, 0)
    assert fresh.brief.startswith(BRIEF)
    assert "The total was 56." in fresh.brief
    assert all(re.search(rf"\[{x}, 0\].*\[step {x + 1}\]", fresh.brief) for x in range(9))


def test_a_fresh_conversation_shows_the_screen_even_after_a_turn_without_one(run, server):
    screen = Screen()
    screen.after_turn = lambda: None
    look = ToolCall("zoom", {"region": [0, 0, 9, 9]})
    run(OPUS, screen, in_order(look, look, look, REPORT), max_images=3)
    assert [shade_of(image) for image in server.requests[-1].brief_images] == [0, 200]


def test_heavy_screenshots_start_a_fresh_conversation_in_time(run, server, monkeypatch):
    monkeypatch.setattr(claude, "MAX_IMAGE_BYTES", 1_000_000)
    screen = Screen(noise_bytes=200_000)
    run(OPUS, screen, clicker(screen, 10))
    sizes = [int(request.headers["content-length"]) for request in server.requests]
    assert 800_000 < max(sizes) < 1_020_000


def test_long_output_stays_within_a_small_context(connect, server, tmp_path):
    adapter = connect("openai:text-only")
    adapter.check()
    server.script = in_order(*(bash(f"{n} " + "x" * 8000) for n in range(20)), REPORT)
    adapter.run(make_episode(tmp_path, shell := Shell()))
    assert len(shell.done) == 20
    assert server.refusals == []


def test_one_turn_with_too_many_images_keeps_the_newest():
    first, second, third = (picture(shade, (8, 8)) for shade in range(3))
    kept = Limits(tokens=1000, images=2).trimmed(["a", first, "b", second, third])
    assert kept == ["a", IMAGE_LEFT_OUT, "b", second, third]
