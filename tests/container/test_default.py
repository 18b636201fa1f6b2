"""Which machine a run gets when it names none, and what is said when none can work."""

import grp
import json
import os
import subprocess
import sys

import pytest

from longdesk.agent.cli.doctor import diagnosis
from longdesk.agent.runs import RunStore
from longdesk.agent.settings import load_options
from longdesk.core.errors import UsageError
from longdesk.vm.machines import default_machine
from longdesk.vm.machines.container.volumes import Owner
from tests.support.engine import docker_socket
from tests.support.harbor import docker_clients
from tests.support.parts import asks, checks, executes, finds_nothing, requirements, runs
from tests.support.stage import LONGDESK, longdesk
from tests.support.vms import machine_in

NO_NAMESPACES = ["bwrap", "--unshare-user", "--disable-userns", "--dev-bind", "/", "/"]


def without_namespaces(*arguments):
    command = [*NO_NAMESPACES, *LONGDESK, *arguments]
    return subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)


@pytest.fixture
def docker(podman, tmp_path, monkeypatch):
    """Its client needs no namespace, as the engine is outside."""
    with docker_socket(host_network=True) as variables:
        variables |= docker_clients(tmp_path) | {"LONGDESK_CONTAINER_ENGINE": "docker"}
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        yield


def test_with_no_user_namespaces_a_run_takes_a_container_and_stays_on_it(docker, stage):
    new = requirements(r1="b holds the host's name")
    stage.script(
        manager=[executes(new=new), asks("Go on?")],
        cli=[runs("hostname > a")],
        auditor=[finds_nothing()],
    )
    done = without_namespaces("run", "Do it", "--no-dashboard", "--json", "--check", "test -s b")
    assert done.returncode == 4 and "container on Docker" in done.stderr, done.stderr
    folder = RunStore().open(json.loads(done.stdout)["id"]).folder
    owner = Owner.of(folder / "machine")
    assert owner.volumes() and not owner.containers()

    assert load_options().machine == "sandbox"
    summary = stage.resume(
        "Yes",
        manager=[executes(ids=["r1"], last=True)],
        cli=[runs("cp a b")],
        auditor=[checks(r1=("b", "longdesk"))],
    )
    assert (summary.status, stage.outputs()["b"]) == ("done", "longdesk\n")
    assert longdesk("rm", summary.id, "--yes").returncode == 0
    assert owner.volumes() == []


@pytest.mark.slow
def test_with_no_engine_either_a_run_is_refused_with_both_remedies(stage):
    done = without_namespaces("run", "Do it", "--no-dashboard")
    assert done.returncode == 2 and "user namespaces" in done.stderr and "Podman" in done.stderr
    assert stage.server.requests == []


@pytest.mark.parametrize("system", ["darwin", "win32"])
def test_where_there_is_no_sandbox_the_default_is_a_container(monkeypatch, system):
    monkeypatch.setattr(sys, "platform", system)
    assert default_machine.__wrapped__() == "container"


def test_an_engine_that_is_missing_or_down_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("LONGDESK_CONTAINER_ENGINE", "no-engine")
    with pytest.raises(UsageError, match="needs no-engine"):
        machine_in(tmp_path, "container").check()
    monkeypatch.setenv("LONGDESK_CONTAINER_ENGINE", "podman")
    monkeypatch.setenv("CONTAINER_HOST", f"unix://{tmp_path}/absent.sock")
    with pytest.raises(UsageError, match=r"started.*absent\.sock"):
        machine_in(tmp_path, "container").check()


def test_an_image_is_not_built_unasked(podman, tmp_path):
    with pytest.raises(UsageError, match="setup --machine container:@localhost/absent"):
        machine_in(tmp_path, "container:@localhost/absent").check()


def test_only_the_user_grants_root_and_only_where_it_can_be_had(tmp_path, monkeypatch):
    with pytest.raises(UsageError, match="--root"):
        machine_in(tmp_path, "sandbox", root=True)
    (tmp_path / "longdesk.toml").write_text('machine = "container"\nroot = true\n')
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match="cannot set root"):
        load_options()


@pytest.mark.parametrize(
    ("group", "mode", "members", "remedy"),
    [
        (108, 0o660, [], "usermod -aG kvm ann"),
        (108, 0o660, ["ann"], "remedy: log in again"),
        (0, 0o600, [], "chgrp kvm"),
    ],
)
def test_doctor_tells_how_to_get_at_kvm(tmp_path, monkeypatch, group, mode, members, remedy):
    assert "firmware" in diagnosis.kvm_access(tmp_path / "kvm")
    entry = grp.struct_group(("kvm", "x", group, members))
    status = os.stat_result((mode, 0, 0, 1, 0, group, 0, 0, 0, 0))
    monkeypatch.setattr(grp, "getgrgid", lambda number: entry)
    monkeypatch.setenv("LOGNAME", "ann")

    class Closed(type(tmp_path)):
        def stat(self, **how):
            return status

    with pytest.raises(UsageError, match=remedy):
        diagnosis.kvm_access(Closed(tmp_path / "kvm"))
