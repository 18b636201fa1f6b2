"""Installs OSWorld's evaluators apart from longdesk: they pin old libraries, and some are AGPL."""

import hashlib
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import platformdirs
from filelock import FileLock

from longdesk.core.errors import LongdeskError
from longdesk.core.text import one_line

RELEASE = "desktop-env==1.0.2"
REQUIREMENTS = Path(__file__).with_name("requirements.txt")
PYTHONS = ((3, 11), (3, 12))  # those for which NumPy 1 has wheels


def environment_folder() -> Path:
    """Named after what it holds, so that an upgrade of longdesk never meets a stale one."""
    wanted = hashlib.sha256(RELEASE.encode() + REQUIREMENTS.read_bytes()).hexdigest()[:12]
    return platformdirs.user_cache_path("longdesk") / "evaluators" / wanted


def is_installed() -> bool:
    folder = environment_folder()
    return (folder / "complete").exists() and (folder / "bin/python").exists()


def ensure_environment(say: Callable[[str], None] = lambda text: None) -> Path:
    """The Python that can import `desktop_env`."""
    folder = environment_folder()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not is_installed():
            say(f"Installing OSWorld's evaluators ({RELEASE}, about 1.3 GB) in {folder}")
            shutil.rmtree(folder, ignore_errors=True)
            _install(folder)
            (folder / "complete").touch()
    return folder / "bin/python"


def _install(folder: Path) -> None:
    python = folder / "bin/python"
    uv = shutil.which("uv", path=Path(sys.executable).parent) or shutil.which("uv")
    suits = sys.version_info[:2] in PYTHONS
    if suits:
        _run(sys.executable, "-m", "venv", *(["--without-pip"] if uv else []), folder)
    elif uv:
        _run(uv, "venv", "--quiet", "--no-project", "--python", ">=3.11,<3.13", folder)
    else:
        raise LongdeskError(
            "OSWorld's evaluators need Python 3.11 or 3.12. Install uv, which fetches one, "
            "or name an environment that has them with --evaluator-python."
        )
    installer: list[str | Path] = (
        [uv, "pip", "install", "--quiet", "--python", python]
        if uv
        else [python, "-m", "pip", "install", "--quiet", "--no-compile"]
    )
    _run(*installer, "-r", REQUIREMENTS)
    _run(*installer, "--no-deps", RELEASE)
    # Proves the installation, and compiles what is used: jobs see the folder read-only.
    _run(python, "-I", Path(__file__).with_name("worker.py"), "--import-only")


def _run(*command: str | Path) -> None:
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", umask=0o022
    )
    if done.returncode:
        cause = one_line(done.stderr[-600:], 600)
        raise LongdeskError(f"OSWorld's evaluators could not be installed: {cause}")
