"""Checks for the sales report. `orders` is the CSV file of the orders that count."""

import re
from datetime import date
from pathlib import Path

from longdesk.agent.jobs.builtin.saved import (
    csv_rows,
    near,
    numbers,
    paragraphs,
    pdf_pages,
    plain,
    sheet,
    sheet_rows,
    unchanged,
)

WORKBOOK = "Sales/Q3 sales.xlsx"
REGIONS = ("north", "south", "west")
CELL_REFERENCE = re.compile(r"[A-Z]\$?\d|[A-Z]:\$?[A-Z]|\w\[")


def orders_are_merged(folder: Path, orders: Path) -> None:
    rows = sheet_rows(folder / WORKBOOK, "Orders")
    wanted = {plain(order["order"]): order for order in csv_rows(orders)}
    listed = [plain(row.get("order")) for row in rows]
    assert sorted(listed) == sorted(wanted), "these are not the orders that count, each once"
    for name, row in zip(listed, rows, strict=True):
        assert isinstance(row.get("date"), date), f"the date of {name} is not a date"
        assert near(row.get("amount"), float(wanted[name]["amount"])), f"{name}: wrong amount"
        for key in ("date", "region"):
            assert plain(row.get(key)) == plain(wanted[name][key]), f"{name}: wrong {key}"
    dates = [row["date"] for row in rows]
    assert dates == sorted(dates), "the orders are not oldest first"


def summary_has_live_totals(folder: Path, orders: Path) -> None:
    values, formulas = (
        {
            plain(row.get("region")): row.get("revenue")
            for row in sheet_rows(folder / WORKBOOK, "Summary", formulas=as_formulas)
        }
        for as_formulas in (False, True)
    )
    for name, revenue in _revenues(orders).items():
        assert near(values.get(name), revenue), f"the revenue of {name} is wrong"
        formula = str(getattr(formulas[name], "text", formulas[name]))
        typed_in = not (formula.startswith("=") and CELL_REFERENCE.search(formula))
        assert not typed_in, f"the revenue of {name} does not follow the orders"


def summary_has_a_chart(folder: Path, orders: Path) -> None:
    book = folder / WORKBOOK
    summary = sheet(book, "Summary")
    charts = [chart for chart in vars(summary)["_charts"] if chart.tagname.startswith("bar")]
    assert charts, "Summary has no bar or column chart"
    revenues = _revenues(orders)
    for chart in charts:
        sources = [
            series.val.numRef.f for series in chart.series if series.val and series.val.numRef
        ]
        shown = [value for source in sources for value in _values(book, source)]
        if all(any(near(value, revenues[region]) for value in shown) for region in REGIONS):
            return
    raise AssertionError("the chart does not show the three regions' revenue")


def memo_is_filled_in(folder: Path, orders: Path) -> None:
    _check_memo(" ".join(each.text for each in paragraphs(folder / "Sales/Q3 memo.docx")), orders)


def memo_is_exported(folder: Path, orders: Path) -> None:
    _check_memo(" ".join(pdf_pages(folder / "Sales/Q3 memo.pdf")), orders)


def sources_are_untouched(folder: Path, originals: Path) -> None:
    unchanged(folder, originals, "Sales/exports.zip", "Sales/notes.txt")


def _revenues(orders: Path) -> dict[str, float]:
    revenues = dict.fromkeys(REGIONS, 0.0)
    for order in csv_rows(orders):
        revenues[plain(order["region"])] += float(order["amount"])
    return revenues | {"total": sum(revenues.values())}


def _values(book: Path, source: str) -> list[object]:
    """Of a chart's range, such as 'Summary'!$B$2:$B$4."""
    return [
        cell.value
        for name, first, last in re.findall(
            r"(\w+)'?!([A-Z]+\d+):?([A-Z]+\d+)?", source.replace("$", "")
        )
        for row in sheet(book, name)[f"{first}:{last or first}"]
        for cell in row
    ]


def _check_memo(text: str, orders: Path) -> None:
    found = re.search(
        r"to: the management team we took (\S+) orders in the quarter, for a revenue of eur "
        r"([^\[\]]+)\. the strongest region was (?:the )?(\w+)\. cancelled orders are left out\. "
        r"the workbook beside this memo lists every order\.",
        plain(text),
    )
    assert found, "the memo has placeholders left, or its other words were changed"
    revenues = _revenues(orders)
    assert found[1] == str(len(csv_rows(orders))), "the number of orders is wrong"
    assert near(sum(numbers(found[2].replace(" ", ""))), revenues["total"]), "the revenue is wrong"
    assert found[3] == max(REGIONS, key=revenues.__getitem__), "the best region is wrong"
