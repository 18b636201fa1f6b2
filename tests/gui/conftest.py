import pytest

from tests.support.desk import Desk, Events


@pytest.fixture(scope="module")
def shared_desk(shared_computer, tmp_path_factory):
    return Desk(shared_computer, tmp_path_factory.mktemp("episodes"))


@pytest.fixture
def desk(shared_desk):
    """A new episode on the module's desktop."""
    fresh = shared_desk.but()
    yield fresh
    fresh.tools.close(finished=True)


@pytest.fixture(scope="module")
def event_window(shared_desk):
    return Events(shared_desk)


@pytest.fixture
def events(event_window, desk):
    event_window.clear()
    return event_window


@pytest.fixture
def layout(desk):
    """Sets a keyboard layout for one test."""

    def choose(name):
        desk.sh(f"setxkbmap {name} -option grp:sclk_toggle")

    yield choose
    desk.sh("setxkbmap us -option ''")
