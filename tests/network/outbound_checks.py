"""What `--network` promises in a container. `test_allow.py` runs this in `world.py`'s network."""

import os
import socket
import threading

import pytest

from longdesk.vm.isolation.allow_list import AllowList
from longdesk.vm.isolation.gateway import Gateway
from longdesk.vm.isolation.gateway.outbound import Outbound
from longdesk.vm.isolation.relay import RESET_ON_CLOSE
from tests.network import world
from tests.network.world import OTHER, Site
from tests.support.containers import use_engine
from tests.support.vms import opened, sh

KIND = os.environ["LONGDESK_TEST_MACHINE"]


@pytest.fixture(scope="module")
def computer(no_real_models, tmp_path_factory):
    world.serve_names()
    with pytest.MonkeyPatch.context() as patch:
        use_engine(patch, KIND.partition("@")[2])
        with opened(tmp_path_factory.mktemp("outbound"), KIND, network=True) as machine:
            yield machine.start()
            assert not machine.can_allow


def test_any_name_address_and_port_is_reached(computer):
    Site(OTHER, 7001)
    assert sh(computer, f"curl -s other.example:7001 {OTHER}:7001") == "hellohello"
    assert sh(computer, "getent hosts other.example").split()[0] == OTHER
    assert sh(computer, "curl -s unknown.example; echo $?") == "6"
    assert computer.processes.listing().ports == []


def test_the_hosts_loopback_is_closed_by_every_name(computer):
    own = Site("127.0.0.1", 7002)
    names = "localhost 0.0.0.0 10.0.2.2 rebound.example dev.example [::ffff:127.0.0.1]".split()
    names += ["host.docker.internal", "host.containers.internal"]
    assert sh(computer, f"curl -s {' '.join(f'{name}:7002' for name in names)} || true") == ""
    assert own.connections == 0


@pytest.mark.parametrize("address", ["127.0.0.1", "0.0.0.0", "::ffff:127.0.0.1"])
def test_a_doorway_that_lies_opens_nothing(address):
    with socket.create_server(("127.0.0.1", 0)) as own:
        for kind in (Outbound, Gateway):
            gateway = object.__new__(kind)
            gateway._hosts, gateway._lock, gateway._allowed = {}, threading.Lock(), AllowList()
            with socket.socket() as guest:
                gateway._carry(guest, address, own.getsockname()[1])
        own.setblocking(False)
        with pytest.raises(BlockingIOError):
            own.accept()


def test_half_a_close_and_a_reset_arrive_as_such(computer):
    server = socket.create_server((OTHER, 7003))

    def serve():
        with server.accept()[0] as counted:
            counted.sendall(b"%d" % len(counted.makefile("rb").read()))
        with server.accept()[0] as broken:
            broken.recv(1)
            broken.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, RESET_ON_CLOSE)

    world.in_background(serve)
    client = f"""
import socket
line = socket.create_connection(("{OTHER}", 7003))
line.sendall(bytes(3_000_000))
line.shutdown(socket.SHUT_WR)
print(line.recv(20).decode())
line = socket.create_connection(("{OTHER}", 7003))
line.sendall(b".")
line.recv(1)
"""
    done = computer.shell.run("python3", stdin=client.encode(), timeout=60)
    assert done.stdout == "3000000\n" and "ConnectionResetError" in done.stderr
