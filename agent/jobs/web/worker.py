"""Runs an app's server and a verifier. It is confined, and has no longdesk.

Standard input is a socket to the host, which asks for one thing at a time.
"""

import importlib
import json
import os
import runpy
import socket
import subprocess
import sys
import time
import traceback

PORT = 8000
CONNECT = b"\0"
"""Anything else is the path of a verifier."""


def connect(server: "subprocess.Popen[bytes]") -> socket.socket:
    while server.poll() is None:
        try:
            return socket.create_connection(("127.0.0.1", PORT))
        except ConnectionRefusedError:
            time.sleep(0.01)
    sys.exit(1)


def verdict(file: str) -> tuple[bool, str]:
    """As upstream has it, a verifier that raises has not been satisfied."""
    verify = runpy.run_path(file)["verify"]
    try:
        passed, message = verify(f"http://127.0.0.1:{PORT}")
    except ImportError:
        raise
    except Exception as error:  # noqa: BLE001
        traceback.print_exc()
        return False, f"the verifier raised {error!r}"
    return bool(passed), str(message)


def main() -> None:
    control = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.chdir("app")
    server = subprocess.Popen([sys.executable, "server.py", "--port", str(PORT)])
    importlib.import_module("requests")  # Now, while the machine starts.
    while wanted := control.recv(4096):
        if wanted == CONNECT:
            with connect(server) as connection:
                socket.send_fds(control, [b"."], [connection.fileno()])
        else:
            control.sendall(json.dumps(verdict(wanted.decode())).encode() + b"\n")


if __name__ == "__main__":
    main()
