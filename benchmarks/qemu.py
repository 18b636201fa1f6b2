"""How long a VM takes to start, to checkpoint and to restore.

Each start ends with a command run and a screenshot taken. The baselines are a boot of the same
disk, which is what going back takes once the system has changed, and a checkpoint that saves
the memory too. QEMU's processor time is shown beside the wall time, since it moves less on a busy
computer. Needs `longdesk vm build`.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import psutil

from longdesk.vm.computer import Computer
from longdesk.vm.machines.machine import MachineSettings
from longdesk.vm.machines.qemu import accelerator, creation, images
from longdesk.vm.machines.qemu.config import Hardware
from longdesk.vm.machines.qemu.instance import Instance
from longdesk.vm.machines.qemu.machine import QemuMachine
from longdesk.vm.machines.qemu.recipe import Recipe, cache_folder

Samples = dict[str, list[tuple[float, float]]]


def processor_times() -> dict[int, float]:
    family = psutil.Process().children(recursive=True)
    return {each.pid: sum(each.cpu_times()[:2]) for each in family if "qemu" in each.name()}


def use(computer: Computer) -> None:
    assert computer.shell.run("date > note", timeout=60).exit_code == 0
    computer.desktop().shot()


def one_life(folder: Path, samples: Samples) -> None:
    def measure(title: str, action: Callable[[], object]) -> None:
        before, started = processor_times(), time.perf_counter()
        action()
        wall = time.perf_counter() - started
        spent = sum(now - before.get(pid, 0) for pid, now in processor_times().items())
        samples[title].append((wall, spent))

    def restore_with_memory() -> None:
        vm.restore(vm.snapshots()["full"])
        vm.guest.connect().close()

    machine = QemuMachine("", MachineSettings(folder / "machine", folder))
    vm = Instance(folder / "machine/vm", images.Progress())
    try:
        measure("warm clone, until usable", lambda: use(machine.start()))
        measure("round checkpoint", lambda: machine.checkpoint("round"))
        machine.start().shell.run("cp -r .config copy; rm note; sleep 999 &", timeout=60)
        measure("going back to it, until usable", lambda: use(machine.restore("round")))
        measure("baseline: snapshot with memory", lambda: vm.take_snapshot("full", memory=True))
        measure("restoring that, until SSH logs in", restore_with_memory)
        measure("stop", machine.stop)
        measure("baseline: boot, until usable", lambda: use(machine.start()))
    finally:
        machine.discard()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=1)
    repeats = parser.parse_args().repeats
    creation.warm_state(Recipe(), Hardware(), images.Progress(print), refresh=True)
    samples: Samples = defaultdict(list)
    for _ in range(repeats):
        with TemporaryDirectory(dir=cache_folder()) as folder:
            one_life(Path(folder), samples)
    print(f"{accelerator.known()}, {Hardware()}, median of {repeats}")
    for title, pairs in samples.items():
        wall, spent = map(median, zip(*pairs, strict=True))
        print(f"{title:36} {wall:6.2f} s   QEMU's processor time {spent:6.2f} s")


if __name__ == "__main__":
    main()
