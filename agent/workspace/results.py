"""Decides which of the guest's files are the run's results, and has them delivered."""

import os
import posixpath
from collections.abc import Callable, Iterable
from pathlib import Path

from longdesk.agent.delivery.edits import Edit, find_edits
from longdesk.agent.delivery.entries import MISSING
from longdesk.agent.delivery.inputs import Inputs, given_inputs
from longdesk.agent.delivery.outputs import Outputs
from longdesk.agent.delivery.receipts import Receipt, Receipts
from longdesk.agent.journal import Journal, events
from longdesk.agent.ledger import Ledger
from longdesk.agent.ledger.files import NetChanges, worth_telling
from longdesk.agent.workspace.authorship import Authorship
from longdesk.core.blobs import BlobStore
from longdesk.core.text import quoted
from longdesk.vm.computer import Computer
from longdesk.vm.paths import is_absolute, is_unwatched

LISTED = 10
GONE = ("deleted", "renamed")


class Results:
    """Paths come as the journal has them: a folder's with a slash, a secret as its placeholder."""

    def __init__(self, journal: Journal, ledger: Ledger, folder: Path | None) -> None:
        """Without a `folder`, nothing is delivered."""
        self._journal, self._ledger, self._folder = journal, ledger, folder
        self.receipts = Receipts(journal.folder)
        self._inputs: tuple[object, Inputs] | None = None

    @property
    def inputs(self) -> Inputs:
        delivered = [each.delivered for each in self._ledger.files.inputs.values()]
        if not self._inputs or self._inputs[0] != delivered:
            self._inputs = delivered, Inputs(given_inputs(self._journal))
        return self._inputs[1]

    def is_ours(self, path: str) -> bool:
        return path in self._ledger.files.net.results or bool(self.inputs.holding(self._real(path)))

    def adopt_earlier_outputs(self, computer: Computer) -> None:
        if self._folder and not (self.receipts.file.exists() or self._ledger.options.get("output")):
            writes = self._journal.latest("files_changed", "rolled_back", "run_ended")
            self._outputs(computer).adopt(writes[0].time if writes else 0)

    def set_apart(self, paths: Iterable[str]) -> None:
        """Another run has written over these on the guest, so our copies are the only ones."""
        for path in map(self._real, paths):
            if (receipt := self.receipts.get(path)) and receipt.entry.kind == "file":
                self.receipts.record(path, receipt._replace(borrowed=True))

    def edits(self) -> list[Edit]:
        given = list(self.inputs.by_copy.values())
        folder, receipts = self._folder, self.receipts
        return list(find_edits(self._journal.folder, given, receipts, folder)) if folder else []

    def refresh(self, computer: Computer, paths: Iterable[str]) -> None:
        """Has the outputs follow those of these files that they hold."""
        if self._folder:
            self._outputs(computer).fetch(self.receipts.keys() & map(self._real, paths))

    def places(self) -> set[str]:
        """Where we have written on the host, which may be the guest too."""
        folder = os.path.realpath(self._folder or "")
        written = (os.path.join(folder, it.place) for it in self.receipts.values() if it.place)
        return {path.replace(os.sep, "/") for path in written}

    def follow(
        self, computer: Computer, changes: list[events.FileChange]
    ) -> list[events.FileChange]:
        """Returns the changes, with each rename that hides an edit marked."""
        if not self._folder:
            return changes
        earlier = {each.path: self._content(each.old_path) for each in changes if each.old_path}
        gone = {each.old_path or each.path for each in changes if each.change in GONE}
        there = {each.path for each in changes if each.change != "deleted"}
        outputs = self._outputs(computer)
        outputs.remove(self._kept_up(_to_remove(gone, there)), deleted=True)
        outputs.fetch(self._kept_up(there))
        return [
            change.model_copy(update={"edited": True})
            if (was := earlier.get(change.path)) and self._content(change.path) not in ("", was)
            else change
            for change in changes
        ]

    def go_back(self, computer: Computer, touched: set[str], then: NetChanges) -> None:
        now, outputs = self._ledger.files.net, self._outputs(computer)
        touched |= now.results.keys() ^ then.results.keys() | now.vacated ^ then.vacated
        watched = set(map(self._real, (*touched, *now.results)))
        others = [path for path, receipt in self.receipts.items() if receipt.place]
        others = [path for path in others if path not in watched and is_absolute(path)]
        there = touched & then.results.keys()
        gone = _to_remove(touched - there, there)
        outputs.remove(map(self._real, gone - then.vacated), deleted=False)
        outputs.remove(self._kept_up(gone & then.vacated), deleted=True)
        outputs.fetch([*self._kept_up(there), *others])

    def hand_over(
        self,
        computer: Computer,
        ending: events.RunEnded,
        copies: BlobStore,
        is_watched: Callable[[str], bool],
        authorship: Authorship | None,
    ) -> events.RunEnded:
        """The ending as it must be told, once all that can be delivered has been."""
        if not self._folder:
            return ending
        ledger, outputs, receipts = self._ledger, self._outputs(computer), self.receipts
        cited, artifacts = self._named_by_evidence()
        proved = self._proved(computer, cited, artifacts, is_watched, authorship)
        kept_up = set(self._kept_up(ledger.files.net.results))
        again = {path for path, *_ in outputs.displaced()}
        again |= {path for path in kept_up if path not in receipts or receipts[path].problem}
        again |= {path for path in proved if path not in kept_up or outputs.is_absent(path)}
        outputs.fetch(again & (kept_up | proved))
        seen = ledger.final_audit.files if ledger.final_audit else {}
        for path, digest in seen.items():
            if (path := self._real(path)) in kept_up or path in proved:
                outputs.pin(path, digest, copies.path(digest))
        self._note_deleted_caches(computer)
        self._note_removals(outputs)
        problems = self.problems()
        # A link has no bytes to lose, and a listing may show files that are nobody's result.
        within = tuple(f"{path}/" for path in artifacts)
        missing = [
            path
            for path in problems.keys() & proved
            if (path in artifacts and authorship is None)
            or (
                receipts[path].entry.kind in ("file", "folder")
                and (path in cited or path in kept_up or path.startswith(within))
            )
        ]
        taken = {
            path: f"{quoted(own)} was left as it is, and this version is {quoted(place)}"
            for path, own, place in outputs.displaced()
        }
        if ledger.options.get("output"):
            problems |= taken
        verified = ending.status == "done" and not missing
        if ending.status == "done" and missing:
            lead = "The work is verified, but not all of it could be delivered."
            ending = events.RunEnded(status="failed", reply=f"{lead}\n\n{ending.reply}")
        elif ending.status == "done" and taken and ledger.options.get("output"):
            ending = events.RunEnded(status="blocked", reason="conflict", reply=ending.reply)
        ending = with_undelivered(ending, problems.items())
        notes = [f"{quoted(path)}: {why}." for path, why in taken.items() if path not in problems]
        notes = self._links_left_behind() + _respellings(outputs.respelt()) + notes
        notes = [] if ending.status == "waiting" else notes
        changed = any(given.origin for given in filter(None, map(self.inputs.holding, receipts)))
        return ending.model_copy(
            update={
                "reply": "\n\n".join([ending.reply, *notes[:LISTED]]),
                "verified": verified,
                "originals": "to_apply" if changed else "current",
            }
        )

    def problems(self) -> dict[str, str]:
        return {path: each.problem for path, each in self.receipts.items() if each.problem}

    def _outputs(self, computer: Computer) -> Outputs:
        assert self._folder
        return Outputs(self._folder, self.receipts, computer.verbatim.files, computer.verbatim.home)

    def _named_by_evidence(self) -> tuple[set[str], set[str]]:
        """The paths that proofs rest on, and those of them that are named as artifacts."""
        records = [each for each in self._ledger.records.values() if each.status == "completed"]
        prints = (each for record in records for each in record.proof.fingerprints)
        cited = {self._real(each.path) for each in prints if each.kind != "missing"}
        return cited, {self._real(record.path) for record in records if record.path}

    def _proved(
        self,
        computer: Computer,
        cited: set[str],
        artifacts: set[str],
        is_watched: Callable[[str], bool],
        authorship: Authorship | None,
    ) -> set[str]:
        """All that the run made or changed among the cited paths, and in them."""
        ledger = self._ledger
        results = set(map(self._real, ledger.files.net.results))
        worked_in = tuple(
            f"{path}/"
            for path in cited - {computer.verbatim.home}
            if authorship and (path in artifacts or authorship.has_named(path))
        )

        def is_result(name: str, changed: float) -> bool:
            if (path := self._real(name)) in results:
                return True
            if changed < ledger.files.began or self.inputs.holding(path):
                return False
            if authorship is None:
                return not is_watched(name)
            vouched = path in cited or path.startswith(worked_in)
            acting = vouched and authorship.was_acting(changed)
            return acting or path in artifacts or authorship.has_named(path)

        shown = computer.files.shown_by(cited, artifacts) if cited else {}
        made = {self._real(name) for name, changed in shown.items() if is_result(name, changed)}
        return (made - self.places()) | (cited & results)

    def _note_deleted_caches(self, computer: Computer) -> None:
        """No scan sees caches and lock files, but a task may be to clear an input of them."""
        unwatched = [
            path
            for given in self.inputs.by_copy.values()
            for path in given.guest_paths()
            if any(map(is_unwatched, path.split("/")))
        ]
        gone = computer.verbatim.files.missing(unwatched)
        for path in unwatched:
            self.receipts.record(path, Receipt(MISSING) if path in gone else None)

    def _note_removals(self, outputs: Outputs) -> None:
        changes = self._ledger.files.net.listed()
        outputs.list_removals(
            "".join(
                f"renamed {quoted(each.old_path)} -> {quoted(each.path)}\n"
                if each.old_path
                else f"deleted {quoted(each.path)}\n"
                for each in sorted(worth_telling(changes), key=lambda each: each.path)
                if each.change in GONE
            )
        )
        left = {
            self._real(each.old_path)
            for each in changes
            if each.old_path and not self.inputs.holding(self._real(each.path))
        }
        for path, receipt in list(self.receipts.items()):
            if receipt.entry.kind == "missing" and self.inputs.holding(path):
                self.receipts.record(path, receipt._replace(moved_out=path in left))

    def _links_left_behind(self) -> list[str]:
        links = [
            name for each in self._ledger.files.inputs.values() for name in each.added.outside_links
        ]
        names = ", ".join(map(quoted, links[:LISTED]))
        return [f"The run could not see what these links lead to: {names}."] * bool(links)

    def _content(self, path: str) -> str:
        """A file's digest, if we know it."""
        path = self._real(path)
        given, receipt = self.inputs.holding(path), self.receipts.get(path)
        entry = receipt.entry if receipt else given.entry(path) if given else None
        return entry.content if entry and entry.kind == "file" else ""

    def _kept_up(self, paths: Iterable[str]) -> list[str]:
        """All under the home, and beyond it what an audit has proved before."""
        home = posixpath.join(self._real(self._ledger.home), "")
        real = map(self._real, paths)
        return [path for path in real if path.startswith(home) or path in self.receipts]

    def _real(self, path: str) -> str:
        return self._journal.secrets.real_name(path).rstrip("/") or "/"


