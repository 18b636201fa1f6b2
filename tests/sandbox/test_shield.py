"""Commands run as the same user as the harness, and still cannot stand in for it."""

from tests.support.shell import Executor
from tests.support.stage import eventually

OPEN_TO_US = """
for pid in $(pgrep -x 'longdesk-guest|keeper-.*|sshd.*|{more}'); do
    (: < /proc/$pid/mem || ls -L /proc/$pid/fd/0) &>/dev/null
    refused=$?
    echo "$(</proc/$pid/comm) $refused"
done
"""
SQUATTER = """python3 -c '
import os, socket
path = "/run/longdesk/guest.sock"
with socket.socket(socket.AF_UNIX) as client:
    client.connect(path)
    assert client.recv(1) == b""
os.unlink(path)
server = socket.socket(socket.AF_UNIX)
server.bind(path)
server.listen()
open("squatting", "w")
open("received", "w").write(str(len(socket.recv_fds(server.accept()[0], 1, 2)[1])))
' &
until test -e squatting; do sleep 0.02; done
"""


def test_a_command_cannot_reach_into_the_harness_or_a_check(computer):
    computer.shell.run("sleep 60 &>/dev/null &", timeout=60, clean=True)
    cli = Executor(computer)
    lines = cli.output(
        "tail -f /dev/null &>/dev/null & sleep 0.1" + OPEN_TO_US.format(more="sleep|tail")
    )
    found = [line.split() for line in lines.splitlines() if not line.startswith("[")]
    assert {"longdesk-guest", "sleep"} <= {name for name, _ in found}
    assert [name for name, refused in found if refused == "0"] == ["tail"]


def test_a_checks_python_settings_cannot_be_changed(computer):
    write = 'ls -A "$PYTHONPATH"; touch "$PYTHONPATH/json.py"'
    done = computer.shell.run(write, timeout=60, clean=True)
    assert "sitecustomize.py" in done.stdout and "Read-only" in done.stderr


def test_a_program_on_the_guest_programs_socket_is_not_believed(computer):
    assert computer.shell.run(SQUATTER, timeout=20).exit_code == 0
    computer.link._connection.close()
    assert computer.shell.run("exit 7", timeout=60, clean=True).exit_code == 7
    eventually(lambda: computer.shell.run("cat received", timeout=60).stdout == "0")
