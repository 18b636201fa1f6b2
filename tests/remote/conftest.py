import pytest

from longdesk.agent.loop.control import Operator
from tests.support.hosts import far_side


@pytest.fixture
def home(tmp_path, monkeypatch):
    (tmp_path / "home/.ssh").mkdir(mode=0o700, parents=True)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="module")
def headless(tmp_path_factory):
    with far_side(tmp_path_factory.mktemp("headless"), desktops=0) as far:
        yield far


@pytest.fixture
def user():
    return Operator()
