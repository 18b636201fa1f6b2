import time

from longdesk.vm import shell


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return value


def running(computer, command_line):
    """The pids of the guest's processes with exactly this command line."""
    rows = shell.run(computer, "ps -ww -eo pid=,args=", timeout=60).stdout.splitlines()
    pairs = (row.strip().partition(" ") for row in rows)
    return [int(pid) for pid, _, arguments in pairs if arguments == command_line]
