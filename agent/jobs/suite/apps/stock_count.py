"""Checks for a count that is only in a spreadsheet never saved. `state` is the intranet's."""

import json
from pathlib import Path

from longdesk.agent.jobs.builtin.saved import Row, near, plain, sheet_rows, text

DIFFERENCES = {"FS-102": (830, 810), "GL-202": (48, 43), "TP-305": (77, 89), "LB-501": (94, 0)}


def stock_is_adjusted(state: Path) -> float:
    posted = [(it["sku"], it["change"]) for it in _adjustments(state)]
    wanted = {(sku, counted - before) for sku, (before, counted) in DIFFERENCES.items()}
    return len(wanted & set(posted)) / max(len(wanted), len(posted))


def count_is_kept(book: Path, typed: Path) -> None:
    assert sheet_rows(book, "Count") == sheet_rows(typed), "the count has changed"


def differences_are_listed(book: Path, state: Path) -> None:
    rows = sheet_rows(book, "Differences")
    by_sku = {plain(row.get("sku")).upper(): row for row in rows}
    assert len(rows) == len(by_sku) and by_sku.keys() == DIFFERENCES.keys(), "the items are wrong"
    references = {it["sku"]: plain(it["reference"]) for it in _adjustments(state)}
    for sku, (before, counted) in DIFFERENCES.items():
        row = by_sku[sku]
        assert near(row.get("before"), before) and near(row.get("counted"), counted), (
            f"{sku} is off"
        )
        assert plain(row.get("reference")) == references.get(sku), f"{sku} lacks its reference"


def _adjustments(state: Path) -> list[Row]:
    adjustments: list[Row] = json.loads(text(state))["adjustments"]
    return adjustments
