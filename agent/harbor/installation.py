"""Puts the guest program into a container, which has no sshd and may have no Python."""

import posixpath
import re
import secrets
import shlex
import zlib
from dataclasses import dataclass
from pathlib import Path

from longdesk.agent.harbor.container import Container
from longdesk.core.errors import MachineError
from longdesk.core.processes import last_words
from longdesk.vm.link import bundle

FIND_PYTHON = """
for name in python3 python python3.13 python3.12 python3.11 python3.10 python3.9; do
    "$name" -I -c 'import sys, json, socket, zlib; assert sys.version_info >= (3, 9)
print("<python>" + sys.executable + "</python>")' 2>/dev/null && break
done
printf '<folder>%s</folder>\\n' "$(pwd -P)"
"""
INSTALL_PYTHON = """
export DEBIAN_FRONTEND=noninteractive
if command -v apt-get >/dev/null; then
    apt-get update && apt-get install -y --no-install-recommends python3 &&
    { python3 -c 'import sys; assert sys.version_info >= (3, 9)' || apt-get install -y python3.9; }
elif command -v apk >/dev/null; then apk add python3
elif command -v dnf >/dev/null; then dnf install -y python3.11 || dnf install -y python3
else echo 'it has none of apt-get, apk and dnf'; false
fi
"""
UNPACK = """
import io, os, sys, tarfile, zlib
os.chdir(sys.argv[1])
os.mkdir("mail")
with open("bundle", "rb") as file:
    tarfile.open(fileobj=io.BytesIO(zlib.decompress(file.read()))).extractall()
"""


@dataclass(frozen=True)
class Installation:
    python: str
    folder: str
    working_folder: str
    """Where the task expects commands to start."""

    def relay(self, *arguments: str) -> str:
        script = posixpath.join(self.folder, "relay.py")
        return shlex.join([self.python, "-I", "-S", "-X", "utf8", script, *arguments])


def install(container: Container) -> Installation:
    found = _look(container)
    if "python" not in found:
        tried = container.run(INSTALL_PYTHON, as_root=True)
        if "python" not in (found := _look(container)):
            raise MachineError(
                "The container has no Python 3.9 or newer, and none could be installed: "
                f"{last_words(tried.text)}. Add python3 to its image."
            )
    # A hidden name outlasts `rm -rf /tmp/*`.
    folder = f"/tmp/.longdesk-{secrets.token_hex(6)}"
    _must(container, f"mkdir -m 700 {folder}")
    container.upload(zlib.compress(bundle.archive(), 1), f"{folder}/bundle")
    container.upload(Path(__file__).with_name("relay.py").read_bytes(), f"{folder}/relay.py")
    _must(container, shlex.join([found["python"], "-I", "-c", UNPACK, folder]))
    return Installation(found["python"], folder, found["folder"])


def _look(container: Container) -> dict[str, str]:
    return dict(re.findall(r"<(python|folder)>(.+)</\1>", container.run(FIND_PYTHON).text))


def _must(container: Container, command: str) -> None:
    if not (done := container.run(command)).ok:
        raise MachineError(f"longdesk could not be put into the container: {last_words(done.text)}")
