"""The record of sent rows, across real journals and processes."""

import multiprocessing
import sqlite3
from contextlib import closing

import openpyxl
import pytest

from longdesk.agent.loop.replay.memory import RowMemory
from longdesk.agent.routines.replaying import new_replay
from longdesk.agent.runs import RunStore
from longdesk.agent.settings import load_options
from longdesk.agent.views.rows import RowView, write_workbook
from longdesk.core.errors import UsageError
from tests.replay.support import routine, send, table

RENT, TEA, OIL = "Rent,500,a", "Tea,4,b", "Oil,70,c"


def test_a_proved_row_is_left_out_wherever_it_stands_unless_the_user_wants_it_again():
    assert send(table(RENT, TEA)) == {}
    assert send(table(OIL, TEA)) == {3: "skipped"}
    assert send(table("a,500,Rent", columns="Note,Amount,Payee")) == {2: "skipped"}
    assert send(table(RENT, columns="To,Sum,Remark", used=("To", "Sum"))) == {2: "skipped"}
    assert send(table("500,Rent,a", "Rent,501,a")) == {}
    assert send(table(RENT, TEA), resend=(2,)) == {3: "skipped"}
    assert send(table(RENT, TEA), resend="all") == {}


def test_resend_does_not_cover_a_row_that_another_run_has_sent_since():
    send(table(RENT, TEA))
    with closing(RunStore().create("Pay", options := load_options())) as waiting:
        send(table(RENT), resend="all")
        with closing(RowMemory(waiting.journal, routine(resend="all"), options, list)) as memory:
            job = table(RENT, TEA)
            assert list(memory.claim(job)) == [job.rows[0].key]


def test_a_record_of_the_first_format_keeps_its_rows():
    send(table(RENT))
    with closing(sqlite3.connect(*RunStore().home.glob("sent/*.sqlite"))) as db:
        db.executescript("ALTER TABLE rows DROP COLUMN time; PRAGMA user_version = 1")
    assert send(table(RENT, TEA)) == {2: "skipped"}
    assert send(table(RENT), resend="all") == {}


def test_a_row_that_is_only_like_a_sent_one_is_looked_at_first():
    send(table(RENT))
    assert send(table("Rent,500,next month")) == {2: "begun"}
    assert send(table(RENT, site="https://other.example")) == {2: "begun"}
    wider = table("Rent,500,a,EUR", columns="Payee,Amount,Note,Unit", used=("Payee", "Unit"))
    assert send(wider) == {2: "begun"}


@pytest.mark.parametrize(
    ("state", "by_hand", "held"),
    [(it, False, {2: "begun"}) for it in ("begun", "stopped", "done")]
    + [
        (it, by_hand, {2: "begun"} if by_hand else {})
        for it in ("failed", "")
        for by_hand in (0, 1)
    ],
)
def test_a_row_that_may_have_gone_in_but_was_never_proved_is_unknown(state, by_hand, held):
    send(table(RENT), state, proved=False, by_hand=by_hand)
    assert send(table(RENT)) == held


def test_within_one_table_only_a_row_that_is_the_same_in_every_cell_is_left_out():
    assert send(table(TEA, "Tea,4,another", TEA)) == {4: "skipped"}
    assert send(table(OIL, OIL), resend=(3,)) == {}
    assert send(table(RENT, RENT, site="")) == {}


@pytest.mark.parametrize("site", ["http://127.0.0.1:8000", "http://localhost", "Ledger"])
def test_rows_in_an_app_on_the_machine_are_remembered_only_as_long_as_it_lasts(site):
    job = table(RENT, site=site)
    assert send(job, network=True) == send(job, network=True) == {}
    assert [send(job, machine="sandbox:books") for _ in range(2)] == [{}, {2: "skipped"}]
    assert send(job) == {}


def test_rows_in_an_allowed_app_on_the_hosts_loopback_are_remembered():
    job = table(RENT, site="http://localhost:8000")
    assert [send(job, allow=["localhost:8000"]) for _ in range(2)] == [{}, {2: "skipped"}]


def _sends(start):
    job = table(*(f"Firm {number},1,x" for number in range(start, start + 40)))
    held = send(job)
    assert set(held.values()) <= {"skipped"}
    return [row.cells["Payee"] for row in job.rows if row.number not in held]


@pytest.mark.slow
def test_runs_that_overlap_in_several_processes_send_each_row_once():
    with multiprocessing.get_context("fork").Pool(4) as pool:
        sent = [payee for payees in pool.map(_sends, [0, 10, 20, 30], 1) for payee in payees]
    assert sorted(sent) == sorted(f"Firm {number}" for number in range(70))


@pytest.mark.parametrize("given", ["some", "0", "9-3", "1-99999999", "2;3"])
def test_rows_to_send_again_that_make_no_sense_are_refused(given):
    with pytest.raises(UsageError), new_replay(routine(), load_options(), resend=given):
        pass
    assert RunStore().all() == []


def test_a_cell_stays_text_in_the_table_of_rows(tmp_path):
    cells = {"=A": "=1+1", "Code": "007", "Error": "#N/A", "Odd": "a\x07"}
    row = RowView(table="t", row=2, status="failed", why="=cmd", cells=cells)
    write_workbook([row], tmp_path / "rows.xlsx")
    head, line = openpyxl.load_workbook(tmp_path / "rows.xlsx").active.iter_rows(min_col=3)
    assert [cell.value for cell in line] == ["failed", "=cmd", "=1+1", "007", "#N/A", "a\ufffd"]
    assert {cell.data_type for cell in (*head, *line)} == {"s"}
