"""One run's place in its routine's record of what was sent, which other runs write to as well."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from urllib.parse import urlsplit

from filelock import FileLock, Timeout

from longdesk.agent.journal import Journal
from longdesk.agent.journal.routine import BoundRoutine
from longdesk.agent.journal.sent import Sending, SentRows
from longdesk.agent.ledger.reach import Reach
from longdesk.agent.settings import RunOptions
from longdesk.core.errors import ToolError, UsageError
from longdesk.core.waiting import wait_until
from longdesk.vm.isolation.allow_list import is_loopback
from longdesk.vm.machines import parse_machine

#: How long a replay waits for another that is sending the same rows.
TURN_S = 900


def lasting_site(site: str, options: RunOptions, *, irreversible: bool) -> str:
    """Nothing if what is sent there goes with the run's machine."""
    if not (site and _is_on_the_machine(site, options)):
        return site
    if not parse_machine(options.machine).plain:
        return f"{site} on {options.machine}"
    reaches_out = options.network or options.allow
    return site if reaches_out and irreversible and "://" not in site else ""


def _is_on_the_machine(site: str, options: RunOptions) -> bool:
    """An app is. So is a server on the loopback, unless `--allow` leads that port to the host."""
    try:
        host = urlsplit(site).hostname
    except ValueError:
        return False
    with suppress(UsageError):
        if host and Reach(named=options.allow).covers(site):
            return False
    return not host or host in ("0.0.0.0", "::") or is_loopback(host)


class SentRecord:
    def __init__(
        self,
        journal: Journal,
        routine: BoundRoutine,
        options: RunOptions,
        check_stop: Callable[[], None],
    ) -> None:
        self.journal, self.routine, self.run = journal, routine, journal.folder.name
        self.sent = SentRows(journal.folder.parent.parent, routine.name)
        self._options, self._check_stop = options, check_stop

    def site(self, site: str) -> str:
        """Its name in the record, if what goes there is to be remembered."""
        irreversible = self.routine.irreversible
        return lasting_site(self.journal.cleaned(site), self._options, irreversible=irreversible)

    def despite_resend(self, sendings: Iterable[Sending]) -> list[Sending]:
        """`--resend` speaks of what had gone when it was given, and not of what has gone since."""
        return [it for it in sendings if it.run == self.run or it.time > self._created]

    @cached_property
    def _created(self) -> float:
        return self.journal.latest("run_created")[0].time

    def is_live(self, run: str) -> bool:
        if not (folder := self.journal.folder.with_name(run)).is_dir():
            return False
        try:
            with FileLock(folder / "lock").acquire(timeout=0.03, poll_interval=0.005):
                return False
        except Timeout:
            return True

    def await_end(self, run: str) -> None:
        def is_over() -> bool:
            self._check_stop()
            return not self.is_live(run)

        self.journal.notify(f"Waiting for run {run}, which has some of the same rows.")
        if not wait_until(is_over, TURN_S, 0.2):
            raise ToolError(f"Nothing was done: run {run} is still working on the same rows.")
