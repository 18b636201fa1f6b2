"""A private desktop in bubblewrap namespaces, made of the host's installed programs."""

from typing import Self

from longdesk.vm.machines.profiles import PROFILES
from longdesk.vm.machines.spec import MachineSpec


class SandboxSpec(MachineSpec):
    """`sandbox`, the lasting `sandbox:NAME`, or `sandbox:@osworld`, set up as OSWorld's tasks
    expect.

    Its user is `user`, whose home is `/home/user`. If root starts it, that is an unprivileged id on
    the host. No port is opened for it. A named one is kept in `sandboxes/NAME` under
    `LONGDESK_HOME`.

    Going back restores bytes, modes, dates, links and holes. On a named one, whatever you or
    another run did while this run was stopped stays as this run found it.

    As on every confined machine, the shell sorts by code point, and `awk` and `sort` read a decimal
    point in any locale, because scripts count on that. The system's `python3` has openpyxl, pandas,
    python-docx, python-pptx, pypdf, odfpy, xlrd, XlsxWriter, Pillow, lxml and `uno`. Poppler, qpdf
    and Tesseract for English are there too.
    """

    machine_class = f"{__name__}.machine:Sandbox"
    usage = "sandbox[:NAME]"
    hosts = ("linux",)
    confined = uses_host_apps = accepts_yes_flag = True

    @property
    def stock(self) -> bool:
        return self.plain or self.argument in (f"@{profile}" for profile in PROFILES)

    def throwaway_twin(self) -> Self | None:
        return self if self.stock else None

    def check(self) -> None:
        if not self.stock:
            super().check()
