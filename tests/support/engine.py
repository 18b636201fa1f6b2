"""A Podman of the tests' own: its store is in the cache, and it never asks a registry."""

import json
import os
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import platformdirs
from filelock import FileLock

from longdesk.vm.machines.qemu.images import sources

BASE = "docker.io/library/debian:bookworm-slim"
"""Made here by mmdebstrap, under the name that users' engines fetch."""
# crun refuses hybrid control groups, and a test machine may have no systemd.
SETTINGS = """
[containers]
netns = {netns}
default_ulimits = []
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
exit_command_delay = 10
pull_policy = "never"
tmp_dir = {tmp}
"""
NO_BRIDGES = """
[network]
network_backend = "cni"
cni_plugin_dirs = ["/usr/share"]
"""
STORAGE = """
[storage]
driver = "overlay"
graphroot = {store}
rootless_storage_path = {store}
runroot = {run}
"""
NO_REGISTRIES = """
unqualified-search-registries = ["docker.io"]
[[registry]]
location = "docker.io"
blocked = true
"""


def cache_folder():
    return platformdirs.user_cache_path("longdesk-tests", ensure_exists=True)


def settings_in(folder, network="none"):
    """The variables that make Podman keep everything in `folder`.

    Unless `network` is "bridge", it refuses to make one, as it would for a build on the host.
    """
    folder.mkdir(parents=True, exist_ok=True)
    # Podman wants a short path for this, and notices a reboot by its being empty.
    run = Path("/dev/shm", f"longdesk-podman-{folder.stat().st_ino}")
    values = {"store": folder / "store", "run": run / "run", "tmp": run / "tmp"}
    values["netns"] = network
    settings = SETTINGS if network == "bridge" else SETTINGS + NO_BRIDGES
    files = {"CONF": settings, "STORAGE_CONF": STORAGE, "REGISTRIES_CONF": NO_REGISTRIES}
    for name, text in files.items():
        draft = folder / f"{name}.{os.getpid()}"
        draft.write_text(text.format(**{key: json.dumps(str(values[key])) for key in values}))
        draft.replace(folder / f"{name}.{network}")
    return {f"CONTAINERS_{name}": str(folder / f"{name}.{network}") for name in files}


@cache
def environment(network="none"):
    """For `podman`, and whatever starts it. `BASE` is there. Builds need "host" for apt."""
    variables = settings_in(cache_folder() / "podman", network)
    with FileLock(cache_folder() / "podman.lock"):
        if subprocess.run(
            ["podman", "image", "exists", BASE], env=os.environ | variables
        ).returncode:
            importing = ["podman", "import", "--change", "CMD=bash", base_archive(), BASE]
            output_of(importing, variables)
    return variables


def base_archive():
    archive = cache_folder() / "bookworm.tar"
    with FileLock(cache_folder() / "bookworm.lock"):
        if not archive.exists():
            draft = archive.with_name("draft.tar")
            options = ["--variant=apt", "--dpkgopt=force-unsafe-io"]
            options += [
                '--aptopt=Acquire::Check-Date "false"'
            ]  # A test machine's clock may be off.
            output_of(["mmdebstrap", *options, "bookworm", draft, *sources()])
            draft.rename(archive)
    return archive


def output_of(command, variables=None, **options):
    merged = os.environ | (variables or {})
    done = subprocess.run(command, env=merged, capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command}: {done.stdout[-2000:]}{done.stderr[-2000:]}"
    return done.stdout.strip()


def podman(*arguments, **options):
    return output_of(["podman", *map(str, arguments)], environment(), **options)


@contextmanager
def docker_socket(*, host_network=False):
    """Gives the variables with which Docker's own clients reach that Podman.

    Its bridges and firewall rules stay in a network namespace of its own. With `host_network`,
    which a build that installs packages needs, ask only for the networks `none` and `host`.
    """
    apart = [] if host_network or os.geteuid() else ["unshare", "--net"]
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/docker.sock"
        serving = ["podman", "system", "service", "--time=0", f"unix://{path}"]
        with subprocess.Popen(
            ["setpriv", "--pdeathsig=TERM", *apart, *serving],
            env=os.environ | environment("host" if host_network else "bridge"),
            stdin=subprocess.DEVNULL,
        ) as service:
            try:
                with socket.socket(socket.AF_UNIX) as trial:
                    while trial.connect_ex(path):
                        assert service.poll() is None, "Podman's service did not start."
                        time.sleep(0.02)
                yield {"DOCKER_HOST": f"unix://{path}", "DOCKER_BUILDKIT": "0"}
            finally:
                service.terminate()
