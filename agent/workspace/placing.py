"""Puts the user's inputs on the guest, and says where they are."""

import posixpath
import tarfile

from longdesk.agent.delivery.inputs import named_inputs, pack_inputs
from longdesk.agent.journal import Journal, events
from longdesk.agent.ledger import Ledger
from longdesk.agent.ledger.files import Input
from longdesk.agent.workspace.changes import Changes
from longdesk.agent.workspace.results import Results
from longdesk.core.blobs import chunks_of
from longdesk.core.text import quoted
from longdesk.vm.computer import Computer
from longdesk.vm.paths import carried

LISTED_INPUTS = 30
LISTED_LINKS = 10


def add_edits(computer: Computer, journal: Journal, ledger: Ledger, results: Results) -> None:
    """A follow-up must build on the user's edits, or its result would lack them."""
    protected = tuple(f"{journal.secrets.real_name(root)}/" for root in ledger.files.protected)
    edits = [edit for edit in results.edits() if not f"{edit.path}/".startswith(protected)]
    # A copy that something else has changed on the guest is not ours to write over.
    found = computer.verbatim.files.fingerprints(edit.path for edit in edits)
    edits = [edit for edit in edits if found[edit.path].digest == edit.replaces]
    for originals in (True, False):
        if paths := {edit.file: edit.path for edit in edits if edit.is_original == originals}:
            added = pack_inputs([*paths], journal.blobs, journal.folder, ledger.options["machine"])
            over = dict(zip(named_inputs([*paths]), paths.values(), strict=True))
            # Only an edited original moves the point from which `apply` counts.
            manifest = added.manifest * originals
            journal.append(added.model_copy(update={"over": over, "manifest": manifest}))


def place_new_inputs(
    computer: Computer, journal: Journal, ledger: Ledger, changes: Changes, results: Results
) -> None:
    for given in [each for each in ledger.files.inputs.values() if each.since is None]:
        if ledger.rounds:
            changes.record(computer)
        # On a machine of ours, only what this run has put on the desktop keeps its name.
        desktop = f"{computer.home}/Desktop/"
        own = [*ledger.files.copies, *ledger.files.net.results]
        staying = {desktop + path.removeprefix(desktop).partition("/")[0] for path in own}
        delivered = _place(computer, journal, given, staying if changes.confined else None)
        results.refresh(computer, given.added.over.values())
        changes.scan(computer)
        changes.commit(delivered)


def _place(
    computer: Computer, journal: Journal, given: Input, staying: set[str] | None
) -> events.InputsDelivered:
    added, source, notify = given.added, journal.blobs.path(given.added.archive), journal.notify
    earlier = given.delivered.placed if given.delivered else {}
    done = computer.files.unpack_inputs(chunks_of(source), earlier, staying, added.over)
    placed = done.placed
    if added.over:
        notify(f"The run has your edits of {', '.join(map(quoted, placed.values()))[:500]}")
        return events.InputsDelivered(archive=added.archive, listing="", placed=placed)

    def on_the_guest(name: str) -> str:
        top, _, rest = name.partition("/")
        return quoted(posixpath.join(placed.get(top, top), rest).rstrip("/"))

    with tarfile.open(source, encoding="utf-8") as tar:
        files = [(carried(member.name), member.size) for member in tar if not member.isdir()]
    lines = [f"{on_the_guest(name)} ({size:,} bytes)" for name, size in files[:LISTED_INPUTS]]
    if len(files) > LISTED_INPUTS or not files:
        lines.append(f"{len(files):,} files in all, in {', '.join(placed.values())[:500]}")
    for old, new in done.set_aside.items():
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
