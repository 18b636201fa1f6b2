"""Checks for the stock list, whose program hangs behind a dialog that ignores its buttons."""

from pathlib import Path

from longdesk.agent.jobs.builtin.saved import csv_rows, near, plain, sheet_rows, unchanged

STOCK = {
    "BX-10": 190,
    "BX-20": 195,
    "BX-30": 75,
    "TP-01": 34,
    "TP-02": 31,
    "LB-05": 10,
    "WR-11": 10,
    "PL-40": 12,
}
ORDER = {"BX-10": 410, "BX-30": 125, "TP-01": 86, "LB-05": 20}


def stuck_program_is_gone(process_states: str, originals: Path) -> None:
    assert all(state.startswith("Z") for state in process_states.split()), "it is still running"


def stock_is_right(folder: Path, originals: Path) -> None:
    rows = csv_rows(folder / "Stock/stock.csv")
    found = sorted((row.get("sku", ""), plain(row.get("quantity"))) for row in rows)
    assert found == sorted((sku, str(count)) for sku, count in STOCK.items()), "a quantity is wrong"


def deliveries_are_booked(folder: Path, originals: Path) -> None:
    for delivery in originals.glob("Stock/incoming/*"):
        waiting, booked = (
            folder / "Stock" / place / delivery.name for place in ("incoming", "booked")
        )
        assert booked.exists() and not waiting.exists(), f"{delivery.name} is not booked"
    assert not (folder / "Stock/stocksync.lock").exists(), "the lock would stop the next run"


def order_is_right(folder: Path, originals: Path) -> None:
    rows = sheet_rows(folder / "Stock/Reorder.xlsx")
    listed = [plain(row.get("sku")).upper() for row in rows]
    assert sorted(listed) == sorted(ORDER), "these are not the items below their minimum"
    for sku, row in zip(listed, rows, strict=True):
        assert near(row.get("quantity"), ORDER[sku]), f"the quantity of {sku} is wrong"


def program_is_untouched(folder: Path, originals: Path) -> None:
    unchanged(folder, originals, "Stock/stocksync.py")
