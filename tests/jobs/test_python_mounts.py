"""Confined task code gets its Python however that is linked, and nothing that lies beside it."""

import subprocess
import sys
from pathlib import Path

import pytest

from longdesk.agent.jobs.osworld.confined import UpstreamCode
from longdesk.vm.isolation.jail import system_mounts


@pytest.mark.parametrize("linked", ["program", "folder"])
def test_a_linked_python_runs_and_shows_nothing_beside_its_link(tmp_path, linked):
    real, local = Path(sys.executable).resolve(), tmp_path / "local"
    (local / "share").mkdir(parents=True)
    (key := local / "share/key").touch()
    if linked == "program":
        (local / "bin").mkdir()
        (base := local / "bin" / real.name).symlink_to(real)
    else:
        (local / "python").symlink_to(real.parents[1])
        base = local / "python/bin" / real.name
    subprocess.run([base, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    python = tmp_path / "venv/bin/python"
    confined = ["bwrap", "--unshare-all", *system_mounts(), *UpstreamCode(python).mounts()]
    look = f"import json, os; print(os.path.exists('{key}'))"
    done = subprocess.run([*confined, python, "-I", "-c", look], capture_output=True, text=True)
    assert done.stdout == "False\n", done.stderr
