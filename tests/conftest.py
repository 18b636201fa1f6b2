import os

import pytest

import longdesk.vm.guest.desktop.x11.connection  # noqa: F401  (mends Xlib for tests that use it)
from longdesk.agent.backends.providers import PROVIDERS
from tests.support.sandbox import started_sandbox

MODEL_VARIABLES = (
    *"ANTHROPIC OPENAI CLAUDE CODEX AWS GOOGLE GCLOUD CLOUD_ML LONGDESK AZURE".split(),
    *(name for provider in PROVIDERS.values() for name in (*provider.keys, *provider.addresses)),
)
NOBODY_LISTENS = "http://127.0.0.1:9"
SLOW_FIXTURES = {"stage", "sandbox", "shared_computer", "browser", "headless", "libreoffice"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES & set(item.fixturenames) and not item.get_closest_marker("quick"):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session", autouse=True)
def no_real_models(tmp_path_factory):
    """No test can reach a real model, or the settings of whoever runs it."""
    with pytest.MonkeyPatch.context() as patch:
        # Downloads and images stay cached between runs, although the home is new.
        cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        patch.setenv("XDG_CACHE_HOME", cache)
        patch.setenv("LONGDESK_TEST_REAL_HOME", os.path.expanduser("~"))
        for name in list(os.environ):
            if name.startswith(MODEL_VARIABLES) and not name.startswith("LONGDESK_TEST"):
                patch.delenv(name)
        for name in ("DISPLAY", "WAYLAND_DISPLAY", "SSH_AUTH_SOCK", "XDG_CONFIG_HOME"):
            patch.delenv(name, raising=False)
        patch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("LONGDESK_HOME", str(tmp_path_factory.mktemp("state")))
        patch.setenv("LONGDESK_CONTAINER_ENGINE", "no-engine")  # But see support/containers.py.
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("NO_GCE_CHECK", "true")
        for name in ("LC_ALL", "LC_TIME", "LC_NUMERIC"):  # A run takes its locale from these.
            patch.delenv(name, raising=False)
        patch.setenv("LANG", "C.UTF-8")
        for provider in ("ANTHROPIC", "OPENAI"):
            patch.setenv(f"{provider}_API_KEY", "dummy-key")
            patch.setenv(f"{provider}_BASE_URL", NOBODY_LISTENS)
        for provider in PROVIDERS.values():  # or a short name would reach its usual address
            patch.setenv(provider.addresses[0], NOBODY_LISTENS)
        yield


@pytest.fixture(autouse=True)
def state_home(no_real_models, tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("state")
    monkeypatch.setenv("LONGDESK_HOME", str(folder))
    return folder


@pytest.fixture
def sandbox(tmp_path_factory):
    with started_sandbox(tmp_path_factory.mktemp("sandbox")) as machine:
        yield machine


@pytest.fixture
def computer(sandbox):
    return sandbox.start()


@pytest.fixture(scope="module")
def shared_computer(no_real_models, tmp_path_factory):
    with started_sandbox(tmp_path_factory.mktemp("sandbox")) as machine:
        yield machine.start()


@pytest.fixture
def server(monkeypatch):
    from longdesk.agent.scripted import ScriptedServer

    with ScriptedServer() as scripted:
        for name, value in scripted.environment().items():
            monkeypatch.setenv(name, value)
        yield scripted


@pytest.fixture
def stage(server):
    from tests.support.stage import Stage

    stage = Stage(server)
    yield stage
    assert server.refusals == []
    if stage.run:
        stage.run.close()
