"""A `podman.exe` for Wine. No registry has a Windows client, so this one hands on to Linux's."""

import json
import os
import secrets
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from multiprocessing.connection import Client, Listener

VARIABLE = "RELAYED_ENGINE"
MAKES_THE_PROGRAM = """
from pip._vendor.distlib.scripts import ScriptMaker
import sys
maker = ScriptMaker(None, sys.argv[1])
maker.clobber, maker.variants = True, {""}
maker.make("podman = relayed_engine:main")
"""


def in_background(work, *arguments):
    (thread := threading.Thread(target=work, args=arguments, daemon=True)).start()
    return thread


def main():
    """Under Wine. Each frame is a stream's number and its bytes, and the last is the exit code."""
    port, key = os.environ[VARIABLE].split()
    connection = Client(("127.0.0.1", int(port)), authkey=key.encode())
    connection.send_bytes(json.dumps(sys.argv[1:]).encode())

    def send_input():
        with suppress(OSError):
            while data := os.read(0, 2**16):
                connection.send_bytes(data)
        connection.send_bytes(b"")

    in_background(send_input)
    while (frame := connection.recv_bytes())[0]:
        stream = (sys.stdout if frame[0] == 1 else sys.stderr).buffer
        stream.write(frame[1:])
        stream.flush()
    os._exit(frame[1])


@contextmanager
def relaying(environment, drive_c):
    """Yields the variables with which that program finds us."""
    key = secrets.token_hex(16)
    with Listener(("127.0.0.1", 0), backlog=16, authkey=key.encode()) as listener:

        def accept():
            with suppress(OSError):
                while True:
                    in_background(_serve, listener.accept(), environment, drive_c)

        in_background(accept)
        yield {VARIABLE: f"{listener.address[1]} {key}"}


def _serve(connection, environment, drive_c):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    words, sending = json.loads(connection.recv_bytes()), threading.Lock()
    # The folder of a build is the only path among them.
    words = [f"{drive_c}{it[2:]}".replace("\\", "/") if it[:2] == "C:" else it for it in words]
    process = subprocess.Popen(["podman", *words], env=environment, **pipes)

    def feed():
        with suppress(OSError, EOFError), process.stdin:
            while data := connection.recv_bytes():
                process.stdin.write(data)
                process.stdin.flush()

    def send(number, stream):
        with suppress(OSError):
            while data := stream.read1(2**16):
                with sending:
                    connection.send_bytes(bytes([number]) + data)

    in_background(feed)
    errors = in_background(send, 2, process.stderr)
    send(1, process.stdout)
    errors.join()
    with suppress(OSError):
        connection.send_bytes(bytes([0, process.wait() % 256]))
