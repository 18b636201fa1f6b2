import re

from longdesk.auditors.processes import COMMAND_CHARACTERS, describe
from longdesk.core.secrets import Secrets
from tests.support.shell import Executor
from tests.support.stage import eventually

LISTEN = """
from socket import *
tcp, udp = create_server(("127.0.0.1", 8123)), socket(AF_INET, SOCK_DGRAM)
udp.bind(("127.0.0.1", 8124))
tcp.accept()
"""


def once_it_shows(computer, text):
    return eventually(lambda: text in (found := describe(computer.read_only)) and found)


def test_an_idle_machine_shows_nothing_of_the_harness(computer):
    Executor(computer).output("true")
    first, services = eventually(
        lambda: len(lines := describe(computer.read_only).splitlines()) == 2 and lines
    )
    assert "pid" not in first
    assert re.fullmatch("Desktop services: Xvfb, .*openbox", services)


def test_windows_and_ports_are_shown_with_their_processes(cli):
    cli.computer.files.write("/tmp/listen.py", LISTEN.encode())
    server = cli.output("python3 /tmp/listen.py >/dev/null 2>&1 & echo $!").split()[0]
    cli.output("xterm -T 'café 日本語' -e sleep 900 >/dev/null 2>&1 &")
    once_it_shows(cli.computer, "8124")
    text = once_it_shows(cli.computer, 'window "')
    assert re.search(r': xterm -T café 日本語 -e sleep 900\n    window "café 日本語"\n', text)
    assert re.search(
        rf"(?m)^pid {server} \(parent \d+, up 0:\d\d:\d\d\): python3 /tmp/listen.py\n"
        r"    listening on tcp 127.0.0.1:8123\n    listening on udp 127.0.0.1:8124$",
        text,
    )
    cli.toolbox.close(finished=False)
    assert "8123" not in describe(cli.computer.read_only)


def test_a_command_line_cannot_write_rows_or_leak_a_cut_secret(new_executor):
    secrets = Secrets({"TOKEN": "Zq7Xw-Kp9Vj"})
    cli = new_executor(secrets=secrets)
    padding = "x" * (COMMAND_CHARACTERS - 6)
    cli.output(f"(exec -a $'a\\npid 1: fake' sleep 900) & (exec -a {padding}$TOKEN sleep 900) &")
    once_it_shows(cli.computer, padding)
    text = once_it_shows(cli.computer.with_secrets(secrets), r"a\npid 1: fake 900")
    assert "Zq7" not in text


def test_a_crowd_is_counted_and_not_dropped(cli):
    cli.output(f"for i in $(seq 100); do sleep 900.{'0' * 280} & done")
    text = eventually(lambda: "bash" not in (found := describe(cli.computer.read_only)) and found)
    counted = re.search(r"Also running: sleep \((\d+)\)", text)
    assert text.count("): sleep 900") + int(counted[1]) == 100
    assert len(text) < 20_000
