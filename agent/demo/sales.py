"""The demo's task and data."""

from collections import Counter
from pathlib import Path

TASK = (
    "Merge the three CSV files in the sales folder, total the sales by region in LibreOffice Calc, "
    "save report.xlsx, and write a two-line summary.txt in the text editor"
)
MONTHS = {
    "january": [("North", "Desks", 4200), ("South", "Lamps", 1150), ("East", "Chairs", 2600)],
    "february": [("West", "Desks", 3100), ("North", "Chairs", 1800), ("South", "Desks", 2750)],
    "march": [("East", "Lamps", 950), ("West", "Chairs", 1400), ("North", "Lamps", 700)],
}


def write_inputs(folder: Path) -> Path:
    (sales := folder / "sales").mkdir()
    for month, rows in MONTHS.items():
        lines = [f"{region},{product},{amount}\n" for region, product, amount in rows]
        (sales / f"{month}.csv").write_text(
            "".join(["region,product,sales\n", *lines]), "utf-8", newline=""
        )
    return sales


def totals() -> Counter[str]:
    found: Counter[str] = Counter()
    for rows in MONTHS.values():
        for region, _, amount in rows:
            found[region] += amount
    return found


def summary_lines() -> list[str]:
    ((best, amount),) = totals().most_common(1)
    return [f"Sales came to {totals().total()} in all.", f"{best} led with {amount}."]
