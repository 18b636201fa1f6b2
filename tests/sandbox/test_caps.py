"""Every trial is finite, and would do the host no harm if its cap failed."""

import shutil

import pytest

from longdesk.core.errors import UsageError
from longdesk.vm.guest.warden.caps import GIB, Caps
from longdesk.vm.isolation import caps
from tests.support.sandbox import started_sandbox
from tests.support.shell import Executor
from tests.support.stage import eventually

SMALL = {"PROCESSES": "100", "MEMORY": "160MiB", "DISK": "48MiB", "FILE": "400MiB"}
HOLD = "python3 -c 'import time; held = b\"x\" * ({} << 20); time.sleep(20)'"
PROCESSES, MEMORY, DISK = "cap of 100 processes", "memory cap of 160 MiB", "48 MiB on disk space"
HOGS = {
    "forks": ("f() { (($1)) && { f $(($1 - 1)) & f $(($1 - 1)) & }; sleep 20; }; f 7", PROCESSES),
    "threads": (
        "python3 -c 'import threading as t, time\n"
        "for _ in range(110): t.Thread(target=time.sleep, args=[20]).start()'",
        PROCESSES,
    ),
    "one process": (HOLD.format(250), MEMORY),
    "many processes": (f"for i in 1 2 3 4 5; do setsid {HOLD.format(50)} & done; wait", MEMORY),
    "a file in memory": (
        'python3 -c \'import os, time; os.write(os.memfd_create("m"), bytes(90 << 20)); '
        'os.write(os.memfd_create("n"), bytes(90 << 20)); time.sleep(20)\'',
        MEMORY,
    ),
    "one file": ("(yes | head -c 200M; sleep 20) > ~/junk", DISK),
    "many files": ("for i in {1..200}; do yes | head -c 1M > /tmp/junk$i; done; sleep 20", DISK),
    "empty files": ("mkdir /tmp/junk; touch /tmp/junk/{1..5000}; sleep 20", DISK),
    "a deleted file": ("exec 7> ~/junk; rm ~/junk; yes | head -c 200M >&7; sleep 20", DISK),
    "shared memory": ("yes | head -c 200M > /dev/shm/junk; sleep 20", "40 MiB on /dev/shm"),
}


@pytest.fixture
def small_caps(monkeypatch):
    for name, value in SMALL.items():
        monkeypatch.setenv(f"LONGDESK_SANDBOX_{name}", value)


@pytest.fixture
def cli(small_caps, computer):
    return Executor(computer)


@pytest.mark.parametrize("hog", HOGS)
def test_a_hog_alone_is_ended_and_told_which_cap_it_passed(cli, hog):
    command, cap = HOGS[hog]
    cli.output("while sleep 0.05; do echo tick >> ticks; done & bystander=$!")
    result = cli.bash(command)
    assert result.is_error and cap in result.text.partition("\n")[0], result.text
    assert cli.output("rm -rf ~/junk /tmp/junk* /dev/shm/junk; kill -0 $bystander") == ""

    cli.output(f"(until test -e go; do sleep 0.02; done; {command}) & hog=$!")
    told = [cli.bash("touch go; while kill -0 $hog 2>/dev/null; do sleep 0.05; done").text]
    assert told[0].startswith("exit code 0\n[A background command") and cap in told[0]
    assert cli.output("kill -0 $bystander && echo done > result && cat result") == "done"


def test_only_a_new_runaway_file_is_removed(cli):
    cli.output("echo mine > log; sleep 0.05")
    assert "/home/user/new" in cli.bash("fallocate -l 100M new").text
    assert DISK in cli.bash("(yes | head -c 100M; sleep 20) >> log").text
    assert cli.output("head -n 1 log; test ! -e new; rm log") == "mine"
    assert cli.output("yes | head -c 40M > fits; du -m fits").split()[0] in ("40", "41")
    assert "one file" in cli.bash("fallocate -l 500M vast").text


def test_inputs_do_not_count_and_a_check_is_told_too(cli):
    cli.computer.files.write("input", bytes(60 * 2**20))
    cli.output("yes | head -c 20M > result")
    done = cli.computer.shell.run(HOLD.format(250), timeout=60, clean=True)
    assert done.exit_code and MEMORY in done.stderr


def test_an_app_is_held_to_the_caps(cli):
    cli.computer.shell.launch(f"{HOLD.format(250)}; touch survived")
    eventually(lambda: "[An app (" in cli.bash("true").text)
    assert cli.bash("ls survived").is_error


def test_the_host_keeps_its_reserve(tmp_path, monkeypatch):
    monkeypatch.setenv("LONGDESK_SANDBOX_DISK", "200MiB")
    monkeypatch.setenv("LONGDESK_SANDBOX_RESERVE", str(2 * shutil.disk_usage(tmp_path).total))
    with started_sandbox(tmp_path) as machine:
        cli = Executor(machine.start())
        assert "host" in cli.bash("(yes | head -c 150M; sleep 20) > junk").text
        assert cli.output("echo small > result; cat result") == "small"


def test_the_default_caps_fit_the_host_and_a_wrong_one_is_refused(tmp_path, monkeypatch):
    limits, free = Caps(tmp_path, {}), shutil.disk_usage(tmp_path).free
    assert min(free // 6, 16 * GIB) <= limits.disk < free // 3
    monkeypatch.setenv("LONGDESK_SANDBOX_MEMORY", "plenty")
    with pytest.raises(UsageError, match=r"LONGDESK_SANDBOX_MEMORY.*'plenty'"):
        caps.read_settings()


def test_nothing_stays_paused_after_one_fork_loop_upon_another(cli):
    loop = "f() { (($1)) && { f $(($1 - 1)) | f $(($1 - 1)) & sleep 20; }; }; f 7; sleep 20"
    for _ in range(10):
        assert PROCESSES in cli.bash(loop).text
    assert "T" not in cli.output("ps -eo state=")
