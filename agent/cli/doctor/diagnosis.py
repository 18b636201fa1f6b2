"""Tries the storage, the machine, the notices and each model, and names each remedy."""

import getpass
import os
import re
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from longdesk.agent.backends.adapter import ModelChoice
from longdesk.agent.cli.doctor.model_trial import ModelTrial
from longdesk.agent.loop.metering import FREE_BACKENDS
from longdesk.agent.notices import receivers, sending
from longdesk.agent.notices.wording import Notice
from longdesk.agent.runner import machine_settings
from longdesk.agent.settings import RunOptions, state_home
from longdesk.core.errors import LongdeskError, UsageError
from longdesk.core.role import TITLES, uses_screen
from longdesk.vm.isolation import packages
from longdesk.vm.machines import open_machine, parse_machine
from longdesk.vm.machines.unconfined import ADVICE

ENOUGH_DISK = 2**30


def diagnose(
    options: RunOptions, send_notice: bool = False, try_models: bool = False
) -> Iterator[tuple[str, bool, str]]:
    trials: dict[str, Callable[[], str]] = {"storage": _storage}
    spec = parse_machine(options.machine)
    if "machine" not in options.model_fields_set and not spec.uses_host_apps:
        trials["default machine"] = _why_no_sandbox
    if spec.own_kernel and sys.platform == "linux":
        trials["KVM"] = kvm_access
    if spec.uses_host_apps:
        trials |= {"system packages": _packages, "browser": _browser}
    trials[options.machine] = partial(_machine, options)
    if options.notify:
        trials["notices"] = partial(_notices, options.notify, send_notice)
    for subject, trial in trials.items():
        try:
            yield subject, True, trial()
        except (LongdeskError, OSError) as error:
            yield subject, False, str(error)
    for subject, (choice, works_screen) in _models(options).items():
        try:
            trial_of_model = ModelTrial(choice, options)
            trial_of_model.adapter.check()
            yield subject, True, f"ready. {trial_of_model.adapter.remark}".removesuffix(". ")
            if try_models and choice.backend not in FREE_BACKENDS:
                for what, works, text in trial_of_model.findings(works_screen):
                    yield f"{subject}, {what}", works, text
        except (LongdeskError, OSError) as error:
            yield subject, False, str(error)


def _storage() -> str:
    (home := state_home()).mkdir(mode=0o700, parents=True, exist_ok=True)
    if (free := shutil.disk_usage(home).free) < ENOUGH_DISK:
        raise UsageError(f"Under 1 GB is free in {home}. `longdesk rm` deletes old runs.")
    return f"{free / 1e9:.0f} GB free in {home}"


def _why_no_sandbox() -> str:
    if sys.platform != "linux":
        return "a container, since the sandbox needs Linux"
    from longdesk.vm.isolation import jail

    if not packages.find_program("bwrap"):
        return "a container, since bubblewrap is missing. `longdesk setup` installs the sandbox."
    return f"a container, since user namespaces are forbidden. For the sandbox, {jail.remedy()}"


def kvm_access(device: Path = Path("/dev/kvm")) -> str:
    import grp

    slow = "VMs run under software emulation, which is slow"
    if sys.platform == "win32" or not device.exists():
        return f"there is no {device}, so {slow}. Turn on virtualisation in the firmware."
    if os.access(device, os.R_OK | os.W_OK):
        return f"{device} can be used"
    status, user = device.stat(), getpass.getuser()
    if not status.st_gid or ~status.st_mode & 0o060:
        remedy = f"sudo chgrp kvm {device} && sudo chmod g+rw {device}, and join that group"
    elif user in (group := grp.getgrgid(status.st_gid)).gr_mem:
        remedy = f"log in again, because this login began before you joined {group.gr_name}"
    else:
        remedy = f"sudo usermod -aG {group.gr_name} {user}, and log in again"
    raise UsageError(f"You may not open {device}, so {slow}. The remedy: {remedy}.")


def _packages() -> str:
    if missing := packages.missing_packages():
        raise UsageError(f"{', '.join(missing)} missing. Run `longdesk setup`.")
    return "all installed"


def _browser() -> str:
    if browser := packages.find_browser():
        return browser
    raise UsageError(
        "There is none that can start in the sandbox, where snaps cannot. "
        f"`longdesk setup` installs {packages.browser_package()}."
    )


def _machine(options: RunOptions) -> str:
    with TemporaryDirectory(dir=state_home(), prefix=".doctor-") as folder:
        settings = machine_settings(options, Path(folder) / "machine")
        if not (spec := parse_machine(options.machine)).confined or spec.own_kernel:
            if spec.kind == "local":  # Its question is about a run, and none is started here.
                settings = replace(settings, confirm=lambda question: True)
            machine = open_machine(spec.text, settings)
            machine.check()
            return machine.description.replace(ADVICE, "")  # That is for the roles.
        twin = spec.throwaway_twin()
        machine = open_machine(twin.text if twin else spec.kind, settings)
        try:
            machine.check()
            began = time.monotonic()
            machine.start()
            return f"a desktop started and answered in {time.monotonic() - began:.1f} s"
        finally:
            machine.discard()


def _named(choice: ModelChoice) -> str:
    """By all that its check depends on, but for a password in its URL."""
    where = f" at {re.sub('//[^/]*@', '//', choice.base_url)}" if choice.base_url else ""
    return choice.spec + where + (f" with {choice.key_variable}" if choice.key_variable else "")


def _models(options: RunOptions) -> dict[str, tuple[ModelChoice, bool]]:
    """Each once, with whether it may have to work the screen."""
    roles = [*filter(uses_screen, TITLES), *["escalation"] * options.escalates]
    at_screen = {_named(choice): (choice, True) for choice in map(options.choice, roles)}
    return {_named(choice): (choice, False) for choice in options.choices()} | at_screen


def _notices(urls: tuple[str, ...], send: bool) -> str:
    receivers.check(urls)
    if not send:
        return "well formed; `doctor --notify URL` sends a trial"
    if failures := sending.failures(urls, Notice("longdesk: a trial", "It works.", kind="info")):
        raise LongdeskError(" ".join(failures))
    return "a trial was delivered"
