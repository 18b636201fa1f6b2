"""What an episode leaves running: when it stays, and when it goes."""

import re

import pytest

from longdesk.core.errors import Stopped, ToolError
from tests.support.shell import Executor
from tests.support.stage import eventually
from tests.support.watching import running

ESCAPES = """
sleep {n}1 &
setsid sleep {n}2 &
( (sleep {n}3 >/dev/null 2>&1 &) & )
(env -i setsid sleep {n}4 <&- >&- 2>&- 253>&- &)
(trap '' TERM HUP; exec sleep {n}5) &
nohup sleep {n}6 >/dev/null & disown
sleep {n}7 & until [ "$(ps -o comm= $!)" = sleep ]; do :; done; kill -STOP $!
(trap '' TERM; while :; do setsid env -i sleep {n}8; done) &
"""
KILL_GUEST_PROGRAM = "kill -9 $(ps -o ppid= $PPID)"


def escaped(computer, number):
    listed = computer.shell.run("ps -eo args=", timeout=60).stdout
    return len(re.findall(f"(?m)^sleep {number}[1-8]$", listed))


def start_escapes(executor, number):
    executor.output(ESCAPES.format(n=number))
    eventually(lambda: escaped(executor.computer, number) == 8)


def restart_guest_program(computer):
    instance = computer.link.hello.instance
    with pytest.raises(ToolError, match="guest program died"):
        computer.shell.run(f"{KILL_GUEST_PROGRAM}; sleep 60", timeout=60)
    assert computer.link.hello.instance != instance


def test_an_unfinished_episode_is_ended_and_nothing_else(shared_computer, new_executor):
    earlier, unfinished = new_executor(), new_executor()
    start_escapes(earlier, 100)
    earlier.toolbox.close(finished=True)
    start_escapes(unfinished, 200)
    shared_computer.shell.launch("exec xterm -T mine")
    shared_computer.shell.run("sleep 3000 &", timeout=60)
    window = eventually(lambda: running(shared_computer, "xterm -T mine"))
    unfinished.toolbox.close(finished=False)
    assert escaped(shared_computer, 200) == 0
    assert escaped(shared_computer, 100) == 8
    assert running(shared_computer, "xterm -T mine") == window
    assert running(shared_computer, "sleep 3000")


def test_programs_are_asked_to_end_before_they_are_killed(cli):
    cli.output("(trap ': > /tmp/tidied; exit' TERM; sleep 901 & while :; do wait; done) &")
    eventually(lambda: running(cli.computer, "sleep 901"))
    cli.toolbox.close(finished=False)
    assert cli.computer.files.stat("/tmp/tidied").kind == "file"


def test_a_new_guest_program_can_end_what_the_old_one_started(cli):
    start_escapes(cli, 300)
    restart_guest_program(cli.computer)
    assert escaped(cli.computer, 300) == 8
    cli.computer.shell.end_processes(cli.tag)
    assert escaped(cli.computer, 300) == 0


def test_jobs_and_state_outlast_the_guest_program(cli):
    started = cli.output("cd /srv; export A=1; while echo tick; do sleep 0.02; done &")
    size = f"wc -c < {re.search(r'/[^ ]+[.]log', started)[0]}"
    restart_guest_program(cli.computer)
    before = int(cli.output(size))
    eventually(lambda: int(cli.output(size)) > before + 20)
    assert cli.output("echo $PWD $A") == "/srv 1"


def test_a_command_that_loses_the_guest_program_is_ended_and_not_repeated(cli):
    with pytest.raises(ToolError, match="not repeated"):
        cli.bash(f"echo once | tee -a /tmp/count; sleep 0.5; {KILL_GUEST_PROGRAM}; sleep 4000")
    eventually(lambda: not running(cli.computer, "sleep 4000"))
    assert cli.output("cat /tmp/count") == "once"


def test_killing_every_python_spares_the_guest_program(computer):
    cli, before = Executor(computer), computer.link.hello
    cli.output("python3 -c 'import time; time.sleep(900)' & job=$!")
    eventually(lambda: running(computer, "python3 -c import time; time.sleep(900)"))
    assert cli.output("pkill -9 python; sleep 0.3; echo alive") == "alive"
    eventually(lambda: cli.bash("kill -0 $job").is_error)
    assert computer.link.hello is before


def test_a_dropped_connection_neither_ends_nor_repeats_a_command(new_executor):
    def drop(text):
        cli.computer.link._connection.close()
        cli.computer.files.write("/tmp/dropped", b"")

    cli = new_executor(on_output=drop)
    wait = "until test -f /tmp/dropped; do sleep 0.05; done"
    assert cli.output(f"echo once | tee -a /tmp/sent; {wait}; echo on") == "once\non"
    assert cli.output("cat /tmp/sent") == "once"


def test_what_a_killed_keeper_leaves_is_still_found(cli):
    with pytest.raises(ToolError, match="was killed"):
        cli.bash("setsid sleep 5000 & kill -9 $PPID; wait")
    eventually(lambda: running(cli.computer, "sleep 5000"))
    cli.toolbox.close(finished=False)
    assert not running(cli.computer, "sleep 5000")


@pytest.mark.parametrize("through", ["tool", "run"])
def test_an_interruption_ends_the_running_command(cli, through):
    computer, command = cli.computer, f"trap '' TERM; touch /tmp/{through}; sleep 6000"

    def stop_once_it_runs():
        with computer.unwatched():
            if computer.files.stat(f"/tmp/{through}").kind == "file":
                raise Stopped

    with pytest.raises(Stopped), computer.watch(stop_once_it_runs):
        cli.bash(command) if through == "tool" else computer.shell.run(command, timeout=500)
    eventually(lambda: not running(computer, "sleep 6000"))


def test_an_unfinished_episode_ends_when_the_host_goes_away(computer):
    finished, unfinished = Executor(computer), Executor(computer)
    start_escapes(finished, 700)
    finished.toolbox.close(finished=True)
    start_escapes(unfinished, 800)
    computer.link._connection.send({"op": "quit"})
    eventually(lambda: not computer.link._connection.alive)
    assert (escaped(computer, 700), escaped(computer, 800)) == (8, 0)


def test_keepers_go_when_their_jobs_do(computer):
    cli = Executor(computer)
    for _ in range(3):
        cli.output("sleep 0.3 &")
    eventually(lambda: int(cli.output("ps -eo comm= | grep -c ^keeper-")) <= 2)


def test_the_same_failure_has_the_same_key_whatever_the_clock_says(cli):
    command = 'echo "1 failed in 0.$RANDOM s at $(date +%T.%N)"; exit 1'
    first, second = (cli.bash(command).attempt for _ in range(2))
    assert first == second
    assert not first.worked
    assert cli.bash("true").attempt.worked


def test_a_failure_that_changes_is_progress(cli):
    command = 'echo x >> /tmp/fixed; echo "$((9 - $(wc -l < /tmp/fixed))) failed"; false'
    assert cli.bash(command).attempt != cli.bash(command).attempt


def test_waiting_for_a_job_is_not_stuck_but_looking_at_nothing_is(cli):
    look = "test -f '/tmp/not yet' && cat /tmp/result 2>&1 | tail -1"
    assert cli.bash(f"sleep 1; {look}").attempt is None
    assert not cli.bash(look).attempt.worked
    cli.output("sleep 900 & job=$!")
    assert cli.bash(look).attempt is None
    assert not cli.bash("python3 -c 'import missing'").attempt.worked
    cli.output("kill $job")
    eventually(lambda: cli.bash(look).attempt)
