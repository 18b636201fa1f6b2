"""What the engine is told of each container. All of its confinement is here."""

import psutil

from longdesk.vm.guest.warden import caps
from longdesk.vm.link import bundle
from longdesk.vm.machines.base_system import PROGRAM_FOLDER
from longdesk.vm.machines.container.volumes import Owner
from longdesk.vm.machines.namespaced.checkpoints import CAPABILITIES
from longdesk.vm.machines.namespaced.machine import WRITABLE

STREAMS = ("--interactive", "--detach-keys=")
CONFINED = (
    *("--network=none", "--cap-drop=ALL", "--user=0:0", "--pull=never", "--workdir=/"),
    *("--init=false", "--stop-timeout=0", "--entrypoint=/usr/bin/env"),
    "--log-driver=none",  # Or the engine would store all that the streams carry.
)
NO_ROOT = ("--rm", "--security-opt=no-new-privileges")
# The first process gives these up as it becomes the user, but for those of guest/shield.py.
TO_START = "CHOWN DAC_OVERRIDE FOWNER SETGID SETUID NET_ADMIN NET_RAW WAKE_ALARM BLOCK_SUSPEND"
FOR_ROOT = "AUDIT_WRITE FSETID KILL NET_BIND_SERVICE SETFCAP SETPCAP SYS_CHROOT"
# An engine adds the host's proxy variables to a container's, passwords and all.
CLEAN = ("-i", "LANG=C.UTF-8", "PATH=/usr/sbin:/usr/bin:/sbin:/bin")
INIT = (*CLEAN, "/usr/bin/python3", "-I", "-c", bundle.starter("init.container"), PROGRAM_FOLDER)


def disk_mounts(disk: Owner, below: str = "", how: str = "") -> list[str]:
    return [f"--volume={disk.volume(place)}:{below}/{place}{how}" for place in WRITABLE]


def new_disk(disk: Owner, image: str) -> list[str]:
    """The engine makes each volume, and fills it with what the image has at its place."""
    mounts = disk_mounts(disk)
    return ["run", *CONFINED, *NO_ROOT, f"--label={disk.name}", *mounts, image, "true"]


def beside_desktop(disk: Owner, run: Owner, image: str, *command: str) -> list[str]:
    """With the disk in /disk and the checkpoints in /store."""
    words = ["run", *STREAMS, *CONFINED, *NO_ROOT, f"--label={disk.name}", f"--label={run.name}"]
    words += [*disk_mounts(disk, "/disk", ":nocopy"), f"--volume={run.volume('store')}:/store"]
    words += [f"--cap-add={name.removeprefix('CAP_')}" for name in CAPABILITIES]
    return [*words, image, *CLEAN, *command]


def desktop(disk: Owner, name: str, image: str, wanted: dict[str, int], root: bool) -> list[str]:
    # The engine's VM has no more memory than this. The warden goes by what it really has.
    memory = caps.memory_cap(wanted, psutil.virtual_memory().total)
    sizes = caps.mount_sizes(memory)
    words = ["run", *STREAMS, *CONFINED, f"--name={name}", f"--label={disk.name}"]
    words += [*disk_mounts(disk), "--hostname=longdesk"]
    words += [f"--shm-size={sizes.pop(caps.SHARED_MEMORY)}"]
    words += [f"--tmpfs={place}:exec,size={size}" for place, size in sizes.items()]
    words += ["--tmpfs=/run/secrets:mode=755"]  # Where Red Hat's Podman puts the host's.
    words += ["--sysctl=net.ipv4.ip_unprivileged_port_start=0"]  # For the doorway.
    words += [f"--cap-add={each}" for each in f"{TO_START} {FOR_ROOT * root}".split()]
    if root:  # The warden cannot end root's programs.
        tasks = 2 * wanted.get("processes", caps.MOST_TASKS)
        words += [f"--memory={memory * 3 // 2}", f"--pids-limit={tasks}"]
    else:  # Podman's usual limit is below the warden's.
        words += [*NO_ROOT, "--pids-limit=-1"]
    return [*words, image, *INIT, "desktop"]


def guest_program(name: str) -> list[str]:
    program = bundle.command(PROGRAM_FOLDER, "attach", "/run/longdesk/guest.sock")
    return ["exec", *STREAMS, "--user=0:0", name, "/usr/bin/env", *INIT, "attach", *program]
