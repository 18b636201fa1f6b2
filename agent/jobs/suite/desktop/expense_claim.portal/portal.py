#!/usr/bin/env python3
"""Starts the expense portal in the background. It listens on this machine alone."""

import base64
import email.policy
import json
import os
import re
import secrets
import sys
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Lock

PORT = 8650
CLAIMS = Path.home() / ".local/share/expense-portal/claims.json"
HEADINGS = ("travel", "lodging", "meals")
PROJECTS = {
    "P-1040": "Depot roof repair",
    "P-1875": "Leeds ring road study",
    "P-2291": "Canal lock survey",
    "P-2306": "Flood barrier design",
    "P-3012": "Staff training",
}
PAGE = """<!doctype html><meta charset=utf-8><title>Expense portal</title>
<style>body{{font:16px sans-serif;margin:1em 3em}}label{{display:block;margin:.6em 0}}</style>
<h1>Expense portal</h1><p role=status><b>{message}</b>
<h2>Claims sent this month</h2><ul>{claims}</ul>
<h2>New claim</h2><form method=post action=/ enctype=multipart/form-data>
<label>Destination <input name=destination required></label>
<label>Project <select name=project required><option value="">Choose{projects}</select></label>
<label>Travel, EUR <input name=travel required></label>
<label>Lodging, EUR <input name=lodging required></label>
<label>Meals, EUR <input name=meals required></label>
<label>Receipts, as one zip file <input type=file name=receipts required></label>
<button>Send claim</button></form>"""
writing = Lock()


def claims():
    return json.loads(CLAIMS.read_text()) if CLAIMS.exists() else []


def describe(claim):
    sums = ", ".join(f"{heading} {claim[heading]:.2f}" for heading in HEADINGS)
    return escape(f"{claim['reference']}: {claim['destination']}, {claim['project']}, {sums}")


def claim_from(form):
    names = ("destination", "project", *HEADINGS)
    claim = {name: form.get(name, b"").decode().strip() for name in names}
    if not claim["destination"] or claim["project"] not in PROJECTS:
        raise ValueError("Give the destination and choose a project.")
    for heading in HEADINGS:
        if not re.fullmatch(r"\d+(\.\d\d?)?", claim[heading]):
            raise ValueError(f"Write the sum for {heading} like 12.50.")
        claim[heading] = float(claim[heading])
    if not form.get("receipts", b"").startswith(b"PK"):
        raise ValueError("Attach the receipts as a zip file.")
    claim["receipts"] = base64.b64encode(form["receipts"]).decode()
    claim["reference"] = f"EX-{50000 + secrets.randbelow(50000)}"
    return claim


class Portal(BaseHTTPRequestHandler):
    def do_GET(self):
        self.show(200, "")

    def do_POST(self):
        head = f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode()
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        parts = email.message_from_bytes(head + body, policy=email.policy.HTTP).iter_parts()
        form = {
            part.get_param("name", header="content-disposition"): part.get_payload(decode=True)
            for part in parts
        }
        try:
            claim = claim_from(form)
        except ValueError as error:
            self.show(400, f"Nothing was sent. {error}")
            return
        with writing:
            CLAIMS.write_text(json.dumps([*claims(), claim]))
        self.send_response(303)
        self.send_header("Location", "/")
        self.end_headers()

    def show(self, status, message):
        page = PAGE.format(
            message=escape(message),
            claims="".join(f"<li>{describe(claim)}" for claim in claims()) or "<li>None",
            projects="".join(f"<option value={c}>{c} {name}" for c, name in PROJECTS.items()),
        )
        self.send_response(status)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(page.encode())


def main():
    CLAIMS.parent.mkdir(parents=True, exist_ok=True)
    try:
        server = ThreadingHTTPServer(("127.0.0.1", PORT), Portal)
    except OSError as error:
        sys.exit(f"Port {PORT} is taken, perhaps by the portal itself: {error.strerror}")
    print(f"The expense portal is at http://localhost:{PORT}", flush=True)
    if os.fork() == 0:
        os.setsid()
        for descriptor in range(3):
            os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
        server.serve_forever()


if __name__ == "__main__":
    main()
