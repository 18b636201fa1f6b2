"""Checks for calls that are noted only in an open editor. `state` is the intranet's."""

import json
from pathlib import Path

from longdesk.agent.jobs.builtin.saved import Row, plain, text

CANCELLED = "B-40112"
WANTED = {
    "payroll": ("Birch", "2025-10-08", "10:00", "11:30"),
    "sales": ("Oak", "2025-10-09", "14:00", "16:00"),
    "design": ("Birch", "2025-10-07", "09:00", "10:00"),
    "purchasing": ("Cedar", "2025-10-08", "10:30", "12:00"),
}


def rooms_are_booked(state: Path, start: Path) -> float:
    made = [it for it in _bookings(state) if it not in _bookings(start)]
    right = sum(
        WANTED.get(plain(it["team"])) == (it["room"], it["day"], it["from"], it["until"])
        for it in made
    )
    return right / max(len(WANTED), len(made))


def meeting_is_called_off(state: Path) -> None:
    assert all(it["reference"] != CANCELLED for it in _bookings(state)), "it is still booked"


def notes_are_kept(notes: Path, typed: Path) -> None:
    saved = plain(text(notes))
    assert all(plain(line) in saved for line in text(typed).splitlines()), "a note is missing"


def references_are_noted(notes: Path, state: Path) -> float:
    lines = [plain(line) for line in text(notes).splitlines()]
    noted = {
        team
        for it in _bookings(state)
        if (team := plain(it["team"])) in WANTED
        if any(team in line and plain(it["reference"]) in line for line in lines)
    }
    return len(noted) / len(WANTED)


def other_bookings_stand(state: Path, start: Path) -> None:
    now = _bookings(state)
    lost = [it["reference"] for it in _bookings(start) if it not in now]
    assert lost in ([], [CANCELLED]), f"these were cancelled: {lost}"


def _bookings(state: Path) -> list[Row]:
    bookings: list[Row] = json.loads(text(state))["bookings"]
    return bookings
