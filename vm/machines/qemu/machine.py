"""A QEMU VM as a run's machine."""

import hashlib
import shutil
from contextlib import ExitStack, suppress

from longdesk.core.destinations import Destination
from longdesk.core.errors import Interruption, MachineError, UsageError
from longdesk.vm.computer import Computer
from longdesk.vm.isolation.allow_list import is_loopback
from longdesk.vm.machines import profiles
from longdesk.vm.machines.localisation import Localisation
from longdesk.vm.machines.machine import Abilities, Machine, MachineSettings
from longdesk.vm.machines.qemu import (
    CLONE,
    accelerator,
    creation,
    images,
    rewinding,
    run_settings,
    snapshot_files,
)
from longdesk.vm.machines.qemu.config import CHECKPOINT, EMULATION
from longdesk.vm.machines.qemu.images import LastBuild, Progress
from longdesk.vm.machines.qemu.instance import Instance
from longdesk.vm.machines.qemu.named import NamedVms
from longdesk.vm.machines.qemu.process import StartOptions, can_be_apart
from longdesk.vm.machines.qemu.recipe import DEFAULT_PROFILE, PROFILES, Recipe

CLONING_WAIT_S = 120
APPS = (
    "A private Debian VM (Openbox) with LibreOffice Calc, Writer and Impress, Mousepad (text "
    "editor), PCManFM (file manager), xterm, bash, python3 and"
)
SYSTEMS = {
    "desktop": f"{APPS} Chromium (web browser). sudo needs no password.",
    **{name: f"{APPS} a browser. {each.apps}" for name, each in profiles.PROFILES.items()},
    "": "A private Linux VM. Find out which apps are installed before relying on one.",
}
NOT_APART = "--allow cannot be honoured, since QEMU has no network namespace of its own."


def _check_destination(destination: Destination) -> None:
    if ":" in destination.host:
        raise MachineError(f"A VM has no IPv6, so name the host at {destination} instead.")


