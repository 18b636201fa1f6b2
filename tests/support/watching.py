def running(computer, command_line):
    """The pids of the guest's processes with exactly this command line."""
    rows = computer.shell.run("ps -ww -eo pid=,args=", timeout=60).stdout.splitlines()
    pairs = (row.strip().partition(" ") for row in rows)
    return [int(pid) for pid, _, arguments in pairs if arguments == command_line]
