"""A desktop as the tests use it: through the executor's tools, and checked by other programs."""

import io
import re
import shlex
import time
from pathlib import Path
from tempfile import mkdtemp

import PIL.Image

from longdesk.agent.episode import Budget, Episode
from longdesk.agent.journal import Journal
from longdesk.core.tool import ToolCall
from longdesk.executors.context import ExecutorContext
from longdesk.executors.gui import ROLE, GuiTools
from longdesk.vm.isolation.jail import BUNDLE

ASCII = "".join(map(chr, range(33, 127)))
SCRIPTS = "café ÉÆß привет 日本語 한글 😀 👩‍👩‍👧 e\u0301 €→"
DISTINCT_CJK = "".join(chr(0x4E00 + 7 * index) for index in range(200))
LONG = "".join(f"line {n}:\t<a href='x'>é {'word ' * 14}end\n" for n in range(60))[:4999] + "."
TEXTS = {
    "symbols": f"<a> {ASCII}",
    "scripts": SCRIPTS,
    "distinct CJK": DISTINCT_CJK,
    "tabs and newlines": "one\ttwo\n\n    indented\nnot indented\n\tend",
    "5,000 characters": LONG,
}
TAP = """
import sys
from Xlib import X, display
from Xlib.ext.xtest import fake_input
server = display.Display()
for code in sys.argv[1:]:
    for event in X.KeyPress, X.KeyRelease:
        fake_input(server, event, int(code))
server.sync()
"""


def eventually(probe, expected=True, limit=60):
    """Assert that `probe` comes to give `expected`."""
    deadline = time.monotonic() + limit
    while (got := probe()) != expected and time.monotonic() < deadline:
        time.sleep(0.05)
    assert got == expected, f"{got!r} is not {expected!r}"


def picture(image):
    return PIL.Image.open(io.BytesIO(image.data)).convert("RGB")


def call(name, **arguments):
    return ToolCall(name, arguments)


class Desk:
    def __init__(self, computer, folder, budget=None, secrets=None, **context):
        self.computer, self.folder = computer, folder
        self.desktop = computer.desktop()
        told = computer.with_secrets(secrets) if secrets else computer
        self.tools = GuiTools(ExecutorContext(told, "test", **context))
        self.opening = self.tools.opening()
        journal = Journal(Path(mkdtemp(dir=folder)))
        self.episode = Episode(ROLE, self.opening, self.tools, budget or Budget(3600), journal)

    def but(self, **changes):
        """A new episode on the same machine."""
        return Desk(self.computer, self.folder, **changes)

    def turn(self, *calls):
        return self.episode.call(calls)

    def do(self, name, **arguments):
        [result] = self.turn(call(name, **arguments))
        assert not result.is_error, result.text
        return result

    def refused(self, name, **arguments):
        [result] = self.turn(call(name, **arguments))
        assert result.is_error, result.text
        return result.text

    def type(self, text):
        self.do("type", text=text)

    def press(self, *combinations):
        results = self.turn(*(call("key", text=text) for text in combinations))
        assert not any(result.is_error for result in results), results

    def sh(self, command, stdin=b""):
        done = self.computer.shell.run(command, timeout=60, stdin=stdin)
        assert done.exit_code == 0, done.stderr
        return done.stdout

    def write(self, path, text):
        self.computer.files.write(path, text.encode())

    def read(self, path):
        return self.computer.files.read(path).decode(errors="replace")

    def titles(self):
        return [window.title for window in self.desktop.windows()]

    def active(self):
        return next((window.title for window in self.desktop.windows() if window.active), "")

    def expect_active(self, title):
        eventually(lambda: title in self.active() or self.desktop.windows())

    def tap_keycodes(self, *codes):
        """As a person's keyboard would, whatever the layout and the locks."""
        self.sh(f"PYTHONPATH={BUNDLE} python3 - {' '.join(map(str, codes))}", TAP.encode())

    def start(self, command, title):
        self.computer.shell.launch(command)
        self.expect_active(title)
        self.desktop.settle()

    def xterm(self, title, *options, run="sleep 3600"):
        words = ["xterm", "-T", title, *options, "-e", "sh", "-c", run]
        self.start(shlex.join(words), title)

    def close(self, title):
        self.desktop.close_window(title)
        eventually(lambda: any(title in other for other in self.titles()), False)

    def place(self, query, **where):
        """Where `find_controls` says to click."""

        def found():
            listing = self.turn(call("find_controls", query=query, **where))[0].text
            return re.search(r"^\[(\d+), (\d+)\]", listing, re.M)

        eventually(lambda: bool(found()))
        return [int(number) for number in found().groups()]

    def copy(self, data, selection="clipboard", target="UTF8_STRING"):
        self.sh(f"xclip -selection {selection} -t {target} >/dev/null 2>&1", data)
        wanted = self.sh("md5sum", data)
        eventually(lambda: self.pasted(selection, target, "| md5sum"), wanted)

    def pasted(self, selection="clipboard", target="UTF8_STRING", through=""):
        return self.sh(f"(xclip -o -selection {selection} -t {target} || true) {through}")


class Events:
    """What xev, filling the screen, is sent."""

    def __init__(self, desk):
        self.desk = desk
        width, height = desk.desktop.size()
        command = f"stdbuf -oL xev -geometry {width}x{height}+0+0 -event keyboard -event mouse"
        desk.start(f"{command} >>/tmp/events", "Event Tester")

    def clear(self):
        self.desk.sh(": >/tmp/events")

    def all(self, kind):
        pattern = rf"{kind} event,.*?root:\((\d+),(\d+)\),\s+state (\w+), (.*?)\n"
        return re.findall(pattern, self.desk.read("/tmp/events"), re.S)

    def buttons(self, kind="ButtonPress"):
        """Each as its number, x, y and the modifier bits."""
        return [
            (int(re.match(r"button (\d+)", rest)[1]), int(x), int(y), int(state, 16) & 0xFF)
            for x, y, state, rest in self.all(kind)
        ]

    def symbols(self, kind="KeyPress"):
        return [re.search(r"keysym \w+, (\w+)", rest)[1] for *_, rest in self.all(kind)]

    def held(self):
        """The keys and buttons whose last event was a press."""
        pattern = r"(?:Key|Button)(Press|Release) event,.*?((?:keycode|button) \d+)"
        log = self.desk.read("/tmp/events")
        last = {what: how for how, what in re.findall(pattern, log, re.S)}
        return [what for what, how in last.items() if how == "Press"]
