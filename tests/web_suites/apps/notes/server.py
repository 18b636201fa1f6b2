"""A small app of our own in WebArena-Infinity's shape."""

import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

states = []


class Handler(SimpleHTTPRequestHandler):
    def do_PUT(self):
        states.append(self.rfile.read(int(self.headers["Content-Length"])))
        self.reply("application/json", b"{}")

    def do_GET(self):
        if self.path == "/api/state":
            self.reply("application/json", states[-1])
        elif self.path == "/api/events":
            self.reply("text/event-stream", b"data: connected\n\n")
            threading.Event().wait()
        else:
            super().do_GET()

    def reply(self, kind, body):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(body)


ThreadingHTTPServer(("", int(sys.argv[2])), Handler).serve_forever()