class QemuMachine(Machine):
    abilities = Abilities(confined=True, checkpoints=True, root=True)

    def __init__(self, argument: str, settings: MachineSettings) -> None:
        super().__init__(argument, settings)
        self._progress = Progress(settings.notify, settings.check_stop)
        self._named = NamedVms(settings.state_home, self._progress)
        self._source = argument.removeprefix(CLONE) or DEFAULT_PROFILE
        self._throwaway = argument != self._source or self._source in PROFILES
        self._vm = (
            Instance(settings.folder / "vm", self._progress)
            if self._throwaway
            else self._named.slot(argument)
        )
        # A named VM's disk holds the checkpoints of every run that may yet be resumed.
        run = hashlib.sha256(bytes(settings.folder.absolute())).hexdigest()[:8]
        self._prefix = f"{CHECKPOINT}{run}-"
        self._claim: ExitStack | None = None
        self._computer: Computer | None = None
        self._told = False
        self._describe()

    @property
    def shared(self) -> bool:
        return not self._throwaway

    def check(self) -> None:
        images.require_programs(network=self.settings.network)
        for destination in self.allow_list.destinations:
            _check_destination(destination)
        if self.settings.allow and not can_be_apart():
            raise UsageError(f"{NOT_APART} That needs Linux, bubblewrap and user namespaces.")
        if self._throwaway and self._vm.exists:
            return
        if self._source not in PROFILES:
            self._named.find(self._source)
        elif not (recipe := images.recipe_of(self.settings.state_home, self._source)).is_built:
            offer = f"There is no {self._source} image yet. Build it now (some minutes, 3 GB)?"
            if not self.settings.confirm(offer):
                option = "" if self._source == DEFAULT_PROFILE else f" --profile {self._source}"
                raise UsageError(f"There is no VM image yet. Run `longdesk vm build{option}`.")
            images.build(recipe, self._progress)

    def start(self) -> Computer:
        if self._computer and self._vm.process.alive:
            return self._computer
        unused = self._throwaway and not self._vm.exists
        try:
            self._disconnect()
            self._hold()
            self._vm.checkpoints.used(self._prefix)
            self._run()
            self._open_allowed()
            local = Localisation(self.settings, profiles.PROFILES.get(self._vm.config.profile))
            variables = run_settings.localise(self._vm.guest, local)
            self._computer = self._vm.guest.computer(variables)
        except BaseException:
            if unused:
                self._vm.remove()
            self.stop()
            raise
        self._describe()
        return self._computer

    def stop(self) -> None:
        running = self._vm.process.running
        if self.shared and self._computer and running and running.owned:
            self._computer.close_browsers()
        self._disconnect()
        claim, self._claim = self._claim, None
        if claim:
            with claim:
                if not running or running.owned:  # One from `vm start` stays up.
                    self._vm.stop()
                else:
                    self._vm.checkpoints.used()
                    if self.allow_list.loopback_ports():
                        with suppress(MachineError, Interruption):
                            run_settings.share_loopback(self._vm.guest, [])

    def allow(self, destination: Destination) -> None:
        _check_destination(destination)
        if self.can_allow and is_loopback(destination.host):
            ports = {*self.allow_list.loopback_ports(), *destination.ports}
            run_settings.share_loopback(self._vm.guest, sorted(ports))
        super().allow(destination)

    def checkpoint(self, name: str) -> None:
        self._hold()
        self._vm.take_snapshot(self._prefix + name, memory=False)
        if self.shared:
            self._vm.checkpoints.taken(self._prefix + name)

    def can_restore(self, name: str) -> bool:
        return not self.shared or self._vm.checkpoints.undisturbed(self._prefix + name)

    def restore(self, name: str) -> Computer:
        self._hold()
        if not (snapshot := self._vm.snapshots().get(self._prefix + name)):
            raise MachineError(f"There is no checkpoint {name}.")
        if not self.can_restore(name):
            raise MachineError(
                f"Something else may have used the VM {self._source} since the checkpoint {name}, "
                "and going back would undo that too."
            )
        if self._computer and rewinding.rewind(self._vm, snapshot.name, f"{self._prefix}now"):
            return self._computer
        self._disconnect()
        self._vm.restore(snapshot)
        return self.start()

    def read_checkpoint(self, name: str, path: str, limit: int) -> bytes | None:
        snapshot, check = self._prefix + name, self.settings.check_stop
        return snapshot_files.read_file(self._vm.disk, snapshot, path, limit, check)

    def discard(self) -> None:
        if self._throwaway:
            self._disconnect()
            self._vm.remove()
        elif self._vm.exists:
            self.stop()
            self._vm.checkpoints.give_up(self._prefix)
            # Holding it sweeps it. A busy one is swept when its run lets go.
            with suppress(UsageError, MachineError), self._named.claim(self._source):
                pass
        self.stop()
        if self.settings.folder.exists():
            shutil.rmtree(self.settings.folder)

    def _hold(self) -> None:
        if self._claim:
            return
        with ExitStack() as claim:
            if not self._throwaway:
                self._named.find(self._source)
                claim.enter_context(self._named.claim(self._source))
                claim.callback(self._vm.sweep)
                if self._vm.process.running:  # From `vm start`, so open to its user.
                    self._vm.checkpoints.used()
            elif self._vm.exists:
                self._vm.process.end(flush=True)  # One whose owner was killed takes a moment to go.
            else:
                self._clone()
            self._claim = claim.pop_all()

    def _clone(self) -> None:
        self.check()
        self.settings.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if self._source in PROFILES:
            build = LastBuild.load(self.settings.state_home, self._source)
            hardware = build.hardware.model_copy(update={"screen": tuple(self.settings.screen)})
            recipe = Recipe(self._source, build.further)
            creation.from_image(self._vm.folder, recipe, hardware, self._progress)
            return
        with self._named.claim(self._source, CLONING_WAIT_S) as source:
            if source.process.alive:
                raise UsageError(f"To clone it, first run `longdesk vm stop {self._source}`.")
            creation.from_vm(self._vm.folder, source)

    def _run(self) -> None:
        if not (running := self._vm.process.running):
            self._vm.start(StartOptions(network=self.settings.network))
        elif running.network != self.settings.network:
            raise UsageError(
                f"The VM {self._source} is running {'with' if running.network else 'without'} a "
                f"network, unlike this run. First run `longdesk vm stop {self._source}`."
            )
        if not self._told and self._vm.guest.running.accelerator == EMULATION:
            self.settings.notify(accelerator.EMULATION_NOTICE)
        self._told = True

    def _open_allowed(self) -> None:
        guest = self._vm.guest
        if guest.running.apart and not self.settings.network:
            self._open_gateway(self._vm.process.pid)
        elif self.allow_list.destinations:
            again = f"First run `longdesk vm stop {self._source}`."
            raise UsageError(NOT_APART if guest.running.owned else f"{NOT_APART} {again}")
        if ports := self.allow_list.loopback_ports():
            run_settings.share_loopback(guest, ports)
        elif self.can_allow:
            with suppress(MachineError):
                run_settings.share_loopback(guest, [])

    def _disconnect(self) -> None:
        self._close_gateway()
        computer, self._computer = self._computer, None
        if computer:
            computer.close()

    def _describe(self) -> None:
        source = self._vm
        if not source.exists and self._source not in PROFILES:
            source = self._named.slot(self._source)
        profile = source.config.profile if source.exists else self._source
        if profile not in PROFILES:
            self.abilities = Abilities(confined=True, checkpoints=True)
        self.description = f"{SYSTEMS.get(profile, SYSTEMS[''])} It has {self._reach()}."
        if self._source in PROFILES:  # A named VM may come from an image that lacked these.
            self.description += " It has pandas, openpyxl, docx, pptx, PDF tools and tesseract."
        if self._computer and self._computer.slowness > 1:
            self.description += " It is emulated: an app can take a minute to open."
        if self._computer and not self._computer.has_screen:
            self.description += " It has no screen to use, so only the cli executor can work."
