"""Typing, dragging and finding controls in Chromium. The page reports to a server in the guest."""

import json

import pytest

from longdesk.auditors.screen import look
from longdesk.core.vision import Vision
from tests.support.desk import TEXTS, call, eventually

pytestmark = pytest.mark.slow
PAGE = """<!doctype html><meta charset=utf-8><title>Form</title>
<p><input id=first aria-label="First name"> <input id=last aria-label="Last name">
<input id=word type=password aria-label="Passphrase">
<p><textarea id=notes aria-label=Notes rows=8 cols=60></textarea>
<p><label><input id=agree type=checkbox>I agree</label> <button disabled>Pay now</button>
<button draggable=true ondragstart="event.dataTransfer.setData('text', 'parcel')">Parcel</button>
<button style="margin-left: 300px" ondragover="return false"
  ondrop="last.value = event.dataTransfer.getData('text'); report(); return false">Bay</button>
<button onclick="for (const field of [first, last, word, notes]) field.value = ''; report()">
Wipe</button>
<script>
let queue = Promise.resolve(), last_sent;
function report() {
  queue = queue.then(() => {
    const body = JSON.stringify({first: first.value, last: last.value, notes: notes.value});
    if (body != last_sent) return fetch("/", {method: "POST", body: last_sent = body});
  });
}
oninput = report;
</script>"""
SERVER = """
import http.server, os
class Handler(http.server.SimpleHTTPRequestHandler):
    def do_POST(self):
        with open("next.json", "wb") as file:
            file.write(self.rfile.read(int(self.headers["Content-Length"])))
        os.rename("next.json", "form.json")
        self.send_response(204)
        self.end_headers()
server = http.server.ThreadingHTTPServer(("127.0.0.1", 8000), Handler)
open("form.json", "w").write("{}")
server.serve_forever()
"""


@pytest.fixture(scope="module")
def page(shared_desk):
    shared_desk.write("index.html", PAGE)
    shared_desk.write("server.py", SERVER)
    shared_desk.computer.shell.launch("python3 server.py")
    eventually(lambda: "form.json" in shared_desk.sh("ls"))
    shared_desk.do("open", target="http://127.0.0.1:8000/")
    eventually(lambda: shared_desk.active().startswith("Form"))


@pytest.fixture
def form(page, desk):
    desk.do("left_click", coordinate=desk.place("Wipe"))
    return lambda: json.loads(desk.read("form.json"))


@pytest.mark.parametrize("name", TEXTS)
def test_text_arrives_exactly_in_a_text_area(desk, form, name):
    desk.turn(call("left_click", coordinate=desk.place("Notes")), call("type", text=TEXTS[name]))
    eventually(lambda: form().get("notes"), TEXTS[name])


def test_tabs_move_between_fields_under_another_layout(desk, form, layout):
    layout("ru")
    desk.do("left_click", coordinate=desk.place("First name"))
    desk.type("Zoë 😀\tO'Neil <x>\thunter2\t日本")
    eventually(form, {"first": "Zoë 😀", "last": "O'Neil <x>", "notes": "日本"})
    assert "hunter2" not in look(desk.computer.read_only, Vision(), window="Form").text


def test_a_drag_drops_on_its_target(desk, form):
    desk.do("left_click_drag", start_coordinate=desk.place("Parcel"), coordinate=desk.place("Bay"))
    eventually(lambda: form().get("last"), "parcel")


def test_controls_come_with_their_states(desk, form):
    assert '= "false"' in desk.do("find_controls", query="checkbox agree").text
    desk.do("left_click", coordinate=desk.place("checkbox agree"))
    eventually(lambda: '= "true"' in desk.do("find_controls", query="checkbox agree").text)
    assert '"Pay now" (disabled)' in desk.do("find_controls", query="pay").text
    assert "No control" in desk.do("find_controls", query="refund").text


def test_the_browsers_own_pages_open(desk, form):
    desk.do("open", target="chrome://settings/appearance")
    desk.expect_active("Appearance")
    desk.press("ctrl+w")
