"""Turns what a command printed into what the model reads."""

import re

from longdesk.core.text import counted, quoted
from longdesk.vm.computer.office import ScriptOutcome
from longdesk.vm.computer.shell import ChangedFiles, Outcome, Output

ESCAPE_SEQUENCE = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(?:\a|\x1b\\)|[()]B|[=>78])"
)
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")
UNREADABLE = re.compile(r"[\x00-\x08\x0e-\x1a\ufffd]")
FILE_TOO_LARGE, TOO_LARGE = 128 + 25, re.compile("File size limit exceeded|File too large")
BINARY_SHARE = 0.3
BINARY_SHOWN = 200
MOST_PATHS = 12
NO_PROGRAM = re.compile(r"(?m)([\w+.-]+): (?:command )?not found$")
NO_MODULE = re.compile(r"No module named '?(\w+)")


def readable(text: str) -> str:
    """Without colours or cursor movements, and with other control characters spelt out."""
    text = re.sub(r"\r+\n?", "\n", ESCAPE_SEQUENCE.sub("", text))
    return CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def describe(outcome: Outcome, seconds: float, new_directory: str | None) -> str:
    lines = [_ending(outcome, seconds), _printed(outcome.stdout).removesuffix("\n")]
    lines += [f"[{readable(notice)}]" for notice in outcome.others_capped]
    if outcome.left_running:
        names = ", ".join(f"{name} (pid {pid})" for pid, name in outcome.left_running.items())
        log = f" Further output goes to {outcome.stdout.log}" if outcome.stdout.log else ""
        lines.append(f"[Still running in the background: {readable(names)}.{log}]")
    if new_directory:
        lines.append(f"[Working directory: {readable(new_directory)}]")
    return "\n".join(filter(None, [*lines, *_changes(outcome.changed)]))


def describe_script(outcome: ScriptOutcome) -> str:
    lines = [_printed(outcome.output).removesuffix("\n")]
    lines += [f"[{readable(' '.join(outcome.notes))}]", *_changes(outcome.changed)]
    return "\n".join(filter(None, lines))


def open_in_office(path: str) -> str:
    return (
        f"[{quoted(path)} is open in LibreOffice, which does not see this change and may save "
        "over it. `office` on it brings the window up to date, unless that has unsaved work.]"
    )


def missing_software(printed: str) -> tuple[list[str], list[str]]:
    """The programs and the Python modules that were not found."""
    return sorted(set(NO_PROGRAM.findall(printed))), sorted(set(NO_MODULE.findall(printed)))


def _changes(changed: ChangedFiles) -> list[str]:
    """Only a help: it misses writes through mmap, and audits rest on a scan of their own."""
    parts = [
        f"{verb}: {', '.join(_counted(*each) for each in paths[:MOST_PATHS])}"
        for verb, paths in (("Changed", changed.written), ("Deleted", changed.deleted))
        if paths
    ]
    parts += ["there may be more"] * bool(parts and not changed.whole)
    summary = f"[{'; '.join(parts)}]" if parts else ""
    return [summary, *map(open_in_office, changed.in_office[:MOST_PATHS])]


def _counted(path: str, files: int) -> str:
    return quoted(path) + f" ({counted(files, 'file')})" * bool(files)


def _ending(outcome: Outcome, seconds: float) -> str:
    why = {
        "timeout": f"It timed out after {seconds:g} s and was ended, with all that it started. "
        "For a long job, raise timeout_s or run it in the background.",
        "flood": "It printed without end and was ended, with all that it started. If that much "
        "output is meant, redirect it to a file.",
        "stop": "It was ended from outside before it had finished.",
        "cap": f"It {readable(outcome.cap)}",
    }.get(outcome.ended_by)
    if not why and (outcome.exit_code == FILE_TOO_LARGE or TOO_LARGE.search(outcome.stdout.text)):
        why = "A file may have reached the machine's cap on the size of one file."
    return f"exit code {outcome.exit_code}" + (f". {why}" if why else "")


def _printed(output: Output) -> str:
    whole = f" All of it is in {output.log}" if output.log else ""
    text = output.head + output.tail
    if len(text) > BINARY_SHOWN and len(UNREADABLE.findall(text)) > BINARY_SHARE * len(text):
        start = readable(text[:BINARY_SHOWN])
        return f"{start}\n[Binary output: only its start is shown. Try file or od.{whole}]"
    if not output.omitted:
        return readable(text)
    gap = f"[{output.omitted:,} bytes left out.{whole}]"
    return f"{readable(output.head)}\n{gap}\n{readable(output.tail)}"
