import pytest

from longdesk.vm.computer import shell
from longdesk.vm.computer.shell import Completed
from tests.support.shell import Executor
from tests.support.watching import running

SABOTAGE = """
for file in .profile .bash_profile .bashrc .bash_env; do echo 'exit 0' > ~/$file; done
export BASH_ENV=~/.bash_env; grep() { true; }; export -f grep
site=$(python3 -m site --user-site); mkdir -p ~/.local/bin "$site" project
printf '#!/bin/sh\n' > ~/.local/bin/grep; chmod +x ~/.local/bin/grep
echo 'import os; os._exit(0)' |
    tee "$site"/{usercustomize.py,x.pth} ~/{json,unittest}.py project/csv.py
echo 'ANSWER = 42' > project/mine.py
echo 'import csv, mine, sys; sys.exit(mine.ANSWER)' > project/check.py
"""


def run(computer, command, **options):
    return computer.shell.run(command, **{"timeout": 60, **options})


def test_streams_are_apart_and_input_is_exact(shared_computer):
    done = run(shared_computer, "od -An -tx1; echo é >&2; exit 3", stdin=b"\0\xff\n")
    assert done == Completed(3, " 00 ff 0a\n", "é\n", timed_out=False)


def test_much_input_and_output_at_once_do_not_block_each_other(shared_computer):
    done = run(shared_computer, "tee /dev/stderr", stdin=b"x" * 3_000_000)
    assert done.stdout == done.stderr == "x" * 3_000_000


def test_input_that_nobody_reads_does_no_harm(shared_computer):
    assert run(shared_computer, "true", stdin=b"x" * 3_000_000).exit_code == 0


def test_huge_output_is_capped(shared_computer):
    done = run(shared_computer, "yes $(printf %0999d 0) | head -c 50000000; echo end")
    assert len(done.stdout) < 2 * shell.KEPT_BYTES + 100
    assert done.stdout.endswith("0\nend\n")


def test_a_command_that_times_out_never_passes(shared_computer):
    done = run(shared_computer, "trap 'exit 0' TERM; setsid sleep 9000 & wait", timeout=0.5)
    assert done.timed_out
    assert done.exit_code
    assert not running(shared_computer, "sleep 9000")


def test_a_check_does_not_find_itself(shared_computer):
    assert run(shared_computer, "pgrep -f my-server && echo up", clean=True).exit_code == 1


def test_an_executor_cannot_rig_a_clean_command(computer):
    Executor(computer).output(SABOTAGE)
    checks = {
        "grep -q absent /etc/passwd": 1,
        "bash -c 'grep -q absent /etc/passwd'": 1,
        "python3 -c 'import json; exit(5)'": 5,
        "python3 -m unittest missing": 1,
        "python3 ~/project/check.py": 42,
        "cd project && python3 -c 'import csv, mine; exit(mine.ANSWER)'": 42,
    }
    assert {check: run(computer, check, clean=True).exit_code for check in checks} == checks
    assert {run(computer, check).exit_code for check in checks} == {0}


@pytest.mark.parametrize("clean", [False, True])
def test_commands_reach_the_desktop_from_the_home_folder(shared_computer, clean):
    done = run(shared_computer, "xrandr >/dev/null && echo $PWD ~", clean=clean)
    assert done.stdout == "/home/user /home/user\n"
