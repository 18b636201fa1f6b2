"""The ways that stand in on Windows and macOS, as far as Linux can run them."""

import socket
import sys
import threading
from queue import SimpleQueue

import psutil
import pytest

from longdesk.agent.backends.agents.program import Exited, Program
from longdesk.core import sockets
from longdesk.core.errors import ToolError
from longdesk.core.secrets import Secrets
from longdesk.documents import confined, limits
from tests.support.stage import all_gone


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(sockets, "UNIX", None)
    return tmp_path / "control"


def test_without_unix_sockets_only_who_can_read_the_file_is_served(path):
    with sockets.listening(path) as listener:
        threading.Thread(target=lambda: listener.accept()[0].sendall(b"hi"), daemon=True).start()
        assert not path.stat().st_mode & 0o077
        with socket.create_connection(listener.getsockname(), 60) as stranger:
            stranger.sendall(b"0" * sockets.WORD_SIZE)
            assert stranger.recv(99) == b""
        with sockets.connect(path, 60) as connection:
            assert connection.recv(99) == b"hi"
    assert not path.exists()


def test_whoever_takes_a_dead_listeners_port_is_not_taken_for_it(path):
    with sockets.on_loopback() as impostor:
        path.write_text(f"{impostor.getsockname()[1]} {'1' * 32} {'2' * 32}")

        def echo():
            with impostor.accept()[0] as connection:
                connection.sendall(connection.recv(99))

        threading.Thread(target=echo, daemon=True).start()
        with pytest.raises(ConnectionError):
            sockets.connect(path, 60)


@pytest.mark.slow
def test_a_program_ends_with_what_it_left_behind(tmp_path):
    heard = SimpleQueue()
    leaves = """(sleep 600 >/dev/null & echo '{"pid": '$!'}'); cat"""
    program = Program(["sh", "-c", leaves], {"PATH": "/usr/bin:/bin"}, tmp_path, heard.put)
    orphan = psutil.Process(heard.get(timeout=120)["pid"])
    program.close()
    assert all_gone([orphan]) and isinstance(heard.get(timeout=120), Exited)


@pytest.mark.slow
def test_a_reader_is_bounded_where_the_system_caps_no_memory(tmp_path, monkeypatch):
    """The cap is lowered once it has started, so that only our own watch can end it."""
    (tmp_path / "greedy.py").write_text(
        "import time\ndef read(secrets):\n    held = b'x' * 2**28\n    time.sleep(600)\n"
    )
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    monkeypatch.setattr(confined, "SYSTEM_CAPS_MEMORY", False)
    with pytest.raises(ToolError, match="200 MB of memory"):
        confined.confined(
            "greedy:read",
            secrets=Secrets({}),
            check=lambda: monkeypatch.setattr(limits, "MAX_MEMORY", 200 * limits.MB),
        )
