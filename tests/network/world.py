"""A small internet, for a network namespace in which every address is the tests' own."""

import os
import socket
import ssl
import subprocess
import threading
from contextlib import suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from dns import message, rcode, rdatatype, rrset

SHOP, OTHER, PROXY, LINK_LOCAL = "192.0.2.1", "192.0.2.2", "192.0.2.3", "169.254.7.7"
SIX = "2001:db8::1"
# Python's address library takes all the ranges for documentation as private.
ZONE = {
    "shop.example": SHOP,
    "www.shop.test": SHOP,
    "later.example": SHOP,
    "wiki.office.example": SHOP,
    "other.example": OTHER,
    "rebound.example": "127.0.0.1",
    "special.example": LINK_LOCAL,
}
PREPARE = f"""
PATH=$PATH:/usr/sbin
ip link set lo up
for address in {SHOP} {OTHER} {PROXY} {LINK_LOCAL}; do ip address add $address dev lo; done
ip address add {SIX} dev lo nodad
echo 0 > /proc/sys/net/ipv4/ip_unprivileged_port_start
echo nameserver {PROXY} > "$0/resolv.conf"
printf '127.0.0.1 localhost dev.example\\n' > "$0/hosts"
mount --bind "$0/resolv.conf" /etc/resolv.conf
mount --bind "$0/hosts" /etc/hosts
exec "$@"
"""


def within(folder):
    """Words to put before a command, so that it runs in there."""
    as_root = ["--map-root-user"] * (os.geteuid() != 0)
    return ["unshare", "--net", "--mount", *as_root, "sh", "-ec", PREPARE, folder]


def in_background(work, *arguments):
    threading.Thread(target=work, args=arguments, daemon=True).start()


class Page(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.headers["Host"], self.path, self.headers, body))
        kind, _, rest = self.path[1:].partition("/")
        self.send_response(302 if kind == "go" else 200)
        body = unquote(rest).encode() if kind == "page" else body or b"hello"
        self.send_header("Location", rest)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_TRACE = do_GET

    def log_message(self, *_):
        pass


class Site(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, address, port, tls=None, page=Page):
        self.address_family = socket.AF_INET6 if ":" in address else socket.AF_INET
        super().__init__((address, port), page)
        self.requests, self.connections, self.tls = [], 0, tls
        in_background(self.serve_forever)

    def server_bind(self):
        self.socket.bind(self.server_address)

    def finish_request(self, request, client):
        self.connections += 1
        with suppress(OSError):
            if self.tls:
                request = self.tls.wrap_socket(request, server_side=True)
            super().finish_request(request, client)


@cache
def serve_names():
    """Returns the list of all that it is asked."""
    server, asked = socket.socket(type=socket.SOCK_DGRAM), []
    server.bind((PROXY, 53))

    def serve():
        while True:
            wire, client = server.recvfrom(4096)
            reply = message.make_response(message.from_wire(wire), recursion_available=True)
            question = reply.question[0]
            asked.append(name := question.name.to_text(omit_final_dot=True))
            if name not in ZONE:
                reply.set_rcode(rcode.NXDOMAIN)
            elif question.rdtype == rdatatype.A:
                reply.answer.append(rrset.from_text(question.name, 0, "IN", "A", ZONE[name]))
            server.sendto(reply.to_wire(), client)

    in_background(serve)
    return asked


def company_certificates(folder):
    """Returns the server's side of TLS. The authority's file holds its key too, as some do."""

    def make(name, *options):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "9"]
        files = ["-keyout", f"{name}.key", "-out", f"{name}.crt", "-subj", f"/CN={name}"]
        command = ["openssl", "req", "-x509", *key, *files, *options]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)

    make("company")
    names = "subjectAltName=" + ",".join(f"DNS:{name}" for name in ZONE)
    leaf = ["-addext", names, "-addext", "basicConstraints=CA:FALSE"]
    make("site", "-CA", "company.crt", "-CAkey", "company.key", *leaf)
    both = (folder / "company.key").read_text() + (folder / "company.crt").read_text()
    (folder / "company.pem").write_text(both, newline="\r\n")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "site.crt", folder / "site.key")
    return tls