def _to_remove(gone: set[str], there: set[str]) -> set[str]:
    """A folder replaces a file by itself. Removed again after a kill, it would lose its receipt."""
    return {path for path in gone if f"{path}/" not in there}


def _respellings(places: dict[str, str]) -> list[str]:
    lines = [f"- {quoted(path)} is {quoted(place)}" for path, place in sorted(places.items())]
    lines[LISTED:] = [f"- and {len(lines) - LISTED:,} more"] * (len(lines) > LISTED)
    lead = "This disk cannot store some names or links, so in the outputs:"
    return ["\n".join([lead, *lines])] * bool(lines)


def with_undelivered(
    ending: events.RunEnded, problems: Iterable[tuple[str, str]]
) -> events.RunEnded:
    """A question stays as it was asked."""
    added = [events.Undelivered(path=path, reason=reason) for path, reason in problems]
    lines = [f"- {quoted(each.path)}: {each.reason}" for each in added[:LISTED]]
    lines += [f"- and {len(added) - LISTED:,} more"] * (len(added) > LISTED)
    told = "\n".join(["\n\nNot delivered:", *lines]) * bool(added and ending.status != "waiting")
    undelivered = (*ending.undelivered, *added)
    return ending.model_copy(update={"reply": ending.reply + told, "undelivered": undelivered})
