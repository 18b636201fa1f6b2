"""Unsaved work outlives the desktop that it was typed on."""

import io
import zipfile

import docx
import openpyxl
import pytest

from longdesk.agent.ledger import Ledger
from longdesk.agent.ledger.rounds import Round
from longdesk.agent.runs import RunStore
from longdesk.agent.settings import load_options
from longdesk.agent.workspace.unsaved import Unsaved
from longdesk.core.contract import Contract
from longdesk.core.secrets import Secrets
from tests.support.desk import eventually

pytestmark = pytest.mark.slow
KEY = "sesame-4711-x9Qz-77Lm"
PAGE = """<title>Claim</title>
<label>Name <input autofocus></label> <label>Pass <input type=password></label>
<label>Key <input></label> <label>Cut <input maxlength=16></label>
<label>Story <textarea></textarea></label>
<div contenteditable aria-label=Rich><p>First <b>bold</b></p><p>Second</p></div>"""


class Bench:
    """A run's desktop, stopped and started as the runner does it."""

    def __init__(self, machine):
        self.machine, self.run = machine, RunStore().create("Write", load_options())
        self.ledger = Ledger()
        self.start()

    def start(self):
        self.computer = self.machine.start()
        self.desktop, self.files = self.computer.desktop(), self.computer.files
        self.unsaved = Unsaved(self.run.journal, self.ledger, self.machine)
        return self.unsaved.offer(self.computer)

    def stop(self):
        self.desktop.settle()
        self.unsaved.keep(self.computer)
        self.machine.stop()

    def restart(self):
        self.stop()
        return self.start()

    def edit(self, target, text):
        self.desktop.open(target)
        self.desktop.type(text)

    def save(self, title, path, *keys):
        before = self.files.read(path)
        self.desktop.focus(title)
        for key in ("ctrl+s", *keys):
            self.desktop.press(key)
            self.desktop.settle()
        eventually(lambda: self.files.read(path) not in (before, b""))
        self.desktop.settle()
        return self.files.read(path)

    def titles(self):
        return sorted(window.title for window in self.desktop.windows())

    def shown(self, title):
        return [control.value.strip() for control in self.desktop.view(title).controls]

    def notices(self):
        return [entry.event.text for entry in self.run.journal.entries(kinds=["notice"])]

    def bash(self, command):
        return self.computer.shell.run(command, timeout=30).stdout


@pytest.fixture
def bench(sandbox):
    bench = Bench(sandbox)
    yield bench
    bench.run.close()


def as_bytes(document):
    document.save(data := io.BytesIO())
    return data.getvalue()


def test_office_documents_come_back_and_save_where_they_would_have(bench):
    empty = {"Desktop/café 1.xlsx": as_bytes(openpyxl.Workbook())}
    empty |= dict.fromkeys(["letter.docx", "read.docx"], as_bytes(docx.Document()))
    for path, data in empty.items():
        bench.files.write(path, data)
    bench.desktop.open("read.docx")
    bench.desktop.open("Impress")
    bench.desktop.press("Escape")
    bench.desktop.settle()
    bench.desktop.click((640, 330))
    bench.desktop.type("Still in its box")
    bench.edit("letter.docx", "Dear Ann")
    bench.desktop.press("ctrl+shift+s")
    eventually(lambda: "Save" in bench.titles())
    bench.edit("Desktop/café 1.xlsx", "12\t=A1*2\nhalf typ")

    told = bench.restart()

    assert {path: bench.files.read(path) for path in empty} == empty
    assert [title.split(" - ")[0] for title in bench.titles()] == [
        "Untitled 1",
        "café 1.xlsx",
        "letter.docx",
    ]
    [notice] = bench.notices()
    assert "letter.docx" in notice and "read.docx" not in notice
    assert any("/home/user/Desktop/café 1.xlsx" in line and "A2" in line for line in told)

    bench.restart()  # What was opened again is still unsaved.
    copies = (bench.run.folder / "machine/unsaved").glob("*.odp")
    assert [b"Still in its box" in zipfile.ZipFile(c).read("content.xml") for c in copies] == [True]
    letter = bench.save("letter.docx", "letter.docx", "Return")
    assert docx.Document(io.BytesIO(letter)).paragraphs[0].text == "Dear Ann"
    book = bench.save("café 1.xlsx", "Desktop/café 1.xlsx", "Return")
    rows = list(openpyxl.load_workbook(io.BytesIO(book)).active.values)
    assert rows == [(12, "=A1*2"), ("half typ", None)]


