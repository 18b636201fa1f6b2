"""The first command, with what older systems have."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.tasks import make_tree

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.slow
def test_the_script_is_found_through_links_with_a_readlink_that_has_no_options(tmp_path):
    plain = f'#!/bin/sh\ncase $1 in -*) exit 1;; esac\nexec {shutil.which("readlink")} "$1"\n'
    make_tree(tmp_path, {"my bin/readlink": plain})
    (tmp_path / "my bin/readlink").chmod(0o755)
    (tmp_path / "first").symlink_to(ROOT / "scripts/longdesk")
    (tmp_path / "my bin/longdesk").symlink_to("../first")
    path = {"PATH": f"{tmp_path / 'my bin'}:{os.environ['PATH']}"}
    path["HOME"] = os.environ["LONGDESK_TEST_REAL_HOME"]  # for the user's index settings
    said = subprocess.check_output(["longdesk", "--version"], env=os.environ | path, text=True)
    assert said.startswith("longdesk ")
