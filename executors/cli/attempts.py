"""Tells a command that keeps failing from one that is waiting for something."""

import re
from collections.abc import Callable

from longdesk.core.tool import Attempt

SHORTEST_PAUSE_S = 1.0
PAUSE = re.compile(r"\b(sleep|wait|inotifywait|pidwait|tail\s+--pid)\b", re.IGNORECASE)
QUOTED = re.compile(r"""'[^']*'|"[^"]*"|\d?[<>]&\d|&>""")
SEPARATOR = re.compile(r"[;&|\n(){}!]|\b(?:if|then|else|fi|while|until|do|done)\s")
PROBES = {
    *("test", "[", "[[", "ls", "stat", "cat", "head", "tail", "grep", "wc", "echo", "cd", "sleep"),
    *("ps", "pgrep", "pidof", "kill", "ss", "nc", "curl", "wget", "pg_isready", "exit"),
}
# What differs between two runs of a command that fails in the same way.
INCIDENTAL = re.compile(
    r"\d+(\.\d+)? ?(ms|s|secs?|seconds?)\b|\d\d:\d\d:\d\d([.,]\d+)?|0x[0-9a-f]+|\d{9,}"
    r"|/tmp/tmp[\w.]+|\bpid[ =:]*\d+",
    re.IGNORECASE,
)


def judge(
    command: str,
    *,
    worked: bool,
    printed: str,
    seconds: float,
    jobs_are_running: Callable[[], bool],
) -> Attempt | None:
    """None for honest waiting: a real pause, or a look at a job that is still running."""
    key = " ".join(command.split())
    if worked:
        return Attempt(key, worked=True)
    paused = seconds >= SHORTEST_PAUSE_S and PAUSE.search(command)
    if paused or (_only_looks(command) and jobs_are_running()):
        return None
    return Attempt(f"{key}\n{INCIDENTAL.sub('', printed)}", worked=False)


def _only_looks(command: str) -> bool:
    parts = SEPARATOR.split(QUOTED.sub("_", command) + "\n")
    return all(words[0] in PROBES for words in map(str.split, parts) if words)
