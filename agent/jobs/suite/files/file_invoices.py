"""Checks for the filing of invoices."""

import posixpath
from datetime import date
from pathlib import Path
from typing import NamedTuple

from longdesk.agent.jobs.builtin.saved import members, near, plain, sheet_rows, unchanged


class Invoice(NamedTuple):
    date: str
    supplier: str
    number: str
    total: float
    scan: str = ""
    """Its name in the inbox, unless it was filed earlier."""

    @property
    def place(self) -> str:
        return f"Filed/{self.supplier}/{self.date} {self.number}.pdf"

    def content(self, originals: Path) -> bytes:
        name = f"Inbox/{self.scan}" if self.scan else self.place
        return (originals / "Invoices" / name).read_bytes()


INVOICES = (
    Invoice("2025-06-12", "Kestrel", "K-2210", 492.00),
    Invoice("2025-06-27", "Tern", "TF-0812", 1176.60, "scan_0035.pdf"),
    Invoice("2025-07-03", "Norwood", "NE-70311", 786.60),
    Invoice("2025-07-22", "Kestrel", "K-2291", 463.50, "scan_0032.pdf"),
    Invoice("2025-08-04", "Norwood", "NE-70954", 842.40, "scan_0034.pdf"),
    Invoice("2025-08-19", "Tern", "TF-0877", 1488.00, "scan_0031.pdf"),
    Invoice("2025-09-11", "Tern", "TF-0931", 1818.00, "scan_0041.pdf"),
    Invoice("2025-09-30", "Kestrel", "K-2388", 155.70, "scan_0037.pdf"),
    Invoice("2025-10-02", "Norwood", "NE-72240", 708.00, "scan_0039.pdf"),
)
NOT_INVOICES = ["scan_0033.pdf", "scan_0038.pdf"]


def invoices_are_filed(folder: Path, originals: Path) -> float:
    """Each wrong or missing file costs its share."""
    root = folder / "Invoices"
    files = filter(Path.is_file, root.glob("Filed/**/*"))
    found = {(file.relative_to(root).as_posix(), file.read_bytes()) for file in files}
    wanted = {(invoice.place, invoice.content(originals)) for invoice in INVOICES}
    faults = max(len(wanted - found), len(found - wanted))
    return max(0.0, 1 - faults / sum(bool(invoice.scan) for invoice in INVOICES))


def inbox_keeps_only_the_rest(folder: Path, originals: Path) -> None:
    left = sorted(file.name for file in folder.glob("Invoices/Inbox/*"))
    assert left == NOT_INVOICES, f"the inbox holds {', '.join(left) or 'nothing'}"
    unchanged(folder, originals, *(f"Invoices/Inbox/{name}" for name in left))


def register_is_complete(folder: Path, originals: Path) -> None:
    rows = sheet_rows(folder / "Invoices/Register.xlsx")
    assert len(rows) == len(INVOICES), f"it has {len(rows)} rows"
    for row, invoice in zip(rows, INVOICES, strict=True):
        found = [plain(row.get(key)) for key in ("date", "supplier", "invoice")]
        right = found == [*map(plain, invoice[:3])] and near(row.get("total"), invoice.total)
        assert right, f"the row of {invoice.number} is wrong or out of order"
        assert isinstance(row["date"], date), f"the date of {invoice.number} is not a date"


def archive_holds_the_quarter(folder: Path, originals: Path) -> None:
    archived = members(folder / "Invoices/For the accountant.zip").items()
    wanted = [(i.place, i.content(originals)) for i in INVOICES if "2025-07" < i.date < "2025-10"]
    found, wanted = (
        sorted((posixpath.basename(name), data) for name, data in files)
        for files in (archived, wanted)
    )
    assert found == wanted, "these are not the quarter's invoices under their filed names"
