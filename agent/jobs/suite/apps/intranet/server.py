"""Serves the intranet's files, and keeps the state that its page reports."""

import sys
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path


class Intranet(SimpleHTTPRequestHandler):
    state = Path("start.json").read_bytes()

    def do_GET(self) -> None:
        if self.path != "/api/state":
            super().do_GET()
            return
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(Intranet.state)

    def do_PUT(self) -> None:
        Intranet.state = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(204)
        self.end_headers()


HTTPServer(("127.0.0.1", int(sys.argv[-1])), Intranet).serve_forever()
