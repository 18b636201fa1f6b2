"""A connection that dies without a word. Without a stop, these tests would wait for ever."""

import threading
from contextlib import closing

import pytest

from longdesk.core.errors import MachineLost, Stopped
from tests.support.hosts import Wire, opened
from tests.support.shell import Executor
from tests.support.watching import running


@pytest.fixture
def wire(headless, monkeypatch):
    monkeypatch.setattr("longdesk.vm.link.DEAD_AFTER_S", float("inf"))
    with closing(Wire(headless)) as wire:
        yield wire


@pytest.fixture
def far_computer(wire, home, user):
    with opened(wire.befriend(home), home, check_stop=user.check_stop) as machine:
        yield machine.start()


def test_a_stop_gives_up_on_a_machine_that_is_gone(far_computer, wire, user):
    executor = Executor(far_computer)
    executor.output("true")
    wire.fall_silent(for_good=True)
    user.stop.set()
    with pytest.raises(MachineLost, match="answer"):
        executor.toolbox.close(finished=False)


def test_a_stop_gets_through_to_an_upload_that_is_stuck(far_computer, wire, user):
    wire.fall_silent(for_good=True)
    threading.Timer(0.2, user.stop.set).start()
    with pytest.raises(Stopped), far_computer.watch(user.check_stop):
        far_computer.link.call("files.write_part", path="/tmp/big", offset=0, payload=bytes(2**25))


def test_a_stop_cleans_up_over_a_new_connection(far_computer, wire, user, monkeypatch):
    monkeypatch.setattr("longdesk.vm.machines.ssh.machine.LAST_RECONNECTION_S", float("inf"))
    monkeypatch.setattr("longdesk.vm.link.DEAD_AFTER_A_STOP_S", 3)
    executor = Executor(far_computer)
    executor.output("sleep 9005 &")
    wire.fall_silent(for_good=False)
    user.stop.set()
    executor.toolbox.close(finished=False)
    assert not running(far_computer, "sleep 9005")
