"""Deletes what a guest has written on the host's disk."""

import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

from longdesk.core.files import any_length, unlink


def remove_tree(folder: Path) -> None:
    try:
        shutil.rmtree(any_length(folder), onerror=_try_harder)
    except (PermissionError, RecursionError):
        if not shutil.which("chmod"):
            raise
        # A guest can leave folders that their owner cannot enter, or that nest without end.
        subprocess.run(["chmod", "-R", "u+rwX", "--", folder], capture_output=True)
        subprocess.run(["rm", "-rf", "--", folder], capture_output=True, check=True)


def _try_harder(act: object, path: str, failure: Any) -> None:
    if act is not os.unlink:
        raise failure[1]
    unlink(path)
