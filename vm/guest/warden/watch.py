"""The warden's rounds."""

from __future__ import annotations

import json
import os
import resource
import select
import signal
import socket
import time
import traceback
from collections import Counter
from collections.abc import Callable, Container
from contextlib import suppress
from typing import Any, NoReturn

from .. import shield
from ..process_table import ids_in, read_stat
from . import ADDRESS, HARNESS_TASKS, hold_below_harness
from .process_trees import Census, ProcessTree, numbers
from .quotas import Quota, amount

POLL_S, CENSUS_S = 0.02, 0.1
CLOCK_SLACK_S = 0.01
NOTICED_GROWTH = 2**18
BUSY_TICKS = 5
KEPT_NOTICES = 10
LOG_LIMIT = 16 * 2**20


def set_backstops(caps: dict[str, Any]) -> None:
    """For the first process, from which all others inherit them."""
    tasks = caps["processes"] * 5 // 4 + HARNESS_TASKS + caps["foreign_tasks"]
    limits = {resource.RLIMIT_NPROC: tasks, resource.RLIMIT_FSIZE: caps["file"]}
    for kind, limit in {**limits, resource.RLIMIT_CORE: 0}.items():
        with suppress(ValueError):  # The host's own is lower.
            resource.setrlimit(kind, (limit, limit))
    # If the host runs out of memory all the same, the kernel ends our largest process first.
    with suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
        score.write("900")


