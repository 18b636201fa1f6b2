import os
import subprocess
import sys

import pytest

from tests.support.ordinary_user import PROJECT, as_ordinary_user


@pytest.mark.slow
def test_local_works_for_an_ordinary_user(tmp_path):
    trial = ["pytest", "-q", "-p", "no:cacheprovider", f"--basetemp={tmp_path}/t"]
    become = as_ordinary_user(tmp_path, named=True)
    done = subprocess.run(
        [*become, sys.executable, "-m", *trial, "tests/desktops/as_a_user.py"],
        cwd=PROJECT,
        env={"PATH": os.environ["PATH"], "HOME": str(tmp_path), "LANG": "C.UTF-8"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
