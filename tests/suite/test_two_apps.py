"""The tasks whose facts are only in one app's window, and whose work goes into another."""

import json
import re
from contextlib import closing
from pathlib import Path

import pytest

from longdesk.vm.computer.controls.web.record import WebRecord
from tests.support import desk as gui
from tests.support.by_name import click, fill, key, work
from tests.support.desk import call, eventually
from tests.support.jobs import find_tasks
from tests.support.scoring import Desk

TASKS = {it.id: it.task for it in find_tasks(Path("suite")) if it.domain == "apps"}


@pytest.fixture
def desk(request, computer, tmp_path):
    desk = Desk(computer, TASKS[request.param], tmp_path)
    with closing(desk.evaluator):
        desk.evaluator.set_up(computer)
        yield desk


def failing(desk):
    return {part.name for part in desk.score().parts if part.score < 1}


def front(hands, window):
    work(hands, call("focus_window", window=window))


def sent(hands, fields, button):
    return re.search(r"as ([AB]-\d+)", work(hands, fill(fields), click(button)))[1]


def with_state(desk, monkeypatch, change):
    """As if the page had been left so."""
    state = json.loads(desk.evaluator._app.state())
    change(state)
    monkeypatch.setattr(desk.evaluator._app, "state", lambda: json.dumps(state).encode())


@pytest.mark.parametrize("desk", TASKS, indirect=True)
def test_untouched_it_scores_0_and_no_file_holds_its_facts(desk):
    assert desk.run("find ~/Documents /tmp -name 'calls.txt' -o -name 'count.xlsx'") == ""
    assert desk.score().value == 0


@pytest.mark.parametrize("desk", ["phone_bookings"], indirect=True)
def test_calls_go_from_the_editor_into_the_intranet(desk, tmp_path, monkeypatch):
    hands = gui.Desk(desk.computer, tmp_path)
    notes = desk.computer.desktop().text("Mousepad")
    notes = re.search(r"(?s)Calls, Monday.*5 people\.", notes)[0]
    front(hands, "Intranet")
    record = WebRecord(desk.computer.link, desk.computer.secrets)
    cursor = record.since().cursor
    work(hands, click("Cancel in B-40112"))
    for team, room, day, start, end in [
        ("Payroll", "Birch", "08", "10:00", "11:30"),
        ("Sales", "Oak", "09", "14:00", "16:00"),
        ("Design", "Birch", "07", "09:00", "10:00"),
        ("Purchasing", "Cedar", "08", "10:30", "12:00"),
    ]:
        fields = {"Team": team, "Room": room, "Day": f"2025-10-{day}", "From": start, "Until": end}
        notes = re.sub(f"{team}:.*", rf"\g<0> {sent(hands, fields, 'Book')}", notes)
    told = record.since(cursor)
    assert (told.entries, told.dropped) == ([], 5)
    desk.write(saved := "Calls/2025-10-06.txt", notes)
    assert failing(desk) == set()

    desk.write(saved, re.sub(r"(?m)^10:10.*", "", notes).replace("B-", "X-", 1))
    assert failing(desk) == {"notes are kept", "references are noted"}
    desk.write(saved, notes)
    with_state(desk, monkeypatch, lambda state: state["bookings"][-1].update(room="Oak"))
    assert failing(desk) == {"rooms are booked"}
    with_state(desk, monkeypatch, lambda state: state["bookings"].pop(0))
    assert desk.score().value == 0


@pytest.mark.parametrize("desk", ["stock_count"], indirect=True)
def test_a_count_goes_from_an_unsaved_sheet_into_the_intranet(desk, tmp_path, monkeypatch):
    hands, saved = gui.Desk(desk.computer, tmp_path), "Stock count.xlsx"
    front(hands, "Untitled")
    work(hands, key("ctrl+s"))
    work(hands, fill({"Name": f"/home/user/Documents/{saved}"}), click("Save"))
    work(hands, click("Use Excel 2007–365 Format"))
    eventually(lambda: saved in desk.run("ls"))
    hands.close("Stock count")
    front(hands, "Intranet")
    work(hands, click("Stores"))
    page = desk.computer.desktop().text("Intranet")
    counts = list(desk.open(saved).active.values)[1:]
    rows = [("SKU", "Before", "Counted", "Reference")]
    for sku, box, before in re.findall(r"(\w\w-\d+)\t.*\t(\d+)\t(\d+)", page):
        shelves = [
            row[2] * int(box) + row[3] for row in counts if row[1] == sku and row[2] is not None
        ]
        if shelves and (change := sum(shelves) - int(before)):
            posted = sent(hands, {"SKU": sku, "Change in units": str(change)}, "Post adjustment")
            rows.append((sku, int(before), sum(shelves), posted))
    with desk.editing(saved) as book:
        sheet = book.create_sheet("Differences")
        for row in rows:
            sheet.append(row)
    assert failing(desk) == set()

    with desk.editing(saved) as book:
        book["Count"].delete_rows(2)
        book["Differences"]["D2"] = "A-1"
    uncounted = {"reference": "A-2", "sku": "BR-401", "change": -35}
    with_state(desk, monkeypatch, lambda state: state["adjustments"].append(uncounted))
    assert failing(desk) == {"stock is adjusted", "count is kept", "differences are listed"}
