"""Runs `checks.py` in a network of its own, on each kind of machine."""

import os
import subprocess
import sys

import pytest

from tests.network import world
from tests.support.containers import use_engine
from tests.support.ordinary_user import PROJECT, as_ordinary_user
from tests.support.vms import ensure_image

pytestmark = pytest.mark.slow


def check(folder, machine, *options, user=(), **variables):
    pytest_options = ["-q", "-p", "no:cacheprovider", f"--basetemp={folder}/tests", *options]
    checks = [sys.executable, "-m", "pytest", *pytest_options, "tests/network/checks.py"]
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), **variables}
    done = subprocess.run(
        [*world.within(folder), *user, *checks],
        cwd=PROJECT,
        env={**environment, "LONGDESK_TEST_MACHINE": machine},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, (done.stdout + done.stderr)[-9000:]


@pytest.mark.timeout(3600)
@pytest.mark.parametrize("chosen", ["not _app_", pytest.param("_app_", marks=pytest.mark.optional)])
def test_on_a_container(tmp_path, monkeypatch, chosen):
    use_engine(monkeypatch, *["desktop"] * (chosen == "_app_"))
    names = ("CONTAINERS_", "DOCKER_", "XDG_", "LONGDESK_TEST_ENGINE")
    engine = {name: value for name, value in os.environ.items() if name.startswith(names)}
    image = os.environ["LONGDESK_CONTAINER_IMAGE"]
    options = "-k", chosen, "tests/network/outbound_checks.py"
    check(tmp_path, f"container:@{image}", *options, **engine)


def test_on_an_ordinary_users_sandbox(tmp_path):
    check(tmp_path, "sandbox", user=as_ordinary_user(tmp_path))


@pytest.mark.timeout(3600)
@pytest.mark.parametrize("chosen", ["not _app_", pytest.param("_app_", marks=pytest.mark.optional)])
def test_on_qemu(tmp_path, chosen):
    ensure_image()
    check(tmp_path, "qemu", "-k", chosen, XDG_CACHE_HOME=os.environ["XDG_CACHE_HOME"])
