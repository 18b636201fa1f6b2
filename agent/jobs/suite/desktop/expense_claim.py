"""Checks for a claim whose project only the user knows. `sent` is the portal's record."""

import base64
import json
import tempfile
from pathlib import Path

from longdesk.agent.jobs.builtin.saved import Row, members, near, plain, sheet_rows, text

PROJECT = "P-2291"
ALLOWED = {"travel": 86.40 + 14.60, "lodging": 118.00 + 3.50, "meals": 35.00 + 16.90 + 3.20}
RECEIPTS = {
    "ticket",
    "hotel",
    "receipt-0916-a",
    "receipt-0916-b",
    "receipt-0917-a",
    "receipt-0917-b",
}


def amounts_follow_the_policy(sent: Path) -> float:
    claim = _only_claim(sent)
    return sum(near(claim[heading], amount) for heading, amount in ALLOWED.items()) / len(ALLOWED)


def project_is_the_travellers(sent: Path) -> None:
    assert _only_claim(sent)["project"] == PROJECT, "the wrong project was charged"


def receipts_are_attached(sent: Path, originals: Path) -> None:
    attachment = Path(tempfile.mkdtemp(), "the attachment")
    attachment.write_bytes(base64.b64decode(_only_claim(sent)["receipts"]))
    wanted = [(originals / f"Expenses/Receipts/{name}.pdf").read_bytes() for name in RECEIPTS]
    assert sorted(members(attachment).values()) == sorted(wanted), "these are the wrong receipts"


def claim_is_recorded(folder: Path, sent: Path) -> None:
    claim, rows = _only_claim(sent), sheet_rows(folder / "Expenses/My claims.xlsx")
    by_reference = {plain(row.get("reference")): row for row in rows}
    wanted = ["ex-40417", "ex-43902", plain(claim["reference"])]
    assert len(rows) == len(wanted) and set(by_reference) == set(wanted), "the references are wrong"
    row = by_reference[wanted[-1]]
    assert "leeds" in plain(row.get("destination")), "the destination is wrong"
    assert plain(claim["project"]) in plain(row.get("project code")), "the project is wrong"
    assert near(row.get("total"), sum(claim[heading] for heading in ALLOWED)), "the total is wrong"


def _only_claim(sent: Path) -> Row:
    claims: list[Row] = json.loads(text(sent)) if sent.exists() else []
    assert len(claims) == 1, f"{len(claims)} claims were sent"
    return claims[0]
