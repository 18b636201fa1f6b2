"""The real Windows Python under Wine, with longdesk's wheel installed in it.

    python -m tests.support.wine longdesk --help     # or `python`, `notepad`, `cmd`

Python and the libraries are kept in the user's cache. Each checkout has a Wine prefix of its own
there, whose installed files follow the source.
"""

import compileall
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from longdesk.agent.cli.install import install_packages

ROOT = Path(__file__).resolve().parents[2]
UV = Path(sys.executable).with_name("uv")
REAL_HOME = os.environ.get("LONGDESK_TEST_REAL_HOME") or str(Path.home())
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or f"{REAL_HOME}/.cache", "longdesk-tests/wine")
PYTHON = CACHE / "python"
PACKAGES = {
    "wine": ("wine", "wine64"),
    "x86_64-w64-mingw32-ld": ("binutils-mingw-w64-x86-64",),
}
FOLDERS = ("agent", "auditors", "core", "documents", "executors", "vm")
# Rust's standard library wants this of Windows 10, and Wine 8 lacks it.
RANDOM_BYTES = "LIBRARY bcryptprimitives\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n"
# The models' SDKs set these where Python has them, and Wine 8 refuses them.
START_UP = "import socket\ndel socket.TCP_KEEPIDLE, socket.TCP_KEEPINTVL, socket.TCP_KEEPCNT\n"


def windows_path(path: Path | str) -> str:
    """Wine shows the whole file system as drive Z."""
    return "Z:" + str(Path(path).absolute()).replace("/", "\\")


def linux_path(path: str) -> Path:
    """The way back, for drive Z."""
    assert path[:2].upper() == "Z:", path
    return Path(path[2:].replace("\\", "/"))


