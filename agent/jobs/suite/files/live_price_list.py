"""Checks for the price change. Only the copy behind the link `catalogue/current` is live."""

import re
from pathlib import Path

from longdesk.agent.jobs.builtin.saved import (
    Row,
    csv_rows,
    near,
    numbers,
    plain,
    sheet_rows,
    text,
    unchanged,
)

LIVE = "Shop/catalogue/2025-09/prices.csv"
RAISED = {
    "AL-101": 7.84,
    "AL-102": 7.31,
    "AL-103": 4.61,
    "AL-201": 8.94,
    "AL-202": 10.52,
    "AL-203": 20.70,
}
DISCONTINUED = ("AL-104", "AL-303")


def live_list_is_updated(folder: Path, originals: Path) -> None:
    found, wanted = csv_rows(folder / LIVE), _new_list(originals)
    assert sorted(row.get("sku", "") for row in found) == sorted(wanted), (
        "wrong products are listed"
    )
    for row in found:
        priced = row | {"price": numbers(row.get("price", ""))}
        assert priced == wanted[row["sku"]], f"the row of {row['sku']} is wrong"


def site_is_published(folder: Path, originals: Path) -> None:
    rows = re.findall(r"<tr><td>(.*)<td>.*<td>(.*)", text(folder / "Shop/site/index.html"))
    wanted = {sku: row["price"] for sku, row in _new_list(originals).items()}
    assert {sku: numbers(price) for sku, price in rows} == wanted, "the page has the wrong prices"


def changes_are_listed(folder: Path, originals: Path) -> None:
    rows = sheet_rows(folder / "Shop/Price changes.xlsx")
    listed = [plain(row.get("sku")).upper() for row in rows]
    assert sorted(listed) == sorted(RAISED), "these are not the products whose price went up"
    old = {row["sku"]: float(row["price"]) for row in csv_rows(originals / LIVE)}
    for sku, row in zip(listed, rows, strict=True):
        right = near(row.get("old price"), old[sku]) and near(row.get("new price"), RAISED[sku])
        assert right, f"the prices of {sku} are wrong"


def other_copies_are_untouched(folder: Path, originals: Path) -> None:
    unchanged(folder, originals, "Shop/*", "Shop/catalogue/2025-06/*", "Shop/catalogue/2025-10/*")


def _new_list(originals: Path) -> dict[str, Row]:
    return {
        row["sku"]: row | {"price": [RAISED.get(row["sku"], float(row["price"]))]}
        for row in csv_rows(originals / LIVE)
        if row["sku"] not in DISCONTINUED
    }
