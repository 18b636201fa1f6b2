"""The host's side on whichever system runs this, with no guest.

    python -m pytest --noconftest tests/portable/on_this_system.py

pytest collects it only by name. `test_wine.py` runs it under Wine.
"""

import hashlib
import os
import socket
import sys
import threading
from queue import SimpleQueue

import psutil
import pytest

from longdesk.agent.backends.agents.program import Program
from longdesk.agent.delivery import applications
from longdesk.agent.delivery.entries import MISSING, Entry
from longdesk.agent.delivery.inputs import Given, Manifest, pack_inputs
from longdesk.agent.delivery.receipts import Receipt, Receipts
from longdesk.core import sockets
from longdesk.core.blobs import BlobStore
from longdesk.core.errors import ToolError
from longdesk.core.files import any_length
from longdesk.core.processes import start_on
from longdesk.core.secrets import Secrets
from longdesk.documents import limits
from longdesk.documents.confined import confined

READERS = """
import time
def greedy(secrets):
    held = [b"x" * 2**24 for _ in range(40)]
    time.sleep(600)
def endless(secrets):
    while True: pass
"""
STARTS_A_CHILD = """
import json, subprocess, sys
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
print(json.dumps({"pid": child.pid, "heard": input()}), flush=True)
sys.stdin.read()
"""


def contents(root):
    """By the names that the disk itself lists."""
    root = any_length(root)
    files = (os.path.join(top, name) for top, _, names in os.walk(root) for name in names)
    found = {}
    for path in files:
        with open(path, encoding="utf-8") as file:
            found[path[len(root) + 1 :].replace(os.sep, "/")] = file.read()
    return found


def test_results_are_applied_and_undone_whatever_their_names(tmp_path):
    folder, run, outputs = (tmp_path / name for name in ("in", "run", "outputs"))
    for each in (folder, run, outputs):
        each.mkdir()
    before = {"Notes.txt": "old", "stays": "s"}
    for name, text in before.items():
        (folder / name).write_text(text, "utf-8")
    blobs = BlobStore(run / "blobs")
    manifest = Manifest.load(blobs, pack_inputs([folder], blobs, run, "container").manifest)
    receipts = Receipts(run)
    receipts.record("/in/Notes.txt", Receipt(MISSING))
    made = ["notes.txt", "STAYS", "CON", "a:b", "..\\x", "dot.", "\u00e9", "e\u0301", "n" * 250]
    for number, name in enumerate(made):
        (outputs / str(number)).write_text(name, "utf-8")
        entry = Entry("file", hashlib.sha256(name.encode()).hexdigest(), 0o644, 0, 10**18)
        receipts.record(f"/in/{name}", Receipt(entry, str(number)))
    given = Given("in", manifest.origins["in"], "/in", manifest)
    assert applications.apply(run, [given], outputs, lambda _: True).status == "applied"
    after = contents(folder)
    assert sorted(after.values()) == sorted([*made, "s"]) and "notes.txt" in after
    again = Manifest.load(blobs, pack_inputs([folder], blobs, run, "container").manifest)
    assert again.entries.keys() == {"in", "in/stays", *(f"in/{name}" for name in made)}
    assert applications.undo(run, lambda _: True).status == "undone"
    assert contents(folder) == before


@pytest.mark.parametrize(("reader", "limit"), [("greedy", "memory"), ("endless", " s ")])
def test_a_reader_is_bounded(reader, limit, tmp_path, monkeypatch):
    (tmp_path / "readers.py").write_text(READERS, "utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(limits, "MAX_MEMORY", 400 * limits.MB)
    if reader == "endless":
        monkeypatch.setattr(limits, "MAX_WALL_S", 5)
    with pytest.raises(ToolError, match=limit):
        confined(f"readers:{reader}", secrets=Secrets({}))


def test_an_agents_program_is_heard_and_ends_with_its_children(tmp_path):
    heard = SimpleQueue()
    program = Program([sys.executable, "-c", STARTS_A_CHILD], os.environ, tmp_path, heard.put)
    program.write("hello\n")
    said = heard.get(timeout=300)
    child = psutil.Process(said["pid"])
    program.close()
    assert said["heard"] == "hello" and psutil.wait_procs([child], 60)[1] == []


def test_a_socket_at_a_path_is_reached(tmp_path):
    with sockets.listening(tmp_path / "control") as listener:
        threading.Thread(target=lambda: listener.accept()[0].sendall(b"hi"), daemon=True).start()
        with sockets.connect(tmp_path / "control", 60) as connection:
            assert connection.recv(9) == b"hi"


def test_a_proxy_command_talks_over_a_socket():
    ours, theirs = socket.socketpair()
    with ours, start_on(theirs, f'"{sys.executable}" -c "print(input().upper())"'):
        ours.sendall(b"hi\n")
        assert ours.makefile("rb").read().strip() == b"HI"
