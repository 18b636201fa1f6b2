"""Local virtual machines under QEMU."""

from typing import Self

from longdesk.vm.machines.qemu.recipe import PROFILES
from longdesk.vm.machines.spec import GIB, MachineSpec, check_name

CLONE = "@"


class QemuSpec(MachineSpec):
    """`qemu`, `qemu:@osworld`, the lasting `qemu:NAME`, or its throwaway clone `qemu:@NAME`.

    `user` has sudo without a password. The image `osworld` adds GIMP, VLC, Thunderbird and GNOME
    Terminal, and its password for sudo is `password`. Building an image needs the range of
    subordinate ids that `useradd` gives an account.

    The cache of images is safe to delete, because each VM has its own hard links to what it needs.
    But if `LONGDESK_HOME` is on another file system, a run's clone needs the cache in order to
    resume.

    Going back puts back the changed files with no boot. It boots instead after `resume`, on your
    own image, after a change to the system such as a new package, service or mount, and if more
    than 16 MB, a hard link or an extended attribute must come back.

    `--allow` needs a Linux host with user namespaces, and cannot name an IPv6 address.
    """

    machine_class = f"{__name__}.machine:QemuMachine"
    usage = "qemu[:NAME]"
    hosts = ("linux", "darwin")
    confined = own_kernel = can_root = accepts_yes_flag = True
    cores, memory = 2, 4 * GIB

    @property
    def stock(self) -> bool:
        return self.plain or self.argument in (CLONE + profile for profile in PROFILES)

    def throwaway_twin(self) -> Self:
        clone = f"{self.kind}:{CLONE}{self.argument.removeprefix(CLONE)}"
        return self if self.plain else type(self)(clone)

    def check(self) -> None:
        if not self.plain:
            check_name(self.argument.removeprefix(CLONE))
