import os
import shutil
import socket

import pytest

from longdesk.agent.backends.adapter import ModelChoice
from longdesk.agent.backends.registry import load_adapter
from tests.support.episodes import make_episode

pytest.register_assert_rewrite("tests.backends.contract")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Nothing here runs unless `tests.agents.programs` has set the stage."""
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    for program in ("claude", "codex"):
        assert shutil.which(program) == f"{os.environ['LONGDESK_TEST_PROGRAMS']}/{program}"
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(folder))
    return folder


@pytest.fixture(params=["claude-code", "codex"])
def spec(request):
    return request.param


@pytest.fixture
def adapter(spec, server):
    return load_adapter(ModelChoice(spec))


@pytest.fixture
def run(spec, server, tmp_path_factory):
    """Plays one episode of `toolbox` by `script`, and returns it."""

    def run(toolbox, script, budget=None, brief=None, model="", **options):
        server.script = script
        episode = run.episode = make_episode(tmp_path_factory.mktemp("run é"), toolbox, budget)
        episode.brief = brief or episode.brief
        load_adapter(ModelChoice(f"{spec}:{model}", **options)).run(episode)
        return episode

    return run
