"""Joins a cluster, and works out how many jobs it has room for."""

import importlib.util
import logging
import signal
import socket
import threading
from dataclasses import dataclass
from urllib.parse import urlsplit

from longdesk.agent.jobs.running.job import Job
from longdesk.core.errors import UsageError
from longdesk.core.text import counted, one_line
from longdesk.vm.machines.spec import GIB


@dataclass(frozen=True)
class Needs:
    cores: int
    memory: int

    def with_evaluators(self, job: Job) -> "Needs":
        return Needs(self.cores, self.memory + GIB * job.settings.scored_upstream(job.task))

    def __str__(self) -> str:
        return f"{counted(self.cores, 'core')} and {self.memory // GIB} GiB of memory"


def room_for(needs: Needs) -> int:
    """Node by node, since a job cannot be split."""
    import ray

    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call,unused-ignore]
    return sum(
        int(min(node.get("CPU", 0) // needs.cores, node.get("memory", 0) // needs.memory))
        for node in nodes
    )


def connect(address: str) -> None:
    """Never starts a cluster."""
    if importlib.util.find_spec("ray") is None:
        raise UsageError('--ray needs the ray extra: pip install ".[ray]" in longdesk\'s folder.')
    if address != "auto":
        _knock(address)
    import ray

    on_termination = signal.getsignal(signal.SIGTERM)
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, ValueError, RuntimeError, ImportError) as error:
        cause = one_line(str(error), 300)
        raise UsageError(f"The Ray cluster at {address} cannot be joined: {cause}") from error
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, on_termination)  # Ray's would not let the batch wind down.


def _knock(address: str) -> None:
    """Ray itself keeps trying a wrong address for minutes."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        if not (parts.hostname and parts.port and parts.scheme in ("", "ray")):
            raise ValueError
        socket.create_connection((parts.hostname, parts.port), timeout=10).close()
    except ValueError as error:
        raise UsageError(
            f"--ray takes auto, HOST:PORT or ray://HOST:PORT, not {address!r}."
        ) from error
    except OSError as error:
        cause = error.strerror or error
        raise UsageError(f"No Ray cluster answers at {address}: {cause}.") from error
