"""The guest's files as they were: from the inputs' archives, and from the machine's checkpoints."""

import tarfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from math import inf

from longdesk.agent.journal import Journal
from longdesk.agent.ledger import Ledger
from longdesk.agent.ledger.files import NetChanges, Origin
from longdesk.core.errors import ToolError
from longdesk.core.query import ORIGINAL, when
from longdesk.core.text import quoted
from longdesk.documents import MAX_BYTES
from longdesk.vm.paths import uncarried

ReadCheckpoint = Callable[[int, str], bytes | None]


@dataclass
class Versions:
    journal: Journal
    ledger: Ledger
    read_checkpoint: ReadCheckpoint

    def read(self, version: str, path: str) -> Iterable[bytes] | None:
        """None if there was no such file. One that has been renamed since is followed back."""
        after = self._round(version)
        try:
            for name in dict.fromkeys([path, self._earlier_name(after, path)]):
                if (found := self._find(version, after, name)) is not None:
                    return found
        except ToolError as error:
            why = str(error).rstrip(".")
            text = f"{quoted(path)} cannot be read as it was {when(version)}: {why}."
            raise ToolError(text) from error
        return None

    def _round(self, version: str) -> int:
        rounds = len(self.ledger.rounds)
        if version == ORIGINAL:
            return 0
        if version not in map(str, range(rounds + 1)):
            raise ToolError(f'A version is "{ORIGINAL}", or a round up to {rounds}.')
        if int(version) == rounds and self.ledger.went_back_to is None and rounds:
            raise ToolError(f"Round {rounds} is the latest: leave `version` out.")
        return int(version)

    def _earlier_name(self, after: int, path: str) -> str:
        ledger, since = self.ledger, NetChanges()
        latest = len(ledger.rounds) if ledger.went_back_to is None else ledger.went_back_to
        for round in sorted(round for round in ledger.lineage(latest) if round > after):
            since.add(ledger.files.changes.get(round, ()))
        return since.results.get(path, Origin(path)).path or path

    def _find(self, version: str, after: int, path: str) -> Iterable[bytes] | None:
        ledger = self.ledger
        if version == ORIGINAL and (given := self._input(path)):
            return given
        then, now = ledger.files.net_after(ledger.lineage(after)), ledger.files.net
        made = path in now.results and now.results[path].path != path and path not in now.vacated
        if made and path not in then.results:
            return None
        if after in ledger.checkpoints:
            data = self.read_checkpoint(after, path)
            return None if data is None else [data]
        origin = then.results.get(path, Origin(path))
        untouched = not origin.edited and (origin.path != path or path not in then.vacated)
        if untouched and (given := self._input(origin.path, after)):
            return given
        if path.endswith("-wal") and self._input(path.removesuffix("-wal")):
            return None
        if ledger.machine and not ledger.machine.checkpoints:
            raise ToolError("this machine keeps no earlier versions, but for the inputs as given")
        raise ToolError("there is no such checkpoint, and it was not an input as it was given")

    def _input(self, path: str, by_round: float = inf) -> Iterator[bytes] | None:
        real = self.journal.secrets.real_name(path)
        for given in self.ledger.files.inputs.values():
            if given.delivered and given.since is not None and given.since <= by_round:
                for name, copy in given.delivered.placed.items():
                    if f"{real}/".startswith(f"{copy}/"):
                        return self._member(
                            given.added.archive, uncarried(name + real[len(copy) :])
                        )
        return None

    def _member(self, archive: str, name: str) -> Iterator[bytes] | None:
        source = self.journal.blobs.path(archive)
        with tarfile.open(source, encoding="utf-8") as tar:
            member = next((each for each in tar if each.name == name and each.isfile()), None)
        if member and member.size > MAX_BYTES:
            raise ToolError(f"it is larger than the limit of {MAX_BYTES:,} bytes")

        def chunks(start: int, size: int) -> Iterator[bytes]:
            with source.open("rb") as file:
                file.seek(start)
                yield from (file.read(min(2**20, size - at)) for at in range(0, size, 2**20))

        return chunks(member.offset_data, member.size) if member else None
