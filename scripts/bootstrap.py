"""Make or refresh the checkout's Python environment, with nothing but the standard library.

It starts on any Python from 3.8 on, as macOS and older Linux systems have no newer one.
"""

import hashlib
import importlib.util
import os
import shlex
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PINS = ROOT / "constraints.txt"
FOLDERS = ("agent", "auditors", "core", "documents", "executors", "vm")
WINDOWS = sys.platform == "win32"
NEWER_PYTHONS = ("python3.12", "python3.13", "python3.11", "python3.14")


def program(name: str, environment: Path = VENV) -> Path:
    return environment / (f"Scripts/{name}.exe" if WINDOWS else f"bin/{name}")


def run(*command: object) -> None:
    # Standard output belongs to the command that the user typed.
    if subprocess.run([str(word) for word in command], stdout=sys.stderr, cwd=ROOT).returncode:
        sys.exit(f"longdesk: set-up failed at: {shlex.join(map(str, command))}")


def install_venv_module() -> None:
    """Debian and Ubuntu ship Python without the part that puts pip in an environment."""
    if not shutil.which("apt-get"):
        sys.exit("longdesk: this Python lacks the ensurepip module. Install it, then try again.")
    root = os.geteuid() == 0
    if not (root or shutil.which("sudo")):
        sys.exit("longdesk: run `apt-get install python3-venv` as root, then try again.")
    script = "apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y python3-venv"
    command = [*([] if root else ["sudo"]), "sh", "-c", script]
    print(f"longdesk needs python3-venv:\n  {shlex.join(command)}", file=sys.stderr)
    if not (root or os.environ.get("CI")):
        print("Run it now? [y/N] ", end="", file=sys.stderr, flush=True)
        if not sys.stdin.isatty() or input().strip().lower() not in ("y", "yes"):
            sys.exit("longdesk: run that command, then try again.")
    run(*command)


def wanted_state() -> str:
    """The editable install links each file, so a new file needs it made again.

    On Windows those are hard links, which a file that is replaced leaves behind.
    """
    names = sorted(
        f"{path} {path.stat().st_mtime_ns}" if WINDOWS and path.is_file() else str(path)
        for folder in FOLDERS
        for path in (ROOT / folder).rglob("*")
        if "__pycache__" not in path.parts
    )
    settings = b"".join(map(Path.read_bytes, (ROOT / "pyproject.toml", PINS, Path(__file__))))
    return hashlib.sha256(settings + "\n".join(names).encode()).hexdigest()


def uv_in(environment: Path) -> Path:
    if not program("uv", environment).exists():
        if importlib.util.find_spec("ensurepip") is None:
            install_venv_module()
        print("longdesk: making the Python environment in .venv", file=sys.stderr)
        run(sys.executable, "-m", "venv", environment)
        run(program("python", environment), "-m", "pip", "install", "--quiet", "uv")
    return program("uv", environment)


def newer_python() -> list:
    """The words that start one. If the system has none, uv downloads one for this user."""
    if program("python").exists():
        return [program("python")]
    for name in NEWER_PYTHONS:
        if shutil.which(name) and not subprocess.run([name, "-V"], capture_output=True).returncode:
            return [name]
    print("longdesk: this Python is older than 3.11, so uv gets a newer one", file=sys.stderr)
    uv = shutil.which("uv") or uv_in(VENV / "first")
    # In the checkout, it would take the unfinished .venv for a broken one.
    return [uv, "run", "--no-project", "--directory", ROOT.anchor, "--python", ">=3.11"]


def install(target: str) -> None:
    uv_install = (
        *(uv_in(VENV), "pip", "install", "--quiet", "--compile-bytecode"),
        *("--python", program("python"), "--constraints", PINS.name),
    )
    run(
        *(*uv_install, "--editable", target, "--reinstall-package", "longdesk"),
        *("--config-settings-package", "longdesk:editable_mode=strict"),
    )
    # pyautogui brings an older Xlib under the same name, and chance decides which is written last.
    run(*uv_install, "--no-deps", "--reinstall", "python-xlib")


def main(profile: str) -> None:
    if sys.version_info < (3, 11):
        run(*newer_python(), Path(__file__).resolve(), profile)
        return
    VENV.mkdir(exist_ok=True)
    stamp = VENV / f"{profile}.stamp"
    # SQLite's is the only lock that the standard library has on every system.
    with closing(sqlite3.connect(VENV / "bootstrap.lock", timeout=3600)) as lock:
        lock.execute("BEGIN EXCLUSIVE")
        state = wanted_state()
        if not stamp.exists() or stamp.read_text("ascii") != state:
            install(".[dev]" if profile == "dev" else ".")
        stamp.write_text(state, "ascii")
        (VENV / "user.stamp").write_text(state, "ascii")


if __name__ == "__main__":
    main(sys.argv[1])
