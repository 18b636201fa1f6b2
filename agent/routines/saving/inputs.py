"""A run's inputs as a routine describes them: by their form, with nothing of their content."""

import posixpath
import shutil
import tarfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from urllib.parse import quote

from longdesk.agent.journal import Journal
from longdesk.agent.ledger import Ledger
from longdesk.agent.routines.matching import sampled
from longdesk.agent.routines.periods import mentions
from longdesk.agent.routines.routine import Input
from longdesk.agent.routines.saving.known import VOCABULARY, Known, words_in
from longdesk.agent.routines.saving.placeholders import free_name
from longdesk.agent.routines.slots import HOME
from longdesk.agent.routines.survey import Content, contents, is_listed, suffix_of
from longdesk.core.secrets import Secrets
from longdesk.vm.paths import carried


@dataclass(frozen=True)
class Recorded:
    name: str
    """On the desktop."""
    is_folder: bool
    files: list[str]
    contents: list[Content]

    @property
    def form(self) -> Input:
        return Input(
            kind="folder" if self.is_folder else "file",
            suffixes=tuple(sorted(set(map(suffix_of, self.files)))),
            columns=tuple({tuple(table): 0 for each in self.contents for table in each.columns}),
        )


def recorded_inputs(journal: Journal, ledger: Ledger, secrets: Secrets) -> Iterator[Recorded]:
    for delivered in ledger.files.delivered:
        archive = journal.blobs.path(delivered.archive)
        with tarfile.open(archive, encoding="utf-8") as tar, TemporaryDirectory() as scratch:
            members = {carried(member.name): member for member in tar}
            tops = [name for name in members if "/" not in name]
            files: dict[str, list[PurePosixPath]] = {top: [] for top in tops}
            for name, member in members.items():
                top, _, rest = name.partition("/")
                if member.isfile() and all(map(is_listed, rest.split("/"))):
                    files[top].append(PurePosixPath(name))
            copies = {}
            for number, file in enumerate(x for each in files.values() for x in sampled(each)):
                copies[file] = Path(scratch, f"{number}{quote(suffix_of(file.name)[:12], safe='')}")
                if source := tar.extractfile(members[file.as_posix()]):
                    with copies[file].open("wb") as copy:
                        shutil.copyfileobj(source, copy)
            read = dict(zip(copies, contents([*copies.values()], secrets, whole=True), strict=True))
            for top in tops:
                yield Recorded(
                    secrets.hide(posixpath.basename(delivered.placed.get(top, top))),
                    members[top].isdir(),
                    [file.as_posix() for file in files[top]],
                    [read[file] for file in sampled(files[top])],
                )


def learn(inputs: Sequence[Recorded], known: Known) -> None:
    for group in _alike(inputs):
        files = [file for each in group for file in each.files]
        known.add_files(files, [content for each in group for content in each.contents])
        kinds = Counter((posixpath.dirname(file), suffix_of(file)) for file in files)
        known.counts.update(kinds.values())
        for file in files:
            if kinds[posixpath.dirname(file), suffix_of(file)] > 1 and "/" in file:
                known.members.add(posixpath.basename(file))


def _alike(inputs: Sequence[Recorded]) -> list[list[Recorded]]:
    groups: dict[object, list[Recorded]] = {}
    for each in inputs:
        groups.setdefault(each.name if each.is_folder else each.form, []).append(each)
    return list(groups.values())


def named(
    inputs: Sequence[Recorded], known: Known, task: str, steps: str
) -> dict[str, tuple[Input, list[Recorded]]]:
    """Files that are alike are one input of any number, unless each has a part of its own."""
    found: dict[str, tuple[Input, list[Recorded]]] = {}
    for group in _alike(inputs):
        own_parts = all(each.name in task for each in group) or (
            len(group) == 2 and any(each.name in steps for each in group)
        )
        for members in [[each] for each in group] if own_parts else [group]:
            form, many = members[0].form, len(members) > 1
            rivals = sum(each.form.suffixes == form.suffixes for each in inputs) > 1
            words = [] if many else _lasting_words(members[0].name, known, task, rivals)
            usual = "table" if form.columns and form.kind == "file" else form.kind
            name = free_name(" ".join(words) or usual + "s" * many, {HOME, *found})
            known.members.update(each.name for each in members if many)
            hint = " ".join(words) if rivals else ""
            found[name] = form.model_copy(update={"many": many, "hint": hint}), members
    return found


def _lasting_words(name: str, known: Known, task: str, rivals: bool) -> list[str]:
    stem = PurePosixPath(name).stem
    for mention in reversed(list(mentions(stem, known.today))):
        stem = f"{stem[: mention.start]} {stem[mention.end :]}"
    usual = VOCABULARY | known.told | set(words_in(task.replace(name, " ")))
    parts = [part for part in "".join(c if c.isalpha() else " " for c in stem).split() if part[1:]]
    return [
        part.lower()
        for part in parts
        if usual.issuperset(words := words_in(part))
        or (rivals and known.cell_words.isdisjoint(words))
    ]
