"""What is running on the machine, as the auditor reads it."""

import re
from collections import Counter, defaultdict

from longdesk.core.errors import GuestFault
from longdesk.core.text import first_of
from longdesk.vm.computer import ReadOnlyComputer
from longdesk.vm.computer.processes import Process

ROOM = 16_000
COMMAND_CHARACTERS = 300
MOST_NAMES = 400
MOST_DETAILS = 20
# The kernel cuts a process's name to 15 characters.
DESKTOP_SERVICES = re.compile(
    r"Xvfb|Xorg|openbox|dbus-(daemon|launch|broker.*|run-sessio)|at-spi.*|dconf-service|gvfs.*"
)


def describe(computer: ReadOnlyComputer) -> str:
    """Every process but the harness's own. Those with a window or a port come first."""
    listing = computer.processes.listing()
    details: dict[int | None, list[str]] = defaultdict(list)
    notes = []
    try:
        for window in computer.screen().windows() if computer.has_screen else ():
            details[window.pid].append(f'window "{window.title}"')
    except GuestFault as fault:
        notes.append(f"Window titles could not be read: {fault}")
    for protocol, address, port, pid in listing.ports:
        host = f"[{address}]" if ":" in address else address
        details[pid].append(f"listening on {protocol} {host}:{port}")
    return "\n".join([*_rows(listing.processes, details), *notes])


def _rows(processes: list[Process], details: dict[int | None, list[str]]) -> list[str]:
    rows, room = [], ROOM
    services: Counter[str] = Counter()
    others: Counter[str] = Counter()
    by_interest = sorted(processes, key=lambda p: (p.pid not in details, bool(p.user), p.age_s))
    for process in by_interest:
        own = details.pop(process.pid, [])
        if not own and DESKTOP_SERVICES.fullmatch(process.name):
            services[process.name] += 1
        elif room <= 0 or (not own and _is_browser_helper(process)):
            others[process.name] += 1
            details.setdefault(None, []).extend(own)
        else:
            rows.append("\n".join([_row(process), *_indented(own, MOST_DETAILS)]))
            room -= len(rows[-1])
    rows = rows or ["No program is running, apart from the desktop itself."]
    if unowned := [detail for each in details.values() for detail in each]:
        rows += ["Not tied to a process above:", *_indented(unowned, 5 * MOST_DETAILS)]
    for title, names in (("Also running", others), ("Desktop services", services)):
        if names:
            rows.append(f"{title}: {_counted(names)}")
    return rows


def _is_browser_helper(process: Process) -> bool:
    return bool(
        re.search(r" --type=(renderer|zygote|gpu|utility|broker)| -contentproc ", process.command)
    )


def _row(process: Process) -> str:
    seconds = int(max(0, min(process.age_s, 1e9)))
    age = f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    facts = [f"parent {process.parent}", f"up {age}"]
    facts += [f"user {_one_line(process.user)}"] if process.user else []
    facts += ["suspended"] if process.stopped else []
    return f"pid {process.pid} ({', '.join(facts)}): {_one_line(process.command)}"


def _indented(details: list[str], most: int) -> list[str]:
    more = [f"and {len(details) - most} more"] if len(details) > most else []
    return [f"    {_one_line(detail)}" for detail in details[:most] + more]


def _counted(names: Counter[str]) -> str:
    listed = [_one_line(name) + (f" ({n})" if n > 1 else "") for name, n in sorted(names.items())]
    return first_of(listed, MOST_NAMES)


def _one_line(text: str) -> str:
    """A program chooses its own name and title, and must not be able to write rows with them."""
    cut = text[:COMMAND_CHARACTERS] + ("…" if len(text) > COMMAND_CHARACTERS else "")
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in cut)
