"""Puts the user's inputs on the guest, and says where they are."""

import posixpath
import secrets
import tarfile
from collections.abc import Callable, Collection

from longdesk.agent.journal import events
from longdesk.core.blobs import BlobStore, chunks_of
from longdesk.core.text import quoted
from longdesk.vm.computer import Computer
from longdesk.vm.guest.protocol import carried

LISTED_INPUTS = 30
LISTED_LINKS = 10


def place_inputs(
    computer: Computer,
    blobs: BlobStore,
    added: events.InputsAdded,
    placed: dict[str, str],
    staying: Collection[str] | None,
    notify: Callable[[str], None],
) -> events.InputsDelivered:
    """Only the paths in `staying` keep their names from a new input, or with None, all do."""
    source, upload = blobs.path(added.archive), f"{computer.home}/.longdesk-{secrets.token_hex(6)}"
    computer.files.write(upload, chunks_of(source))
    try:
        done = computer.link.call(
            "inputs.unpack",
            archive=upload,
            folder=f"{computer.home}/Desktop",
            placed=placed,
            staying=None if staying is None else list(staying),
            timeout=1800,
        ).value
    finally:
        with computer.link.unwatched():
            computer.files.remove(upload)
    placed = done["placed"]

    def on_the_guest(name: str) -> str:
        top, _, rest = name.partition("/")
        return quoted(posixpath.join(placed.get(top, top), rest).rstrip("/"))

    with tarfile.open(source, encoding="utf-8") as tar:
        files = [(carried(member.name), member.size) for member in tar if not member.isdir()]
    lines = [f"{on_the_guest(name)} ({size:,} bytes)" for name, size in files[:LISTED_INPUTS]]
    if len(files) > LISTED_INPUTS or not files:
        lines.append(f"{len(files):,} files in all, in {', '.join(placed.values())[:500]}")
    for old, new in done["set_aside"].items():
        notify(f"What was at {quoted(old)} has made way for the input, and is now {quoted(new)}")
    for name, path in placed.items():
        if posixpath.basename(path) != name:
            lines.append(f"The input {quoted(name)} is {quoted(path)}, since its name was taken.")
            notify(lines[-1])
    for name, target in list(added.outside_links.items())[:LISTED_LINKS]:
        link = f"{on_the_guest(name)} is a link to {quoted(target)}, which is not among the inputs"
        lines.append(f"{link}. If the task needs what it holds, ask the user for that file.")
        notify(f"{link}. To bring that along, give it with --input too.")
    return events.InputsDelivered(archive=added.archive, listing="\n".join(lines), placed=placed)
