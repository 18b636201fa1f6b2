"""What a VM is made of, and the QEMU command that runs it."""

import os
import re
from pathlib import Path

from pydantic import BaseModel

from longdesk.core.errors import UsageError
from longdesk.vm.machines.qemu.monitor import AGENT_SOCKET, MONITOR_SOCKET
from longdesk.vm.machines.qemu.recipe import architecture

DISK, MEMORY, KERNEL, INITRD, SEED = "disk.qcow2", "memory", "kernel", "initrd", "seed"
DRIVE = "disk"
CHECKPOINT = "checkpoint:"
EMULATION = "tcg"
LEAST_MEMORY_MIB = 512
SCREEN_LIMITS = (320, 8192)


class Hardware(BaseModel, frozen=True):
    memory_mib: int = 2048
    cores: int = 2 if (os.cpu_count() or 1) > 2 else 1
    screen: tuple[int, int] = (1280, 800)

    def changed(self, memory: str | None, cores: int | None, screen: str | None) -> "Hardware":
        """By what the user typed, where they typed something."""
        return Hardware(
            memory_mib=self.memory_mib if memory is None else parse_memory(memory),
            cores=cores or self.cores,
            screen=self.screen if screen is None else parse_screen(screen),
        )


class VmConfig(BaseModel, frozen=True):
    hardware: Hardware
    profile: str = ""
    """The image that we built, or empty for the user's own disk."""
    origin: str = ""
    origin_stamp: tuple[int, int] = (0, 0)
    """The size and time of the user's own disk. An overlay is worthless once that has changed."""
    user: str = "user"
    firmware: str = ""


def parse_memory(text: str) -> int:
    """In MiB, which is also what a bare number means."""
    if not (match := re.fullmatch(r"(\d{1,7}(?:\.\d+)?) ?(?:([MG])(?:i?B)?)?", text.strip(), re.I)):
        raise UsageError(f"{text!r} is not an amount of memory, such as 4G or 2048M.")
    size = int(float(match[1]) * (1024 if (match[2] or "").upper() == "G" else 1))
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 20
    if not LEAST_MEMORY_MIB <= size <= installed:
        raise UsageError(
            f"A VM's memory must be between {LEAST_MEMORY_MIB}M and this computer's "
            f"{installed}M, not {size}M."
        )
    return size


def parse_screen(text: str) -> tuple[int, int]:
    least, most = SCREEN_LIMITS
    match = re.fullmatch(r"(\d{1,5}) ?[x×] ?(\d{1,5})", text.strip(), re.I)
    if not match or not all(least <= int(side) <= most for side in match.groups()):
        raise UsageError(f"{text!r} is not a screen size such as 1280x800 ({least} to {most}).")
    return int(match[1]), int(match[2])


def parse_forward(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,5})(?::(\d{1,5}))?", text.strip())
    if not match or not all(0 < int(port) < 65536 for port in match.groups(match[1])):
        raise UsageError(f"{text!r} is not HOST_PORT:GUEST_PORT, such as 8080:80.")
    return int(match[1]), int(match[2] or match[1])


def parse_label(text: str) -> str:
    """QEMU would take a number for a snapshot's position, and a space for the next argument."""
    if not re.fullmatch(r"(?!\d+$)\w[\w.-]{0,59}", text):
        raise UsageError(
            f"{text!r} cannot name a snapshot. Use letters, with digits, '.', '-' and '_'."
        )
    return text


def program() -> str:
    return "qemu-system-aarch64" if architecture() == "arm64" else "qemu-system-x86_64"


def board(accelerator: str) -> list[str]:
    arm = architecture() == "arm64"
    # Nehalem is the oldest that current programs accept, and AVX is slow to emulate.
    cpu = "host" if accelerator != EMULATION else "cortex-a72" if arm else "Nehalem"
    options = ["-machine", "virt" if arm else "q35,sata=off,smbus=off", "-cpu", cpu]
    return [program(), "-nodefaults", "-display", "none", "-accel", accelerator, *options]


def direct_boot(kernel: Path | str, *parameters: str) -> list[str]:
    console = "ttyAMA0" if architecture() == "arm64" else "ttyS0"
    return ["-kernel", str(kernel), "-append", " ".join([f"console={console}", *parameters])]


def command(config: VmConfig, accelerator: str, netdev: str) -> list[str]:
    """To be run in the VM's folder, so that no path needs quoting or is too long for a socket."""
    hardware = config.hardware
    words = [*board(accelerator), "-m", str(hardware.memory_mib), "-smp", str(hardware.cores)]
    words += ["-qmp", f"unix:{MONITOR_SOCKET},server=on,wait=off"]
    words += ["-chardev", "ringbuf,id=console,size=16384", "-serial", "chardev:console"]
    words += ["-drive", f"id={DRIVE},if=none,format=qcow2,file={DISK},discard=unmap,rerror=stop"]
    words += ["-device", f"virtio-blk-pci,drive={DRIVE},bootindex=1,addr=2"]
    words += ["-netdev", netdev, "-device", "virtio-net-pci,netdev=net,romfile=,addr=3"]
    return words + (_built_devices(accelerator) if config.profile else _foreign_devices(config))


def _built_devices(accelerator: str) -> list[str]:
    parameters = ["quiet", "net.ifnames=0", "no_timer_check", "cryptomgr.notests", "audit=0"]
    if accelerator == EMULATION:
        parameters += ["mitigations=off", "tsc=reliable", "init_on_alloc=0", "apparmor=0"]
    return [
        *direct_boot(KERNEL, *parameters),
        *("-initrd", INITRD, "-device", "virtio-serial-pci,max_ports=2,addr=4"),
        *("-chardev", f"socket,id=agent,path={AGENT_SOCKET},server=on,wait=off"),
        *("-device", "virtserialport,chardev=agent,name=org.qemu.guest_agent.0"),
    ]


def _foreign_devices(config: VmConfig) -> list[str]:
    card = "virtio-gpu-pci" if architecture() == "arm64" else "VGA,vgamem_mb=64"
    seed = f"file.driver=vvfat,file.dir={SEED},file.label=CIDATA"
    return [
        *("-device", "{},xres={},yres={}".format(card, *config.hardware.screen)),
        *("-drive", f"id=seed,if=none,format=raw,readonly=on,{seed}"),
        *("-device", "virtio-blk-pci,drive=seed,addr=4", "-device", "virtio-rng-pci,addr=5"),
        *(["-bios", config.firmware] if config.firmware else []),
    ]
