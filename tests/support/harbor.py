"""Harbor needs Python 3.12, so its tests run in an environment of their own, made once."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from functools import cache
from pathlib import Path

import platformdirs
from filelock import FileLock

from tests.support.engine import BASE, cache_folder, environment, output_of, podman

ROOT = Path(__file__).resolve().parents[2]
UV = Path(sys.executable).with_name("uv")
HARBOR = "harbor==0.25.0"
COMPOSE = "docker-compose=5.5.1"
IMAGE = "localhost/longdesk-tests/python:1"
RECIPE = f"""FROM {BASE}
RUN apt-get update && apt-get install -y --no-install-recommends python3 procps
"""


@cache
def harbor_python():
    """A Python that has Harbor and all that longdesk depends on, but not longdesk itself."""
    needs = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    key = hashlib.sha256(repr([HARBOR, needs]).encode()).hexdigest()[:12]
    folder = platformdirs.user_cache_path("longdesk-tests", ensure_exists=True)
    venv = folder / f"harbor-{key}"
    python = venv / "bin/python"
    with FileLock(folder / "harbor.lock"):
        if not ((venv / "ready").exists() and python.exists()):
            _install(UV, "venv", "--clear", "--python", _base_python(folder), venv)
            _install(UV, "pip", "install", "--compile-bytecode", "--python", python, HARBOR, *needs)
            (venv / "ready").touch()
    return python


def build_image():
    """Containers have no network here, so what tasks would install is in their base."""
    with FileLock(cache_folder() / "harbor-image.lock"), tempfile.TemporaryDirectory() as folder:
        if not podman("images", "--quiet", IMAGE):
            Path(folder, "Dockerfile").write_text(RECIPE)
            building = ["podman", "build", "--network=host", "--tag", IMAGE, folder]
            output_of(building, environment("host"))


def docker_clients(settings):
    """Variables that give `docker compose`, with its settings in that empty folder."""
    wanted = [COMPOSE, *([] if shutil.which("docker") else ["docker-cli"])]
    prefix = cache_folder() / "-".join(wanted).replace("=", "-")
    with FileLock(cache_folder() / "compose.lock"):
        if not (prefix / "bin/docker-compose").exists():
            _install("micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", *wanted)
    (settings / "cli-plugins").mkdir()
    (settings / "cli-plugins/docker-compose").symlink_to(prefix / "bin/docker-compose")
    return {"DOCKER_CONFIG": str(settings), "PATH": f"{os.environ['PATH']}:{prefix}/bin"}


def _base_python(folder):
    """One that is installed already, else conda-forge's, else one that uv is left to fetch."""
    if sys.version_info >= (3, 12):
        return sys.executable
    if shutil.which("pyenv") and (found := _run("pyenv", "prefix", "3.12")).returncode == 0:
        return Path(found.stdout.strip(), "bin/python")
    if (found := _run(UV, "python", "find", "--system", ">=3.12")).returncode == 0:
        return found.stdout.strip()
    if shutil.which("micromamba"):
        prefix = folder / "python3.12"
        if not (prefix / "bin/python").exists():
            _install("micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", "python=3.12")
        return prefix / "bin/python"
    return "3.12"


def _run(*command):
    # Package clients keep their settings in the real home, which tests have replaced.
    home = os.environ.get("LONGDESK_TEST_REAL_HOME") or os.path.expanduser("~")
    return subprocess.run(
        command, env=os.environ | {"HOME": home}, cwd="/", capture_output=True, text=True
    )


def _install(*command):
    done = _run(*command)
    assert done.returncode == 0, f"Harbor's environment could not be made:\n{done.stderr}"
