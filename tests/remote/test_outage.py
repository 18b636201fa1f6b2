"""A machine that cannot be reached for a while."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from longdesk.core.errors import MachineLost, Stopped, UsageError
from longdesk.vm import link
from tests.support.hosts import Wire, opened
from tests.support.stage import eventually


@pytest.fixture
def wire(headless, monkeypatch):
    monkeypatch.setattr(link, "LONGEST_PAUSE_S", 0.05)
    with closing(Wire(headless)) as wire:
        yield wire


@pytest.fixture
def told():
    return []


@pytest.fixture
def far_machine(wire, home, user, told):
    settings = {"check_stop": user.check_stop, "notify": told.append}
    with opened(wire.befriend(home) + "?display=none", home, **settings) as machine:
        yield machine


@pytest.fixture
def in_an_outage(far_machine, wire, user):
    """A command that has waited through more dials than a dead sandbox gets."""
    computer = far_machine.start()
    wire.hang_up()
    with ThreadPoolExecutor(1) as thread, computer.watch(user.check_stop):
        command = thread.submit(computer.shell.run, "echo >> times; wc -l < times", timeout=60)
        eventually(lambda: wire.refused > 3 * link.DIALS or command.done())
        yield command
        user.stop.set()


def test_the_work_goes_on_once_the_machine_is_back(in_an_outage, wire, told):
    wire.come_back()
    assert in_an_outage.result().stdout == "1\n"
    assert len(told) == 1


def test_a_stop_does_not_wait_for_it(in_an_outage, user):
    user.stop.set()
    assert isinstance(in_an_outage.exception(), Stopped)


def test_a_refused_login_is_not_tried_again(in_an_outage, wire, headless):
    (headless.home / ".ssh/authorized_keys").write_text("")
    wire.come_back()
    assert isinstance(in_an_outage.exception(), UsageError)


def test_a_machine_that_stays_away_is_waited_for_once(far_machine, wire, monkeypatch):
    monkeypatch.setattr("longdesk.vm.machines.ssh.machine.OUTAGE_S", 0.5)
    computer = far_machine.start()
    wire.hang_up()
    for _ in range(2):
        before = wire.refused
        with pytest.raises(MachineLost):
            computer.files.stat("~")
    assert wire.refused - before == link.DIALS


def test_a_silent_line_is_not_charged_to_a_calls_timeout(far_machine, wire, monkeypatch):
    computer = far_machine.start()
    monkeypatch.setattr(link, "PING_AFTER_S", 0)
    monkeypatch.setattr(link, "DEAD_AFTER_S", 2)
    wire.fall_silent(for_good=False)
    assert computer.link.call("shell.end", tag="none", timeout=1).value == []
