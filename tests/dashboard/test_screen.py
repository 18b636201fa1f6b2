"""Frames and take-over on a real desktop. The test writes the journal in the agent's place."""

import io
import json
from contextlib import ExitStack

import pytest
from PIL import Image, ImageChops, ImageStat

from longdesk.agent.journal import events
from longdesk.agent.live import wire
from longdesk.agent.live.companion import companion
from tests.support.serving import PATIENCE_S, until
from tests.support.stories import Story, inbox


class Viewer:
    def __init__(self, connection):
        self.connection, self.screen, self.asked = connection, None, False

    def send(self, type, **fields):
        self.connection.send(json.dumps({"type": type, **fields}))

    def control(self):
        return json.loads(self.connection.recv(PATIENCE_S))

    def is_turned_away(self):
        told = self.control()
        return told["control"] == "none" and bool(told["problem"])

    def patch(self, patience=PATIENCE_S):
        """The size of the part that changed, or None if nothing did in that time."""
        if not self.asked:
            self.send("next")
        self.asked = True
        try:
            frame = self.connection.recv(patience)
        except TimeoutError:
            return None
        self.asked = False
        width, height, *corner = wire.PATCH.unpack_from(frame)
        self.screen = self.screen or Image.new("RGB", (width, height))
        self.screen.paste(part := Image.open(io.BytesIO(frame[wire.PATCH.size :])), corner)
        return part.size

    def shows(self, picture):
        return max(ImageStat.Stat(ImageChops.difference(self.screen, picture)).mean) < 1


@pytest.fixture
def story(shared_computer):
    story = Story()
    with companion(story.run, lambda: shared_computer):
        yield story


@pytest.fixture
def viewer(api, story):
    with ExitStack() as stack:
        yield lambda: Viewer(stack.enter_context(api.socket(story.run.id)))


def signals(story):
    return [kind for kind, _ in inbox(story.run)]


def test_only_changes_are_sent_and_a_viewer_that_fell_behind_catches_up(viewer, shared_computer):
    desktop, keen, late = shared_computer.desktop(), viewer(), viewer()
    assert keen.patch() == late.patch() == (1280, 800)
    desktop.open("xterm")
    until(lambda: keen.patch(1) is None and keen.shows(desktop.shot().picture))
    desktop.type("x")
    width, height = keen.patch()
    assert width * height < 2000
    assert not late.shows(desktop.shot().picture)
    late.patch()
    assert late.shows(desktop.shot().picture)


def test_input_counts_only_from_the_one_page_that_has_the_paused_machine(
    viewer, story, shared_computer
):
    desktop, first, second = shared_computer.desktop(), viewer(), viewer()
    desktop.move(5, 5)
    first.send("take_over")
    assert first.control()["control"] == "asked"
    first.send("move", x=100, y=100)
    first.patch()  # Its answer shows that the move has been dealt with.
    assert (desktop.position(), signals(story)) == ((5, 5), ["pause"])

    story.add(events.Paused(paused=True))
    assert first.control()["control"] == "yours"
    first.send("move", x=200, y=200)
    until(lambda: desktop.position() == (200, 200))
    second.send("move", x=300, y=300)
    second.send("hand_back")
    second.send("take_over")
    assert second.is_turned_away()
    assert (desktop.position(), signals(story)) == ((200, 200), ["pause", "took_over"])

    story.add(events.Paused(paused=False))
    assert first.is_turned_away()
    first.send("move", x=400, y=400)
    first.send("take_over")
    assert first.control()["control"] == "asked"
    assert desktop.position() == (200, 200)
