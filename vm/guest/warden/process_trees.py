"""The sandbox's processes, grouped by the command or app that they belong to."""

from __future__ import annotations

import os
import re
import signal
import stat
import time
from collections import Counter
from collections.abc import Container, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from .. import shield
from ..keeper import IDLE_NAME, NAME_PREFIX
from ..process_table import ids_in, open_files, read_proc, read_stat

NUMBER = re.compile(rb"^(\w+):\s+(\d+)", re.MULTILINE)
STATUS = re.compile(rb"\n(PPid|NSsid|RssAnon|RssShmem|VmSwap|Threads):\s+(\d+)")


def numbers(pid: int | str, name: str) -> Counter[str]:
    return Counter(
        {key.decode(): int(value) for key, value in NUMBER.findall(read_proc(pid, name))}
    )


@dataclass
class ProcessTree:
    id: int
    """The keeper of a command, or the session or first process of an app."""
    is_command: bool
    members: list[int] = field(default_factory=list)
    tasks: int = 0
    resident: int = 0
    """Bytes. Those that members share are counted for each."""

    def names(self) -> str:
        names = Counter(read_proc(pid, "comm").strip() for pid in self.members[:200])
        return b", ".join(name for name, _ in names.most_common(3) if name).decode(errors="replace")

    def began(self) -> float:
        ticks = [each.started for each in map(read_stat, self.members) if each]
        boot = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)
        return boot + min(ticks) / os.sysconf("SC_CLK_TCK") if ticks else time.time()

    def memory(self) -> int:
        """Shared pages count once, and so do files that exist only in memory. Slow."""
        own = shared = 0
        for pid in self.members:
            if shares := numbers(pid, "smaps_rollup"):
                own += shares.get("Pss_Anon", shares["Pss"]) + shares["SwapPss"]
                shared += shares["Pss_Shmem"]
            else:
                own += numbers(pid, "status")["RssAnon"]
        files = {s.st_ino: s.st_blocks for path, s in self.files() if path.startswith("/memfd:")}
        return own * 1024 + max(shared * 1024, sum(files.values()) * 512)

    def files(self) -> Iterator[tuple[str, os.stat_result]]:
        """The regular files that it has open for writing."""
        for pid in self.members:
            for link, path, writable in open_files(pid):
                with suppress(OSError):
                    if writable and stat.S_ISREG((status := os.stat(link)).st_mode):
                        yield path, status

    def usage(self) -> Counter[str]:
        """Bytes written and processor time so far, with those of members that have ended."""
        total: Counter[str] = Counter()
        for pid in self.members + [self.id] * self.is_command:
            total.update(numbers(pid, "io"))
            total["ticks"] += sum(
                map(int, read_proc(pid, "stat").rpartition(b") ")[2].split()[11:15])
            )
        return total

    def signal(self, number: int) -> None:
        for pid in sorted(self.members, reverse=number == signal.SIGCONT):
            with suppress(OSError):
                os.kill(pid, number)

    @contextmanager
    def paused(self) -> Iterator[None]:
        self.signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.signal(signal.SIGCONT)


class Census:
    def __init__(self, services: Container[int]) -> None:
        self.trees: dict[int, ProcessTree] = {}
        self.tasks = 0
        self.stopped: set[int] = set()
        others, keepers, ours, ended = {}, set(), {0, 1}, set()
        for pid in ids_in("/proc"):
            if not (text := read_proc(pid, "status")):
                continue
            status = Counter({key.decode(): int(value) for key, value in STATUS.findall(text)})
            if b"\nState:\tZ" in text and status["Threads"] == 1:
                ended.add(pid)
            if pid in services or shield.is_harness(text):
                ours.add(pid)
                if text.startswith(b"Name:\t" + NAME_PREFIX.encode()):
                    keepers.add(pid)
                    if IDLE_NAME.encode() not in text[:30]:
                        self.trees[pid] = ProcessTree(pid, is_command=True)
            else:
                others[pid] = status
                if b"\nState:\tT" in text:
                    self.stopped.add(pid)
        tree_of: dict[int, int] = {}
        for pid, status in others.items():
            line = [pid]
            while line[-1] not in tree_of and (parent := others[line[-1]]["PPid"]) in others:
                if len(line) > len(others):  # The table changed while it was read.
                    break
                line.append(parent)
            if pid in ended and status["PPid"] in ours:  # It is about to be collected.
                continue
            top = others[line[-1]]
            app = line[-1] if top["NSsid"] in ours else top["NSsid"]
            key = tree_of.get(line[-1]) or (top["PPid"] if top["PPid"] in keepers else app)
            tree_of.update(dict.fromkeys(line, key))
            tree = self.trees.setdefault(key, ProcessTree(key, is_command=key in keepers))
            tree.members.append(pid)
            tree.tasks += status["Threads"]
            self.tasks += status["Threads"]
            tree.resident += (status["RssAnon"] + status["RssShmem"] + status["VmSwap"]) * 1024
