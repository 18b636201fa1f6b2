"""The command-line executor's calls as a routine's steps."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from rapidfuzz import fuzz

from longdesk.agent.routines import code
from longdesk.agent.routines.code.program import Program
from longdesk.agent.routines.routine import Step
from longdesk.agent.routines.saving.history import Act, Stretch
from longdesk.agent.routines.saving.known import Known
from longdesk.agent.routines.saving.placeholders import Placeholders
from longdesk.agent.routines.saving.provenance import Doubt, doubts
from longdesk.agent.routines.slots import texts_in
from longdesk.core.secrets.values import MARK as SECRET

ACTING = ("bash", "edit_file", "office")
CHANGED = re.compile(r"(?m)^\[(?:Changed|Deleted): (.*)\]$")
MOVED = re.compile(r"(?m)^\[Working directory: (.*)\]$")
SCRATCH = re.compile(r"/tmp/[\w.-]+")
UNWATCHED = re.compile(r"""(?<![^\s"'=(>])/(?!home/|tmp\b|dev/null)[a-z]+/|/\.\w""")
UNCHANGED = re.compile(r"(The file is unchanged|Closed unchanged|Nothing is unsaved)\.\]")
OWN_FOLDER = re.compile(r"(set [^;\n]*[;\n] *)?cd [~/]")
ALIKE = 70


class NeedsJudgement(Exception):
    def __init__(self, doubt: Doubt) -> None:
        self.doubt = doubt


def programs_of(act: Act) -> list[Program]:
    """One that cannot be read may do anything."""
    found = []

    def note(text: str, read: code.Reader, *_: str) -> str:
        try:
            found.append(read(text))
        except code.Unreadable:
            found.append(Program(acts=True, opaque=True))
        return text

    if act.tool in ACTING:
        code.each_argument(act.tool, act.arguments, note)
    return found


def makes_anew(acts: Sequence[Act], path: str) -> bool:
    """Whether the first that these do with the file is to write it whole, or to remove it."""
    name = posixpath.basename(path)
    for act in acts:
        if act.tool == "edit_file" and posixpath.basename(act.arguments.get("path", "")) == name:
            return act.arguments.get("command") == "create"
        programs = programs_of(act) if _does_something(act) else []
        roles = [
            x.role for each in programs for x in each.literals if name in x.text and not x.aside
        ]
        if roles:
            removed = re.search(rf"\brm\b[^\n;&|]*{re.escape(name)}", _source(act))
            return bool(removed) or roles[0] == "written"
    return False


def _source(act: Act) -> str:
    return "\n".join(texts_in(act.arguments))


def _does_something(act: Act) -> bool:
    if act.tool == "office":
        act = replace(act, arguments={"script": act.arguments.get("script", "")})
    scripts = programs_of(act)
    return bool(CHANGED.search(act.said)) or any(program.acts for program in scripts)


def _is_built_on(act: Act, later: Sequence[Act]) -> bool:
    """Of a call that failed: whether what it did before that may have mattered."""
    if act.tool == "edit_file" or act.said.startswith(("Bad arguments", "There is no tool")):
        return False
    if any(program.reaches_out for program in programs_of(act)) and "exit code 127" not in act.said:
        return True
    done = [each for each in later if not each.failed]
    scratch = SCRATCH.findall(_source(act)) if _does_something(act) else []
    used = {path for path in scratch if any(path in _source(each) for each in done)}
    again = any(
        fuzz.ratio(_source(act), _source(each)) > ALIKE and _can_be_done_twice(each)
        for each in done
    )
    return not (again or all(makes_anew(done, path) for path in _changed(act) | used))


def _changed(act: Act) -> set[str]:
    lines = CHANGED.findall(act.said)
    return {x.strip("'\"") for line in lines for x in re.split(", |; Deleted: ", line)}


def _only_looked(act: Act, later: Sequence[Act]) -> bool:
    """It could change nothing but files, and changed none but scratch that no later work used."""
    scratch = bool(_changed(act)) or "/tmp" in _source(act)
    return (
        act.tool != "edit_file"
        and not any(each.opaque or each.reaches_out for each in programs_of(act))
        and not (UNWATCHED.search(_source(act)) or "[Still running" in act.said)
        and (act.tool != "office" or bool(UNCHANGED.search(act.said)))
        and all(map(SCRATCH.match, _changed(act)))
        and not (scratch and any("/tmp" in _source(each) for each in later))
    )


def _can_be_done_twice(act: Act) -> bool:
    """So that it does the whole of a job, of which an earlier try has done a part."""
    return not re.search(
        r"""\b(mv|rm|rename|move|unlink|load_workbook)\b|>>|['"]a['"]""", _source(act)
    )


def _counting(stretch: Stretch) -> Iterator[tuple[Act, bool]]:
    """Each with whether the work needs it. Of a look or a dead end only its `cd` is left."""
    # In stored runs, `edit_file` may also have shown a file.
    acts = [x for x in stretch.acts if x.tool in ACTING and x.arguments.get("command") != "view"]
    watched = any(map(_changed, acts))  # Not every machine tells of changes, nor do stored runs.
    working: list[Act] = []
    for act in reversed(acts):
        guards = stretch.irreversible and working
        if _does_something(act) and (guards or not (watched and _only_looked(act, working))):
            working.append(act)
    for at, act in enumerate(acts):
        later = acts[at + 1 :]
        names = {name for program in programs_of(act) for name in program.defines}
        sets = any(_uses(each, name) for name in names for each in later)
        if act.failed and (sets or _is_built_on(act, later)):
            raise NeedsJudgement(Doubt.BROKEN)
        moved = MOVED.search(act.said)
        following = next((each for each in later if each in working and not each.failed), None)
        moves = moved and following and not OWN_FOLDER.match(following.arguments.get("command", ""))
        if not act.failed and (sets or act.shown or _does_something(act)):
            yield act, sets or act in working or bool(moves)
        elif moved and moves:
            yield Act(0, "bash", {"command": f"cd {shlex.quote(moved[1])}"}, failed=False), True


def _uses(act: Act, name: str) -> bool:
    own = any(name in program.defines for program in programs_of(act))
    name = re.escape(name)
    return not own and bool(
        re.search(rf"(?m)\$\{{?{name}\b|(^|[;&|] *){name}\b(?! *=)", _source(act))
    )


def command_steps(stretch: Stretch, known: Known, placeholders: Placeholders) -> Iterator[Step]:
    """The first that needs judgement takes the rest with it, which were written to follow it."""
    try:
        if any(act.tool == "powershell" for act in stretch.acts):
            raise NeedsJudgement(Doubt.UNREADABLE)
        for act, needed in _counting(stretch):
            try:
                arguments = checked(act, known, placeholders, keep_guards=stretch.irreversible)
            except NeedsJudgement:
                if needed:
                    raise
                continue
            if arguments.get("command", "").strip() != "true":
                yield Step(tool=act.tool, arguments=arguments, shown=act.shown, review=act.informed)
    except NeedsJudgement as need:
        yield Step(why=need.doubt.value, review=stretch.acts[0].informed)


def checked(
    act: Act, known: Known, placeholders: Placeholders, *, keep_guards: bool = True
) -> dict[str, Any]:
    """Its arguments with placeholders, and without the comments and self-checks that are stale."""
    if act.after_picture:
        raise NeedsJudgement(Doubt.PICTURE)
    if act.arguments.get("insert_line", 0):
        raise NeedsJudgement(Doubt.SHAPE)

    def check(text: str, read: code.Reader, *_: str) -> str:
        refuse_parts_of_secrets(text)
        with suppress(code.Unreadable):
            while True:
                template, program = placeholders.in_program(text, read)
                if not (found := list(doubts(program, known, informed=act.informed))):
                    return template
                text = _without_asides(text, read, program, found, keep_guards)
        raise NeedsJudgement(Doubt.UNREADABLE)

    return code.each_argument(act.tool, act.arguments, check)


def _without_asides(
    text: str, read: code.Reader, marked: Program, found: Sequence[Any], keep_guards: bool
) -> str:
    """An aside's source has marks in it, so it is known in the text by its place in the order."""
    with_marks, as_written = (
        list(dict.fromkeys(x.aside for x in program.literals if x.aside))
        for program in (marked, read(text))
    )
    shorter = text
    for doubt, literal in found:
        aside = literal and literal.aside
        if not aside or (aside.guards and keep_guards) or len(with_marks) != len(as_written):
            raise NeedsJudgement(doubt)
        aside = as_written[with_marks.index(aside)]
        whole = rf"(?m){re.escape(aside.source)}(?=[ \t]*($|[;#'\"]))"
        if not re.search(whole, text):
            raise NeedsJudgement(doubt)
        shorter = re.sub(whole, aside.stand_in, shorter)
    return shorter


def refuse_parts_of_secrets(text: str) -> None:
    if any(mark["encoded"] for mark in SECRET.finditer(text)):
        raise NeedsJudgement(Doubt.SECRET)
