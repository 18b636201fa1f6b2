"""Catches on Linux what would break on Windows or macOS."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.hosts import far_side
from tests.support.tasks import make_tree, one_step, texts

pytestmark = pytest.mark.slow
ROOT = Path(__file__).resolve().parents[2]
FOLDERS = ("agent", "auditors", "core", "documents", "executors", "vm")
ON_LINUX_ALONE = re.compile(
    r"vm/(guest|isolation|machines/(sandbox|qemu|skeleton))/|vm/machines/locales"
    r"|agent/(harbor/|cli/(install|vms))"
    r"|agent/jobs/(suite/|builtin/script_runner|osworld/confined|web/app|\w+/worker)"
)
"""These run in a guest, or only after a host that lacks what they need has been refused."""
SYSTEM_MODULES = re.compile(
    r"^\s*(import|from) (os|signal|socket|select|asyncio|time|resource|fcntl|pwd)\b", re.M
)
AS_ON_WINDOWS = """
import builtins, importlib, os, sys

def importing(name, importer=None, *rest, usual=builtins.__import__, **named):
    is_ours = (importer or {}).get("__name__", "").startswith("longdesk")
    at_the_top = sys._getframe(1).f_code.co_name == "<module>"
    if is_ours and at_the_top and name in ("fcntl", "grp", "pty", "pwd", "resource", "termios"):
        raise ModuleNotFoundError(name)
    return usual(name, importer, *rest, **named)

builtins.__import__ = importing
del os.fork, os.killpg
importlib.import_module("longdesk.core.sockets").UNIX = None
for name in sys.argv.pop(1).split():
    importlib.import_module(name)
importlib.import_module("longdesk.agent.cli.main").main()
"""


def portable_files():
    files = (path for folder in FOLDERS for path in (ROOT / folder).rglob("*.py"))
    names = sorted(path.relative_to(ROOT).as_posix() for path in files)
    return [name for name in names if not ON_LINUX_ALONE.match(name)]


def complaints_of(*command):
    done = subprocess.run(
        [sys.executable, "-m", *command], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode in (0, 1), done.stdout + done.stderr
    return done.stdout.splitlines()


@pytest.mark.parametrize("system", ["win32", "darwin"])
def test_nothing_is_asked_of_the_standard_library_that_it_lacks_there(system, tmp_path):
    planted = make_tree(tmp_path, {"planted.py": "import os\nos.pipe2(0)\n"}) / "planted.py"
    files = [it for it in portable_files() if SYSTEM_MODULES.search((ROOT / it).read_text("utf-8"))]
    alone = (
        "--config-file=",
        "--no-site-packages",
        "--follow-imports=skip",
        "--cache-dir=/dev/null",
    )
    found = complaints_of(
        "mypy", f"--platform={system}", "--explicit-package-bases", *alone, planted, *files
    )
    lacking = [
        line for line in found if re.search(r'(Module|"stat_result"|"socket") has no attr', line)
    ]
    assert len(lacking) == 1 and "planted" in lacking[0], "\n".join(lacking)


def test_processes_are_detached_in_one_place():
    own_way = re.compile("start_new_session|pass_fds|preexec_fn")
    found = {name for name in portable_files() if own_way.search((ROOT / name).read_text("utf-8"))}
    assert found == {"core/processes.py"}


def test_no_text_file_is_opened_in_the_hosts_own_encoding():
    rule = ("--preview", "--select=PLW1514", "--output-format=concise", "--quiet")
    assert complaints_of("ruff", "check", *rule, *portable_files(), "scripts") == []


def test_all_imports_and_a_run_is_applied_without_what_only_unix_has(stage, tmp_path, monkeypatch):
    names = [name.removesuffix(".py").removesuffix("/__init__") for name in portable_files()]
    modules = [
        f"longdesk.{it.replace('/', '.')}" for it in names if not re.search("__main__|cluster/", it)
    ]
    given = make_tree(tmp_path / "in", {"a": "1\n"})
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    stage.script(**one_step("echo 2 >> ~/Desktop/in/a"))
    with far_side(tmp_path, desktops=0) as far:
        far.befriend(tmp_path / "home")
        run = ["run", "Add to it", "--machine", far.address, "--input", given, "--apply"]
        command = [sys.executable, "-P", "-c", AS_ON_WINDOWS, " ".join(modules), *run]
        done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert (done.returncode, texts(given)) == (0, {"a": "1\n2\n"}), done.stdout + done.stderr
