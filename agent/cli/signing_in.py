"""Hands a named machine's browser to the user, with no model, so that a login is on its disk."""

import signal
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

import typer

from longdesk.agent.daemon.client import live_view
from longdesk.agent.journal import events
from longdesk.agent.ledger import Ledger
from longdesk.agent.live.companion import companion
from longdesk.agent.loop.control import Control, Operator
from longdesk.agent.runner import machine_settings
from longdesk.agent.runs import Run, RunStore
from longdesk.agent.settings import RunOptions, load_options, state_home
from longdesk.agent.views.summary import TAKE_OVER
from longdesk.core.destinations import LOCALHOST, Destination, address_in
from longdesk.core.errors import UsageError
from longdesk.core.processes import STOP_SIGNALS
from longdesk.core.text import printable
from longdesk.vm.computer import Computer
from longdesk.vm.machines import open_machine
from longdesk.vm.machines.machine import Machine

TASK = "Sign in, and then press Hand back. No model sees this, and nothing is recorded."
POLL_S = 0.3


def _say(text: str) -> None:
    typer.echo(printable(text), err=True)


def _options(machine: str, address: str, flags: dict[str, Any]) -> tuple[RunOptions, str]:
    options = load_options(machine=machine, approve_ahead=False, **flags)
    if not address:
        if not (options.network or options.allow):
            raise UsageError("Give the site's address, or --allow or --network.")
        return options, "about:blank"
    if "://" not in address:
        host = Destination.parse(address.partition("/")[0]).host
        local = host.endswith(LOCALHOST) or address_in(host)
        address = f"{'http' if local else 'https'}://{address}"
    parts = urlsplit(address)
    if parts.scheme not in ("http", "https"):
        raise UsageError("A site's address begins with https:// or http://.")
    site = str(Destination.parse(parts.netloc))
    return options if options.network else options.changed(allow=(*options.allow, site)), address


def sign_in(name: str, address: str, flags: dict[str, Any]) -> None:
    options, address = _options(name, address, flags)
    operator = Operator(_say)
    state_home().mkdir(mode=0o700, parents=True, exist_ok=True)
    with ExitStack() as stack:
        # The page of a take-over is a run's page. This run has a store of its own, and is not kept.
        home = Path(stack.enter_context(TemporaryDirectory(prefix=".login-", dir=state_home())))
        shown = RunOptions(machine=name, model="manual")
        run = stack.enter_context(closing(RunStore(home).create(TASK, shown)))
        machine = open_machine(name, machine_settings(options, run.folder / "machine", operator))
        if not (machine.abilities.confined and machine.shared) or "@" in machine.argument:
            raise UsageError(f"{name} keeps no logins for us. Name one, as in sandbox:work.")
        machine.check()
        for number in STOP_SIGNALS:
            signal.signal(number, lambda *_: operator.stop.set())
        stack.callback(machine.discard)
        computer = machine.start()
        stack.callback(computer.close_browsers)
        computer.desktop().open(address)
        with run.owned():
            _hand_over(run, machine, computer, operator)
    allowed = "".join(f" --allow {host}" for host in options.allow) or " --network"
    typer.echo(f"The browser's logins are kept. Use them with: --machine {name}{allowed}")


def _hand_over(run: Run, machine: Machine, computer: Computer, operator: Operator) -> None:
    journal, ledger = run.journal, Ledger.replay(run.journal)
    journal.listeners.append(lambda entry: ledger.apply(entry.event))
    journal.append(events.RunStarted())
    about, home = machine.description, computer.home
    journal.append(
        events.MachineStarted(description=about, home=home, screen=True, checkpoints=False)
    )
    control, desktop = Control(journal, ledger, operator), computer.desktop()
    with control.listening(), companion(run, lambda: computer), live_view(run) as link:
        _say(f"Sign in here, and then press Hand back, or Ctrl-C:\n{link}{TAKE_OVER}")
        while not operator.stop.wait(POLL_S) and desktop.windows():
            for refusal in machine.take_refusals():
                _say(f"Refused. If the site needs it, add --allow {refusal.destination}")
            if control.takeovers and not ledger.status.paused:
                break
        journal.append(events.RunEnded(status="stopped", reply="Your logins are kept."))