class Warden:
    def __init__(self, caps: dict[str, Any], services: Container[int]) -> None:
        self._caps, self._services = caps, services
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(ADDRESS)
        self._listener.listen()
        self._census, self._census_due = Census(services), 0.0
        self._quotas: list[Quota] = []
        self._usages: dict[int, Counter[str]] = {}
        self._usages_at = 0.0
        self._lately: dict[int, Counter[str]] = {}
        self._limited: set[int] = set()
        self._stopped_by_others: set[int] = set()
        self._notices: list[tuple[int, str, str]] = []

    def run(self) -> NoReturn:
        self._quotas = [Quota(**quota) for quota in self._caps["quotas"]]
        while True:
            try:
                if select.select([self._listener], [], [], POLL_S)[0]:
                    self._answer()
                self._check_quotas()
                if (began := time.monotonic()) > self._census_due:
                    self._check_processes()
                    self._check_memory()
                    self._check_log()
                    now = time.monotonic()
                    self._census_due = now + min(max(CENSUS_S, 2 * (now - began)), 0.5)
            except Exception:  # noqa: BLE001  (the caps must hold after any surprise)
                traceback.print_exc()

    def _answer(self) -> None:
        with self._listener.accept()[0] as line:
            keeper = shield.peer_of(line)
            if not shield.trusts(line):
                return
            line.settimeout(1)
            began, for_others = json.loads(line.recv(100))
            self._check_quotas((keeper, began))
            own = [why for tree, _, why in self._notices if tree == keeper]
            self._notices = [notice for notice in self._notices if notice[0] != keeper]
            others = []
            if for_others:
                others = [f"{who} {why}" for _, who, why in self._notices]
                self._notices = []
            line.sendall(json.dumps([own[0] if own else "", others]).encode())

    def _count(self) -> list[ProcessTree]:
        self._census = Census(self._services)
        return list(self._census.trees.values())

    def _end(self, tree: ProcessTree) -> str:
        """Returns what to call it."""
        who = "A background command" if tree.is_command else "An app"
        who += f" ({names})" if (names := tree.names()) else ""
        # Stopped first, for they may be breeding.
        doomed: set[int] = set()
        found = set(tree.members)
        while found - doomed:
            doomed |= found
            ProcessTree(tree.id, tree.is_command, list(found)).signal(signal.SIGSTOP)
            self._count()
            found = set(self._census.trees.get(tree.id, tree).members)
        tree.members = list(doomed)
        tree.signal(signal.SIGKILL)
        self._await_end(tree)
        return who

    def _notify(self, tree: ProcessTree, who: str, cap: str, more: str = "") -> None:
        why = f"went past {cap} and was ended, with all that it started.{more}"
        self._notices = [*self._notices[1 - KEPT_NOTICES :], (tree.id, who, why)]

    def _await_end(self, tree: ProcessTree) -> None:
        """Until the kernel has taken its memory back, or another would be blamed for it."""
        deadline = time.monotonic() + 10
        for pid in tree.members:
            while time.monotonic() < deadline:
                status = read_stat(pid)
                if status is None or (status.state, status.threads) == (b"Z", 1):
                    break
                time.sleep(0.005)

    def _check_processes(self) -> None:
        cap = self._caps["processes"]
        if len(ids_in("/proc")) <= cap:
            self._limit_newcomers(self._count())
            self._stopped_by_others = self._census.stopped
            if self._census.tasks <= cap:
                return
        # Among thousands of busy processes, we would get no time to look at them.
        os.kill(-1, signal.SIGSTOP)
        try:
            trees = self._count()
            if trees and self._census.tasks > cap:
                worst = max(trees, key=lambda tree: tree.tasks)
                told = f"the sandbox's cap of {cap:,} processes and threads"
                self._notify(worst, self._end(worst), told)
        finally:
            paused = set(ids_in("/proc")) - self._stopped_by_others
            ProcessTree(1, False, list(paused)).signal(signal.SIGCONT)

    def _limit_newcomers(self, trees: list[ProcessTree]) -> None:
        """Keepers do this for commands."""
        apps = {pid for tree in trees if not tree.is_command for pid in tree.members}
        for pid in apps - self._limited:
            with suppress(OSError):
                hold_below_harness(pid)
        self._limited = apps

    def _check_memory(self) -> None:
        cap, trees = self._caps["memory"], list(self._census.trees.values())
        host = numbers(".", "meminfo")
        reserve = self._caps["memory_reserve"]
        is_short = (host["MemAvailable"] + host["SwapFree"]) * 1024 < reserve
        at_most = sum(tree.resident for tree in trees) + host["Shmem"] * 1024
        if not trees or (at_most <= cap and not is_short):
            return
        used = {tree.id: tree.memory() for tree in trees}
        worst = max(trees, key=lambda tree: used[tree.id])
        if sum(used.values()) > cap:
            told = f"the sandbox's memory cap of {amount(cap)}"
        elif is_short and used[worst.id] > reserve:
            told = f"the sandbox's memory cap, which keeps {amount(reserve)} of the host's free"
        else:
            return
        self._notify(worst, self._end(worst), told)

    def _check_quotas(self, asker: tuple[int, float] | None = None) -> None:
        """The `asker` is a keeper whose command has just ended, with the time that it began."""
        growth = sum(quota.poll() for quota in self._quotas)
        doubtful = [quota for quota in self._quotas if quota.may_be_over]
        if doubtful or growth > NOTICED_GROWTH:
            self._note_usages(fresh=bool(doubtful))
        # A command that has just ended may be the writer, and its keeper is about to ask.
        ending = any(not tree.members for tree in self._census.trees.values())
        if doubtful and ending and not asker and select.select([self._listener], [], [], 0.1)[0]:
            return
        for quota in doubtful:
            suspect = self._writer_to(quota, asker)
            # Measuring many files takes long enough for gigabytes more.
            with (suspect if suspect and suspect.is_command else ProcessTree(0, False)).paused():
                if not (cap := quota.excess(self._census.trees.values())):
                    continue
                if suspect:
                    is_asker = asker and asker[0] == suspect.id
                    began = asker[1] if asker and is_asker else suspect.began()
                    held = {s.st_ino for _, s in suspect.files() if s.st_dev == quota.device}
                    who = self._end(suspect)
                    removed = quota.remove_runaways(held, began - CLOCK_SLACK_S)
                    more = f" Its unfinished {', '.join(removed[:5])} was removed." * bool(removed)
                    self._notify(
                        suspect, who, cap, more or " Delete the files that are not needed."
                    )
            # With nobody to blame, it was the harness that delivered the user's inputs.
            quota.reset(self._count(), excused=suspect is None)
            self._lately = {}

    def _note_usages(self, *, fresh: bool) -> None:
        """What each tree has done lately, where the past fades by the second."""
        if not fresh and time.monotonic() < self._usages_at + CENSUS_S:
            return
        now = time.monotonic()
        usages = {tree.id: tree.usage() for tree in self._count()}
        fading = 0.5 ** ((now - self._usages_at) / 0.5)
        lately = {}
        for key, usage in usages.items():
            past = {name: int(value * fading) for name, value in self._lately.get(key, {}).items()}
            lately[key] = usage - self._usages.get(key, Counter()) + Counter(past)
        self._usages, self._usages_at, self._lately = usages, now, lately

    def _writer_to(self, quota: Quota, asker: tuple[int, float] | None) -> ProcessTree | None:
        """No file says who wrote it, so this goes by the best sign that there is."""
        asking = asker[0] if asker else 0
        active = [f for f in self._census.trees.values() if f.members or f.id == asking]
        if not active:
            return None

        def lately(name: str) -> Callable[[ProcessTree], int]:
            return lambda tree: self._lately[tree.id][name]

        def written_to_open_files(tree: ProcessTree) -> int:
            files = [s for _, s in tree.files() if s.st_dev == quota.device]
            return sum(s.st_blocks * 512 for s in files if s.st_ctime > time.time() - 1)

        signs = [lately("write_bytes")] if quota.reserve else []
        for sign in (*signs, written_to_open_files):
            if sign(likeliest := max(active, key=sign)) > min(quota.cap // 16, 4 * 2**20):
                return likeliest

        # Empty files and `fallocate` write no bytes, and the latter takes hardly any time.
        def busyness(tree: ProcessTree) -> int:
            is_new = tree.is_command and time.time() - tree.began() < 1
            return lately("ticks")(tree) + BUSY_TICKS * is_new

        likeliest = max(active, key=busyness)
        return likeliest if busyness(likeliest) >= BUSY_TICKS else None

    def _check_log(self) -> None:
        """Apps print to our own output, which is a file of the host's."""
        if os.fstat(1).st_size > LOG_LIMIT:
            os.ftruncate(1, 0)
            os.lseek(1, 0, os.SEEK_SET)
