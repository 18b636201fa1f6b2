"""Long trials: the container's tests on other engines, and the whole desktop image."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support import containers, engine
from tests.support.harbor import docker_clients
from tests.support.ordinary_user import PROJECT, USER_ID, as_ordinary_user
from tests.support.stage import eventually, longdesk
from tests.support.vms import opened, sh

pytestmark = [pytest.mark.optional, pytest.mark.usefixtures("podman")]

MACHINE = ["tests/container/test_machine.py", "tests/machines/test_contract.py", "-k", "container"]
NETWORK = ["tests/network/test_allow.py"]
OWN_IMAGE = """
FROM {base}
RUN userdel user && useradd --uid 1000 ann && install -d -o ann /app && install -d -m 777 /open \\
    && echo theirs > /opt/tool && ln -s /usr/bin/id /app/theirs
ENV PATH=/app:/usr/bin:/bin FLAVOUR=mint
VOLUME /data
USER ann
ENTRYPOINT ["false"]
"""


@pytest.fixture
def folder():
    """Its path is short enough for sockets."""
    with tempfile.TemporaryDirectory() as path:
        yield Path(path)


def saved_images(folder):
    names = engine.BASE, containers.installed(engine.BASE)
    engine.podman("save", "--multi-image-archive", "--output", folder / "images.tar", *names)
    return folder / "images.tar"


def run_tests(program, variables, tests, before=()):
    command = [*before, sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *tests]
    command.append("--tb=short")
    engine.output_of(command, variables | {"LONGDESK_TEST_ENGINE": program}, cwd=PROJECT)


def test_on_dockers_client_and_podmans_service(tmp_path):
    with engine.docker_socket(host_network=True) as variables:
        run_tests("docker", variables | docker_clients(tmp_path), MACHINE + NETWORK)


def test_on_rootless_podman(folder):
    """The account and its range of ids exist only in this test's view of /etc."""
    archive, variables = saved_images(folder), engine.settings_in(folder / "podman")
    lines = {"passwd": f"ann:x:{USER_ID}:{USER_ID}::{folder}:/bin/sh\n"}
    lines["passwd"] += Path("/etc/passwd").read_text()
    lines |= dict.fromkeys(("subuid", "subgid"), "ann:3000000:65536\n")
    for name, text in lines.items():
        (folder / name).write_text(text)
    mounts = "; ".join(f"mount --bind {folder}/{name} /etc/{name}" for name in lines)
    variables |= dict.fromkeys(("HOME", "XDG_CACHE_HOME", "XDG_RUNTIME_DIR", "TMPDIR"), str(folder))
    # When the namespace's first process ends, so does the one that Podman leaves behind.
    apart = ["unshare", "--mount", "--pid", "--fork", "--mount-proc", "sh", "-ec"]
    steps = f'podman load -qi {archive}; "$@"'
    before = [*apart, f'{mounts}; "$@"', "sh", *as_ordinary_user(folder), "sh", "-ec", steps, "sh"]
    run_tests("podman", variables, MACHINE, before)


def test_on_a_docker_daemon(folder):
    """Debian's, unpacked and not installed. It has a network namespace of its own."""
    unpacked = engine.cache_folder() / "dockerd"
    if not unpacked.exists():
        engine.output_of(["apt-get", "download", "docker.io", "containerd", "tini"], cwd=folder)
        for package in folder.glob("*.deb"):
            engine.output_of(["dpkg", "--extract", package, folder / "unpacked"])
        engine.output_of(["mv", folder / "unpacked", unpacked])
    path = f"{os.environ['PATH']}:{unpacked}/usr/bin:{unpacked}/usr/sbin"
    variables = {"PATH": path, "DOCKER_HOST": f"unix://{folder}/docker.sock"}
    variables |= {"DOCKER_CONFIG": str(folder), "DOCKER_BUILDKIT": "0"}
    (folder / "daemon.json").write_text(json.dumps({"deprecated-key-path": f"{folder}/key"}))
    places = {
        "data-root": "data",
        "exec-root": "run",
        "pidfile": "pid",
        "config-file": "daemon.json",
    }
    daemon = ["dockerd", "--bridge=none", "--iptables=false", "--ip-forward=false", "-l=error"]
    daemon += [f"--{name}={folder}/{place}" for name, place in places.items()]
    daemon += [f"--host={variables['DOCKER_HOST']}"]
    script = f"mount -t tmpfs none /run; mount -t tmpfs none /opt; exec {shlex.join(daemon)}"
    command = ["setpriv", "--pdeathsig=TERM", "unshare", "--net", "--mount", "sh", "-ec", script]
    with subprocess.Popen(command, env=os.environ | variables) as process:
        try:
            eventually(lambda: process.poll() or (folder / "docker.sock").exists())
            engine.output_of(["docker", "load", "--input", saved_images(folder)], variables)
            run_tests("docker", variables, MACHINE + NETWORK)
        finally:
            process.terminate()


def test_a_users_own_image_keeps_its_tools_and_opens_no_way_to_fake_a_check(tmp_path):
    (tmp_path / "Dockerfile").write_text(OWN_IMAGE.format(base=containers.installed(engine.BASE)))
    engine.podman("build", "--network=none", "--tag", "localhost/own", tmp_path)
    volumes = engine.podman("volume", "ls", "--quiet").split()
    with opened(tmp_path, "container:@localhost/own", confirm=lambda _: True) as machine:
        computer = machine.start()
        assert sh(computer, "theirs -un; echo $FLAVOUR; cat /opt/tool") == "user\nmint\ntheirs"
        assert computer.shell.run("touch /app/x || touch /open/x", timeout=60).exit_code
    new = set(engine.podman("volume", "ls", "--quiet").split()) - set(volumes)
    assert not [name for name in new if not name.startswith("longdesk-")]


def test_the_demo_runs_on_the_whole_desktop_image(monkeypatch):
    containers.use_engine(monkeypatch, "desktop")
    done = longdesk("demo", "--machine", "container", "--pace", "0", "--no-dashboard", "--json")
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert list(Path(result["outputs"]).rglob("*.*"))
    assert longdesk("rm", result["id"], "--yes").returncode == 0
