"""Finds what a guest lacks of a task's needs, before the task and while its commands run.

Upstream ignores a command that fails, so a missing program would otherwise show only as a 0.
"""

import posixpath
import re
import shlex
from collections.abc import Iterable

from longdesk.agent.jobs.osworld.commands import (
    FLAG,
    MODULE,
    ORDER,
    PACKAGE,
    SCHEMA,
    WHEEL,
    WORKING,
    Reading,
)
from longdesk.agent.jobs.tasks.evaluator import EvaluatorError, Unfit
from longdesk.vm.computer import Computer
from longdesk.vm.computer.osworld import Command
from longdesk.vm.machines.profiles import COMMON

PROBE_S = 120
MAX_SCRIPT = 2**20
TESTS = {
    SCHEMA: '{ gsettings list-schemas; gsettings list-relocatable-schemas; } | grep -xF -e "$n"',
    MODULE: 'python3 -c "import importlib.util as u, sys; exit(not u.find_spec(sys.argv[1]))" "$n"',
    WHEEL: 'python3 -c "import importlib.metadata as m, sys; m.version(sys.argv[1])" "$n"',
    PACKAGE: 'command -v "$n" || test -d "/usr/share/doc/$n" || dpkg -L "$n"',
    FLAG: 'grep -qaF -e "$n" /usr/lib/chromium/chromium /opt/google/chrome/chrome',
    WORKING: '"$n"',
    ORDER: 'printf "a\\nB\\n" | sort -c',
    "/": 'test -e "/$n"',
    "": 'command -v "$n"',
}
COMPLAINTS = {
    "": re.compile(r"([\w.+-]+): (?:command )?not found$", re.M),
    SCHEMA: re.compile(r"No such schema \W([\w.-]+)"),
    MODULE: re.compile(r"No module named \W(\w+)"),
}


class GuestLacks(Unfit):
    """The machine is at fault, so the task is refused, and no failure of the agent's."""


def lacking(computer: Computer, needs: Iterable[str]) -> set[str]:
    if not (listed := sorted(needs)):
        return set()
    lines = []
    for place, need in enumerate(listed):
        kind = next(filter(need.startswith, TESTS))
        name = shlex.quote(need.removeprefix(kind))
        lines.append(f"n={name}; ({TESTS[kind]}) >/dev/null 2>&1 || echo {place}")
    # The word makes the guest supply the `python` that it gives to any command which names it.
    done = computer.osworld.execute(["sh", "-c", "\n".join(lines), "python"], False, PROBE_S)
    if done.timed_out:
        raise EvaluatorError("The machine did not say in time which programs it has.")
    return {need for place, need in enumerate(listed) if str(place) in done.stdout.split()}


def left_to_the_agent(need: str, instruction: str) -> bool:
    """Whether the task is to provide it. A common program is only if it is to be installed."""
    name = need.rpartition(" ")[2]
    letters = r"[-_ ]?".join(map(re.escape, re.sub("[-_]", "", name)))
    named = re.search(rf"(?<![a-z]){letters}(?![a-z])", instruction, re.I)
    return bool(named) and (name not in COMMON or "install" in instruction.lower())


def script_text(path: str, data: bytes) -> dict[str, str]:
    """By its name, unless it is no script."""
    is_script = path.endswith((".sh", ".py")) or data.startswith(b"#!")
    if is_script and len(data) <= MAX_SCRIPT:
        return {posixpath.basename(path): data.decode(errors="replace")}
    return {}


class Lookout:
    """Follows one task's commands. It reads them too, since many send their errors nowhere."""

    def __init__(self) -> None:
        self.instruction = ""
        """Empty during set-up, when nothing can be the agent's doing."""
        self.scripts: dict[str, str] = {}
        self._present: set[str] = {"python", "python3", "sh"}

    def check(self, computer: Computer, command: Command, shell: bool, errors: str = "") -> None:
        """Best called after the command, which may itself have installed what it uses."""
        reading = Reading(command, shell, self.scripts)
        needs = {need for need in reading.needs if " " not in need or need.startswith(SCHEMA)}
        # A complaint about what the task never names comes from the agent's own program.
        named = set(re.findall(r"[\w+-]+(?:\.[\w+-]+)*|\w+", " ".join(reading.texts)))
        named |= {name.partition(".")[0] for name in named}
        for kind, pattern in COMPLAINTS.items():
            needs |= {kind + name for name in named.intersection(pattern.findall(errors))}
        needs = {it for it in needs - self._present if not left_to_the_agent(it, self.instruction)}
        if missing := lacking(computer, needs):
            raise GuestLacks(
                f"The task's command {command!r:.150} needs {', '.join(sorted(missing))}, "
                "which this machine lacks."
            )
        self._present |= needs
