"""Runs a program as an ordinary user, also when the tests run as root."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

USER_ID = 54321
PROJECT = Path(__file__).resolve().parents[2]
# --network needs the mode that udev gives this device, and a test machine may have no udev.
USUAL_TUN = "mount -t tmpfs -o mode=755 none /dev/net; mknod -m 666 /dev/net/tun c 10 200"


def as_ordinary_user(*own: Path, named: bool = False) -> list[str]:
    """Words to put before a command, such as `[sys.executable, "-m", "longdesk.agent.cli"]`.

    The `own` folders are given to that user, with all that is in them now. Point HOME and
    LONGDESK_HOME into them. The command keeps the process id, so it can be signalled.
    A `named` user is in /etc/passwd, which a desktop's session bus insists on.
    """
    if os.geteuid() != 0:
        return []
    for folder in own:
        hand_over = ["chown", "-R", "--from=0", f"{USER_ID}:{USER_ID}", folder]
        subprocess.run(hand_over, check=True)
    needed = (PROJECT, sys.prefix, sys.base_prefix, *own)
    become = f"setpriv --reuid {USER_ID} --regid {USER_ID} --clear-groups"
    steps = [*_open_the_way([Path(path).resolve() for path in needed]), USUAL_TUN]
    if named:
        passwd = own[0] / "passwd"
        line = f"ordinary:x:{USER_ID}:{USER_ID}::{own[0]}:/bin/bash\n"
        passwd.write_text(Path("/etc/passwd").read_text() + line)
        steps.append(shlex.join(["mount", "--bind", str(passwd), "/etc/passwd"]))
    return ["unshare", "--mount", "sh", "-ec", "\n".join([*steps, f'exec {become} "$@"']), "sh"]


def _open_the_way(paths: list[Path]) -> list[str]:
    """In the command's own view, a closed folder such as /root holds only the way to these."""
    closed: dict[Path, set[str]] = {}
    for path in paths:
        for step in (path, *path.parents[:-1]):
            status = step.parent.stat()
            if status.st_uid != USER_ID and not status.st_mode & 0o001:
                closed.setdefault(step.parent, set()).add(step.name)
    steps = []
    for folder, names in sorted(closed.items()):
        commands = [["cd", folder], ["mount", "-t", "tmpfs", "-o", "mode=755", "none", folder]]
        for name in names:
            commands.append(["mkdir", folder / name])
            commands.append(["mount", "--no-canonicalize", "--rbind", f"./{name}", folder / name])
        steps.append(f"({'; '.join(shlex.join(map(str, words)) for words in commands)})")
    return steps