class Wine:
    """Programs are named as on Windows: `longdesk`, `python`, `notepad`."""

    def __init__(self, display: str | None = None):
        self.prefix = CACHE / f"prefix-{_digest(str(ROOT).encode())}"
        self.drive_c = self.prefix / "drive_c"
        self.site_packages = self.drive_c / "venv/Lib/site-packages"
        self.environment = {
            "PATH": "/usr/bin:/bin",
            "HOME": str(self.prefix),
            "LANG": "C.UTF-8",  # for file names; Python's default encoding there stays cp1252
            "WINEPREFIX": str(self.prefix),
            "WINEPATH": r"C:\venv\Scripts",
            "WINEDEBUG": "-all",
            # With these off, Wine offers no downloads and writes no menu entries.
            "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe,winedbg.exe=d",
            **({"DISPLAY": display} if display else {}),
        }

    def start(self, *command, env: Mapping[str, str] = {}, **options) -> subprocess.Popen:
        """Python under Wine needs pipes on all three streams. They carry UTF-8 text by default."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        options = {**pipes, "encoding": "utf-8", "errors": "replace", **options}
        words = ["wine", *map(str, command)]
        return subprocess.Popen(words, env={**self.environment, **env}, **options)

    def run(self, *command, input: str = "", timeout=900, **options) -> subprocess.CompletedProcess:
        """Under Wine a daemon keeps its starter's pipes, so their end is not waited for."""
        with self.start(*command, **options) as process:
            try:
                said = process.communicate(input, 1)
            except subprocess.TimeoutExpired:
                said = _until_it_ends(process, time.monotonic() + timeout)
            finally:
                process.kill()
        return subprocess.CompletedProcess(command, process.returncode, *said)

    def output_of(self, *command, **options) -> str:
        done = self.run(*command, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def boot(self) -> None:
        """Wine's services would keep the pipes of whichever program started them."""
        self.prefix.mkdir(parents=True, exist_ok=True)
        self._quietly("wineserver", "--persistent")
        self._quietly("wine", "wineboot")
        if not self.site_packages.exists():
            self._quietly("wine", "winecfg", "-v", "win10")
            making = ("-m", "venv", "--system-site-packages", r"C:\venv")
            self.output_of(windows_path(PYTHON / "python.exe"), *making)

    def stop(self) -> None:
        """Ends every program of this prefix, and of no other."""
        self._quietly("wineserver", "--kill")
        self._quietly("wineserver", "--wait")

    def install_wheel(self) -> None:
        """With Windows' own pip, which takes a while."""
        with tempfile.TemporaryDirectory() as scratch:
            wheel = build_wheel(Path(scratch))
            install = ("install", "--no-index", "--no-deps", "--force-reinstall", "--no-compile")
            self.output_of("python", "-m", "pip", *install, windows_path(wheel))

    def refresh(self) -> None:
        """Brings the installed files up to date with the checkout, in a moment."""
        (self.site_packages / "sitecustomize.py").write_text(START_UP)
        installed = self.site_packages / "longdesk"
        if not installed.exists():
            self.install_wheel()
        wanted = {installed / path.relative_to(ROOT): path for path in _source_files()}
        for path in installed.rglob("*.py"):
            if path not in wanted:
                path.unlink()
        for target, source in wanted.items():
            if not target.exists() or target.read_bytes() != source.read_bytes():
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(source, target)
        compileall.compile_dir(installed, quiet=2)  # Many times faster than under Wine.

    def _quietly(self, *command: str) -> None:
        nowhere = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        subprocess.run(command, env=self.environment, **nowhere)


@contextmanager
def windows(display: str | None = None) -> Iterator[Wine]:
    """A started Wine with today's code. Give an X display if its programs are to have windows."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / "shared.lock"):
        _install_python()
        _install_libraries()
    wine = Wine(display)
    with FileLock(f"{wine.prefix}.lock"):
        try:
            wine.boot()
            wine.refresh()
            yield wine
        finally:
            wine.stop()


def build_wheel(folder: Path) -> Path:
    extras = (ROOT / name for name in ("pyproject.toml", "README.md", "LICENSE"))
    for path in (*_source_files(), *extras):
        copy = folder / "source" / path.relative_to(ROOT)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
    _call(UV, "build", "--quiet", "--wheel", "--out-dir", folder, folder / "source")
    return next(folder.glob("*.whl"))


def _until_it_ends(process: subprocess.Popen, deadline: float) -> tuple[str, ...]:
    while True:
        has_ended = process.poll() is not None
        try:
            return process.communicate(timeout=1)
        except subprocess.TimeoutExpired as cut:
            if has_ended:
                said = (cut.stdout or b"", cut.stderr or b"")
                return tuple(it.decode(errors="replace").replace("\r\n", "\n") for it in said)
            if time.monotonic() > deadline:
                raise


def _source_files() -> list[Path]:
    found = (path for folder in FOLDERS for path in (ROOT / folder).rglob("*"))
    return [path for path in found if path.is_file() and "__pycache__" not in path.parts]


def _install_python() -> None:
    missing = [name for tool, names in PACKAGES.items() if not shutil.which(tool) for name in names]
    if missing:
        install_packages(missing)
    stand_in = PYTHON / "bcryptprimitives.dll"
    if stand_in.exists():
        return
    assert shutil.which("micromamba"), "These trials need micromamba, to get Python for Windows."
    shutil.rmtree(PYTHON, ignore_errors=True)
    create = ("create", "--quiet", "--yes", "--always-copy", "--platform", "win-64")
    _call("micromamba", *create, "--prefix", PYTHON, "--channel", "conda-forge", "python=3.11")
    for library in PYTHON.glob("Library/bin/*.dll"):  # where python.org's build has them
        shutil.copy(library, PYTHON / "DLLs")
    exports = CACHE / "bcryptprimitives.def"
    exports.write_text(RANDOM_BYTES)
    _call("x86_64-w64-mingw32-ld", "--shared", "--entry=0", "-o", stand_in, exports)


def _install_libraries() -> None:
    """uv picks the wheels that Windows would, and builds the few pure ones that have none."""
    stamp = PYTHON / f"{_digest((ROOT / 'constraints.txt').read_bytes())}.installed"
    if not stamp.exists():
        _call(
            *(UV, "pip", "install", "--quiet", "--target", PYTHON / "Lib/site-packages"),
            *("--python", sys.executable, "--python-version", "3.11"),
            *(
                "--python-platform",
                "x86_64-pc-windows-msvc",
                "--link-mode=copy",
                "--compile-bytecode",
            ),
            *("--requirements", ROOT / "pyproject.toml", "--constraints", ROOT / "constraints.txt"),
            "pytest",
        )
        stamp.touch()


def _call(*command) -> None:
    subprocess.run(command, env={**os.environ, "HOME": REAL_HOME}, check=True, stdout=sys.stderr)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]


if __name__ == "__main__":
    with windows(os.environ.get("DISPLAY")) as started:
        result = started.run(*sys.argv[1:])
    print(result.stdout, end="")
    print(result.stderr, end="", file=sys.stderr)
    sys.exit(result.returncode)
