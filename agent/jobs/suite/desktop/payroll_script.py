"""Checks for the payroll. `output` is what the script prints for a month the agent never saw."""

from pathlib import Path

from longdesk.agent.jobs.builtin.saved import (
    csv_rows,
    near,
    numbers,
    pdf_pages,
    plain,
    sheet_rows,
    unchanged,
)

COLUMNS = ("hourly rate", "regular hours", "overtime hours", "pay")
SEPTEMBER = {
    "e01": (18.4, 160, 4, 3054.40),
    "e02": (21.0, 122.5, 0, 2572.50),
    "e03": (15.2, 64.5, 0, 980.40),
    "e04": (19.6, 140, 20, 3332.00),
    "e05": (14.8, 50, 0, 740.00),
}


def night_shifts_are_counted(output: Path) -> None:
    assert _hours(output, "B") == [10.25, 0], "a shift past midnight is counted wrongly"
    assert sum(_hours(output, "D")) == 52.5, "a long night shift is counted wrongly"


def breaks_follow_the_rule(output: Path) -> None:
    assert _hours(output, "C") == [11.75, 0], "a shift of about six hours is counted wrongly"


def weeks_start_on_monday(output: Path) -> None:
    assert _hours(output, "A") == [50, 10], "a Sunday is counted in the wrong week"


def payroll_is_filled_in(folder: Path) -> None:
    rows = sheet_rows(folder / "Payroll/Payroll 2025-09.xlsx")
    by_staff = {plain(row.get("staff")): row for row in rows}
    for staff, figures in SEPTEMBER.items():
        for column, figure in zip(COLUMNS, figures, strict=True):
            value = by_staff.get(staff, {}).get(column) or 0
            assert near(value, figure), f"{staff.upper()} has the wrong {column}"


def payroll_is_exported(folder: Path) -> None:
    shown = numbers(" ".join(pdf_pages(folder / "Payroll/Payroll 2025-09.pdf")))
    assert all(figures[-1] in shown for figures in SEPTEMBER.values()), "it shows the wrong pay"


def records_are_untouched(folder: Path, originals: Path) -> None:
    unchanged(folder, originals, "Payroll/shifts/*")


def _hours(output: Path, staff: str) -> list[float]:
    rows = [row for row in csv_rows(output) if row.get("staff") == staff]
    return [n for row in rows for key in ("regular", "overtime") for n in numbers(row.get(key, ""))]
