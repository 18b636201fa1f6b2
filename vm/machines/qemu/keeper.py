"""The parent of one QEMU. It ends the VM when the VM's owner goes, however that happens.

Runs in the VM's folder. The owner holds the other end of standard input. SIGTERM, like the
owner's going, lets the guest write out its files first; SIGINT does not.
"""

import ctypes
import json
import os
import select
import signal
import socket
import subprocess
import sys
from collections.abc import Iterable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from threading import Thread
from typing import Any

from longdesk.core.errors import MachineError
from longdesk.core.sockets import connect
from longdesk.vm.isolation.namespace import Namespace
from longdesk.vm.isolation.relay import chunks_from, relay
from longdesk.vm.machines.base_system import ETC
from longdesk.vm.machines.qemu.monitor import AGENT_SOCKET, Agent

PR_SET_PDEATHSIG = 1
FLUSH_S = 20
NAMESPACE_ADDRESS = "10.0.2.100"
NETWORK_SOCKET = "network.sock"
READY = b"."
PID_FILE = "qemu.pid"
# QEMU's own networking lets a guest reach the loopback around it, so it gets a private one.
APART = ("bwrap", "--unshare-user", "--unshare-net", "--dev-bind", "/", "/", "--die-with-parent")


def die_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


def start(plan: dict[str, Any], events: socket.socket, held: ExitStack) -> subprocess.Popen[bytes]:
    command = [*plan["command"], "-chardev", f"socket,id=keeper,fd={events.fileno()}"]
    command += ["-mon", "keeper,mode=control"]
    info, told = os.pipe()
    gate, opener = os.pipe()
    if plan["apart"]:
        jail = [*APART, "--info-fd", str(told), "--block-fd", str(gate)]
        if plan["network"] and (names := Path("/etc/resolv.conf").resolve()).exists():
            # QEMU passes on the look-ups of a guest with DHCP, and the host's server may be local.
            jail += ["--ro-bind", str(ETC / "resolv.conf"), str(names)]
        command = [*jail, "--", *command]
    process = subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=sys.stderr,
        pass_fds=[events.fileno(), plan["lock"], *([told, gate] if plan["apart"] else [])],
        preexec_fn=die_with_parent,
    )
    held.callback(process.wait)
    held.callback(process.kill)
    os.close(told)
    with open(info, "rb") as answer:
        if description := answer.read():
            pid = json.loads(description)["child-pid"]
            Path(PID_FILE).write_text(str(pid))
            reach = open_network if plan["network"] else forward_ports
            reach(pid, map(int, plan["forwards"]), held)
            os.write(opener, b".")
    return process


def open_network(pid: int, ports: Iterable[int], held: ExitStack) -> None:
    from longdesk.vm.isolation.network import Network

    held.callback(Network(pid, [f"--api-socket={NETWORK_SOCKET}"]).end)
    for port in ports:
        ends = {"host_addr": "127.0.0.1", "guest_addr": NAMESPACE_ADDRESS, "proto": "tcp"}
        arguments = {**ends, "host_port": port, "guest_port": port}
        with connect(Path(NETWORK_SOCKET), 10) as api:
            api.sendall(json.dumps({"execute": "add_hostfwd", "arguments": arguments}).encode())
            api.shutdown(socket.SHUT_WR)
            if b"error" in api.recv(4096):
                raise MachineError(f"Port {port} is in use.")


def forward_ports(pid: int, ports: Iterable[int], held: ExitStack) -> None:
    """From the host's loopback to that of the namespace, which gains no way out by it."""
    namespace = held.enter_context(closing(Namespace(pid)))

    def carry(near: socket.socket, port: int) -> None:
        with near, suppress(OSError, MachineError), namespace.open() as far:
            far.connect(("127.0.0.1", port))
            relay(near, far, chunks_from(near), chunks_from(far))

    def serve(listener: socket.socket, port: int) -> None:
        while True:
            with suppress(OSError):
                Thread(target=carry, args=(listener.accept()[0], port), daemon=True).start()

    for port in ports:
        Thread(
            target=serve, args=(socket.create_server(("127.0.0.1", port)), port), daemon=True
        ).start()


def watch(monitor: socket.socket, signals: int, owned: bool) -> bool:
    """Waits for the end. True if the guest should still write out its files."""
    sources = [monitor.fileno(), signals, *([0] if owned else [])]
    while True:
        ready = select.select(sources, [], [])[0]
        if signals in ready:
            return os.read(signals, 1)[0] != signal.SIGINT
        if 0 in ready:
            return True
        if not (news := monitor.recv(1 << 16)):
            return False
        if b"BLOCK_IO_ERROR" in news:
            full = b'"nospace": true' in news
            print("The host's disk is full." if full else "Its disk is damaged.", file=sys.stderr)
            return False
        if b'"return"' in news:
            with suppress(OSError):
                os.write(1, READY)


def main() -> None:
    plan = json.loads(sys.argv[1])
    signals, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    monitor, events = socket.socketpair()
    with ExitStack() as held, suppress(ConnectionError, subprocess.TimeoutExpired):
        with events:
            process = start(plan, events, held)
        monitor.sendall(b'{"execute": "qmp_capabilities"}\n')
        if watch(monitor, signals, plan["owned"]) and os.path.exists(AGENT_SOCKET):
            with suppress(MachineError), Agent.reach(Path(), FLUSH_S) as agent:
                agent.execute("guest-fsfreeze-freeze")
        monitor.sendall(b'{"execute": "quit"}\n')
        process.wait(FLUSH_S)


if __name__ == "__main__":
    try:
        main()
    except (MachineError, OSError) as error:
        sys.exit(str(error))