def test_mousepads_changed_tabs_come_back_without_a_dialog(bench):
    for name in ("notes.txt", "read.txt", "moved on.txt"):
        bench.files.write(name, b"one\r\n")
    bench.edit("notes.txt", "né ")
    bench.edit("moved on.txt", "mine ")
    bench.desktop.press("ctrl+n")
    bench.desktop.type("never saved")
    bench.desktop.open("read.txt")
    bench.desktop.settle()
    bench.unsaved.keep(bench.computer)
    bench.files.write("moved on.txt", b"another run wrote this")

    bench.machine.stop()
    told = bench.start()

    assert len(told) == 3 and "changed since" in told[1]
    for name, text in (("Untitled 2", "never saved"), ("Untitled 1", "mine one")):
        eventually(bench.titles, [f"*{name} - Mousepad"])
        assert text in bench.shown(name)
        bench.desktop.press("ctrl+Page_Up")
    eventually(bench.titles, ["*~/notes.txt - Mousepad"])
    assert bench.save("notes.txt", "notes.txt") == "né one\r\n".encode()

    bench.stop()
    bench.run.close()
    bench.run = RunStore().create("A later run", load_options())
    assert bench.start() == ()
    assert bench.desktop.open("mousepad").title == "Untitled 1 - Mousepad"


def test_a_pages_fields_are_kept_without_passwords_or_secrets(bench):
    bench.run.journal.secrets = Secrets({"KEY": KEY})
    bench.files.write("claim.html", PAGE.encode())
    bench.desktop.open("claim.html")
    eventually(lambda: bench.titles()[0].startswith("Claim"))
    bench.desktop.settle()
    for text in ("Ann Lee", "hunter2", KEY, KEY, "It rained.\nA lot."):
        bench.desktop.type(text)
        bench.desktop.press("Tab")

    bench.restart()
    [line] = bench.restart()  # No round has taken it up yet.

    assert bench.files.read(line.split()[-1].rstrip(".")).decode().strip().split("\n\n") == [
        "file:///home/user/claim.html",
        "[Name]\nAnn Lee",
        "[Key]\n${KEY}",
        "[Cut]\n${KEY:0:16}",
        "[Story]\nIt rained.\nA lot.",
        "[Rich]\nFirst bold\nSecond",
    ]
    step = Contract(executor="gui", goal="Send the claim", requirements=[], acceptance=[])
    bench.ledger.rounds.append(Round(number=1, contract=step, follows=0, ending="finished"))
    assert bench.restart() == ()


def test_a_page_that_nobody_has_typed_in_is_not_kept(bench):
    bench.files.write("list.html", b"<title>List</title><input value=7 aria-label=Stock>")
    bench.desktop.open("list.html")
    eventually(lambda: bench.titles()[0].startswith("List"))
    bench.desktop.surface(bench.desktop.window("List")).view()
    bench.desktop.press("F5")
    assert bench.restart() == ()


def test_a_hung_app_is_named_and_costs_the_others_nothing(bench):
    bench.edit("mousepad", "kept")
    bench.edit("Writer", "out of reach")
    bench.bash(f"kill -STOP {bench.desktop.window('Writer').pid}")
    bench.desktop.open("xterm")

    [line] = bench.restart()

    kept, lost = bench.notices()
    assert "Mousepad" in line and "Untitled 1" in kept
    assert "Writer" in lost and "xterm" not in lost
