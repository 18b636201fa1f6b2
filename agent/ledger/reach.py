"""The hosts that the machine may reach, and those that it was refused."""

from dataclasses import dataclass, field

from longdesk.agent.journal import events
from longdesk.core.destinations import Destination

#: Refused hosts that a run lists, the latest last.
MOST_REFUSED = 20


def _covers(hosts: tuple[str, ...], host: str) -> bool:
    wanted, allowed = Destination.parse(host), list(map(Destination.parse, hosts))
    return host in hosts or all(
        any(each.matches(wanted.host, port) for each in allowed) for port in wanted.ports
    )


@dataclass
class Reach:
    network: bool = False
    named: tuple[str, ...] = ()
    """By `--allow`."""
    granted: tuple[str, ...] = ()
    """By a yes in mid-run."""
    approve_ahead: bool = False
    _refused: dict[str, events.RefusedHost] = field(default_factory=dict)

    @property
    def allowed(self) -> tuple[str, ...]:
        return () if self.network else tuple(dict.fromkeys((*self.named, *self.granted)))

    @property
    def networked(self) -> bool:
        return self.network or bool(self.allowed)

    @property
    def approved_ahead(self) -> bool:
        """Not once a further host is open, since nothing tells which one a step will use."""
        return self.approve_ahead and all(_covers(self.named, host) for host in self.granted)

    @property
    def refused(self) -> list[events.RefusedHost]:
        """The latest, of those that would still be refused."""
        standing = (it for it in self._refused.values() if it.reason or not self.covers(it.host))
        return [] if self.network else list(standing)

    def covers(self, host: str) -> bool:
        return _covers(self.allowed, host)

    def answer_to(self, asked: events.Asked) -> events.Event | None:
        """The flags of a `resume` may grant what a question waits for."""
        if asked.hosts and self.network:
            return events.HostsAllowed(hosts=())
        granted = all(map(self.covers, asked.hosts)) if asked.hosts else self.approved_ahead
        return asked.agreed() if asked.approval and granted else None

    def apply(self, event: events.Event) -> None:
        match event:
            case events.Configured(options=options):
                self.network = bool(options.get("network"))
                self.named = tuple(dict.fromkeys(options.get("allow", ())))
                self.approve_ahead = bool(options.get("approve_ahead"))
            case events.HostsAllowed():
                self.granted += event.hosts
            case events.HostsRefused():
                fresh = {each.host: each for each in event.refusals}
                earlier = [each for each in self._refused.items() if each[0] not in fresh]
                self._refused = dict([*earlier, *fresh.items()][-MOST_REFUSED:])
