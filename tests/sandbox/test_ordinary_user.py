"""Root's sandbox and an ordinary user's are built differently, so both are tested."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.ordinary_user import PROJECT, as_ordinary_user

HERE = Path(__file__)
OTHERS = sorted(path.name for path in HERE.parent.glob("test_*.py") if path != HERE)


def test_the_ordinary_user_is_not_root_and_can_run_longdesk(tmp_path):
    trial = "import os, longdesk.agent.cli; open('made', 'w'); print(os.geteuid())"
    command = [*as_ordinary_user(tmp_path), sys.executable, "-c", trial]
    user = int(subprocess.check_output(command, cwd=tmp_path))
    assert user != 0 and (tmp_path / "made").stat().st_uid == user


if os.geteuid() == 0:

    @pytest.mark.slow
    @pytest.mark.parametrize("name", OTHERS)
    def test_as_an_ordinary_user(name, tmp_path):
        options = ["-q", "-p", "no:cacheprovider", f"--basetemp={tmp_path}/tests"]
        done = subprocess.run(
            [
                *as_ordinary_user(tmp_path),
                sys.executable,
                "-m",
                "pytest",
                *options,
                HERE.parent / name,
            ],
            cwd=PROJECT,
            env={"PATH": os.environ["PATH"], "HOME": str(tmp_path), "LANG": "C.UTF-8"},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
