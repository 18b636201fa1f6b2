"""The user's own acceptance commands."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress

from longdesk.agent.journal.events import CheckRan
from longdesk.core.secrets.commands import runnable, runnable_in_powershell
from longdesk.core.text import without_middle
from longdesk.vm.computer import Computer

KEPT = 1500
SCRIPT = re.compile(r".*\.(sh|bash|ps1|bat|cmd|py|js|mjs|pl|rb)|[^.]*")
HOME = re.compile(r"^(\$HOME|\$\{HOME\}|(?i:\$env:USERPROFILE))")
CHECKER = re.compile(r"check|test|verif|valid|accept|grade", re.IGNORECASE)


def run_check(computer: Computer, command: str, timeout: float) -> CheckRan:
    secrets = computer.secrets
    if computer.system == "win32":
        text, variables = runnable_in_powershell(command, secrets), secrets.for_guest
    else:
        text, variables = runnable(command, secrets), {}
    done = computer.shell.run(text, timeout=timeout, clean=True, variables=variables)
    # Hidden before the cut, which could leave too little of a secret to recognise.
    output = without_middle(secrets.hide(done.stdout + done.stderr).strip(), KEPT, KEPT)
    ending = f"timed out after {timeout:g} s" if done.timed_out else f"exit code {done.exit_code}"
    return CheckRan(command=command, passed=not done.exit_code, output=f"{ending}\n{output}")


def scripts_of(
    computer: Computer, commands: Sequence[str], inputs: Sequence[str], task: str
) -> Iterator[str]:
    """The input scripts that checks run. An executor that could edit one could alter the check.

    A script that the task names is the work rather than the check, unless it is called a check.
    """
    for command in commands:
        folder, previous = computer.home, ""
        for word in _words(command.replace("\\", "/") if computer.system == "win32" else command):
            path = computer.files.absolute(HOME.sub("~", word), folder)
            name = posixpath.basename(path)
            if previous in ("cd", "Set-Location"):
                folder = path
            elif any(path == given or path.startswith(given + "/") for given in inputs):
                status = computer.files.stat(path)
                is_script = SCRIPT.fullmatch(name) and ("." in name or status.mode & 0o100)
                the_work = name in task and not CHECKER.search(name)
                if status.kind == "file" and is_script and not the_work:
                    yield path
            previous = word


def _words(command: str) -> list[str]:
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    with suppress(ValueError):
        return list(lexer)
    return []
