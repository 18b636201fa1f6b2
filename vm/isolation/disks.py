"""Deletes what a guest has written on the host's disk."""

import shutil
import subprocess
from pathlib import Path


def remove_tree(folder: Path) -> None:
    try:
        shutil.rmtree(folder)
    except (PermissionError, RecursionError):
        # A guest can leave folders that their owner cannot enter, or that nest without end.
        subprocess.run(["chmod", "-R", "u+rwX", "--", folder], capture_output=True)
        subprocess.run(["rm", "-rf", "--", folder], capture_output=True, check=True)
