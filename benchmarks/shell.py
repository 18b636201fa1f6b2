"""Times the CLI executor's tools on a real sandbox: `python -m benchmarks.shell`.

The baseline is the usual way to run a command: a new channel on an open SSH connection.
"""

import statistics
import time
from collections.abc import Callable
from itertools import count

from benchmarks.stage import new_machine
from longdesk.auditors.processes import describe
from longdesk.core.tool import Toolbox
from longdesk.executors.cli import CliTools
from longdesk.executors.context import ExecutorContext
from longdesk.vm.computer import Computer

TAGS = map("benchmark-{}".format, count())
STUBBORN = "(trap '' TERM; setsid env -i sleep 900 >/dev/null 2>&1 &)"


def toolbox(computer: Computer) -> Toolbox:
    return CliTools(ExecutorContext(computer, next(TAGS)))


def call(tools: Toolbox, name: str, **arguments: str) -> None:
    tool = next(tool for tool in tools.tools if tool.name == name)
    result = tool.run(tool.params(**arguments))
    assert not result.is_error, result.text


def episode(computer: Computer, *commands: str, finished: bool = True) -> None:
    tools = toolbox(computer)
    for command in commands:
        call(tools, "bash", command=command)
    tools.close(finished=finished)


def new_channel(computer: Computer) -> None:
    transport = computer.link._connection._stream._transport  # type: ignore[union-attr]
    with transport.open_session() as channel:
        channel.exec_command("bash -c true")
        assert channel.recv_exit_status() == 0


def measure(name: str, action: Callable[[], object], times: int) -> None:
    taken = []
    for _ in range(times):
        began = time.perf_counter()
        action()
        taken.append((time.perf_counter() - began) * 1000)
    print(f"{name:<52}{statistics.median(taken):>10.1f}{max(taken):>10.1f}{times:>7}")


def measure_all(computer: Computer) -> None:
    tools = toolbox(computer)
    write = {"command": "create", "path": "/tmp/note", "file_text": "line\n" * 200}
    print(f"{'':<52}{'median ms':>10}{'worst ms':>10}{'times':>7}")
    measure("a machine's first command", lambda: call(tools, "bash", command="true"), 1)
    measure("bash: true", lambda: call(tools, "bash", command="true"), 200)
    measure("baseline: a new SSH channel running bash -c true", lambda: new_channel(computer), 50)
    measure("an episode with no call", lambda: episode(computer), 50)
    measure("an episode with one command", lambda: episode(computer, "true"), 50)
    measure("a --check command", lambda: computer.shell.run("true", timeout=60, clean=True), 50)
    measure("edit_file: create", lambda: call(tools, "edit_file", **write), 50)
    measure("list_processes", lambda: describe(computer.read_only), 20)
    measure("bash: 50 MB of output", lambda: episode(computer, "yes | head -c 50000000"), 5)
    measure(
        "a background job, and its end", lambda: episode(computer, "sleep 9 &", finished=False), 5
    )
    measure("the same, ignoring TERM", lambda: episode(computer, STUBBORN, finished=False), 5)


def main() -> None:
    with new_machine() as machine:
        measure_all(machine.start())


if __name__ == "__main__":
    main()
