"""A browser for one site that the host serves, kept from the commands of the same user.

Its requests go to the host over our own pipes, so the guest has no port to reach the site by. Its
storage is in memory, it has no developer tools, and a tab that leaves the site is sent back.
"""

from __future__ import annotations

import os
import queue
import shutil
import subprocess
import tempfile
from base64 import b64decode, b64encode
from contextlib import suppress

from mycdp import fetch, page, target
from mycdp.browser import BrowserContextID, set_download_behavior

from .. import shield
from ..operations import Call, Refusal, operation
from ..spawning import home, spawn
from . import browsers
from .pipe import Failed, Message
from .record import RECORD
from .tabs import Tab

ORIGIN = "http://app.localhost"
PROGRAMS = ("chromium", "chromium-browser", "google-chrome")
FLAGS = (
    "--remote-debugging-pipe",
    "--disable-blink-features=AutomationControlled",
    "--kiosk",  # It only turns the developer tools off, since we open the window ourselves.
    "--no-sandbox",  # Its own would put the pages in namespaces that any command can enter.
    "--no-zygote",  # Whose children give up the shield.
    "--no-startup-window",
    "--disable-extensions",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
)
ON_OUR_PIPES = 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null'
# Neither a command nor a check holds it, so neither can open the browser's memory or pipes.
SHIELD = (shield.CAP_BLOCK_SUSPEND,)
START_S = 60


class Kept(browsers.Browser):
    def __init__(self, folder: str, pid: int, start: str) -> None:
        self.pid, self.start, self.context = pid, ORIGIN + start, BrowserContextID("")
        self.requests: queue.SimpleQueue[tuple[str, Message]] = queue.SimpleQueue()
        super().__init__(folder)

    def open(self) -> None:
        """Empty at first, since we must be watching it before its first request."""
        state, context = target.WindowState.MAXIMIZED, self.context
        opening = target.create_target(
            "about:blank", browser_context_id=context, new_window=True, window_state=state
        )
        self.pipe.send("", opening)

    def _adopt(self, parent: str, event: Message) -> None:
        session, about = event["sessionId"], event["targetInfo"]
        ours = about["browserContextId"] == self.context
        if ours and parent == self._own:
            self.pipe.send(session, fetch.enable())
        super()._adopt(parent, event)
        if parent == self._own and (tab := self.tabs.get(about["targetId"])):
            # In another context, storage would be on the disk.
            if not ours:
                self.pipe.send("", target.close_target(target.TargetID(tab.id)))
            elif "openerId" not in about and not about["url"].startswith(f"{ORIGIN}/"):
                self._send_back(tab)

    def _send_back(self, tab: Tab) -> None:
        if len(self.tabs) > 1:
            self.pipe.send("", target.close_target(target.TargetID(tab.id)))
        else:
            self.pipe.send(tab.session, page.navigate(self.start))
            self.pipe.send(tab.session, page.bring_to_front())  # Or the address bar has the keys.

    def _on_event(self, session: str, method: str, event: Message) -> None:
        if method == "Fetch.requestPaused":
            # Counted, or an auditor would be told that nothing was sent.
            RECORD.count += event["request"]["method"] != "GET"
            self.requests.put((session, event))
        elif not method.startswith("Network."):  # What the page sends is for no role to read.
            super()._on_event(session, method, event)
        if method == "Target.targetInfoChanged":
            about = event["targetInfo"]
            inside = about["url"].startswith((f"{ORIGIN}/", f"blob:{ORIGIN}/", "about:blank"))
            if about["url"].startswith("devtools:"):
                self.pipe.send("", target.close_target(target.TargetID(about["targetId"])))
            elif (tab := self.tabs.get(about["targetId"])) and about["url"] and not inside:
                self._send_back(tab)
        elif method == "Target.detachedFromTarget" and self.ready and not self.tabs:
            self.open()


_kept: list[Kept] = []


def _launch(profile: str) -> subprocess.Popen[bytes]:
    if not shield.is_up():
        raise Refusal("This machine cannot keep a browser from its commands. Use the sandbox.")
    if not (program := next(filter(None, map(shutil.which, PROGRAMS)), None)):
        raise Refusal("This machine has no Chromium.")
    # The user's own settings could name a program or a library for it to run.
    settings = {name: value for name, value in os.environ.items() if not name.endswith("_HOME")}
    settings.update(HOME="/", PATH="/usr/bin:/bin", CHROME_CONFIG_HOME=profile)
    command = ["/bin/sh", "-c", ON_OUR_PIPES, "sh", program, f"--user-data-dir={profile}", *FLAGS]
    with shield.passing_on(SHIELD):
        return spawn(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=settings)


@operation()
def start(call: Call, path: str) -> None:
    process = _launch(tempfile.mkdtemp(prefix=".browser-"))
    assert process.stdin and process.stdout
    with process.stdin, process.stdout, tempfile.TemporaryDirectory() as folder:
        for name, end in (("commands", process.stdin), ("answers", process.stdout)):
            os.symlink(f"/proc/self/fd/{end.fileno()}", f"{folder}/{name}")
        browser = Kept(folder, process.pid, path)
    _kept[:] = [browser]
    browsers.take_in(str(process.pid), browser)
    made = browser.pipe.send("", target.create_browser_context())
    with suppress(Failed):
        if call.pace.until(lambda: made.done() and browser.ready, START_S):
            browser.context = context = BrowserContextID(made.result()["browserContextId"])
            saving = set_download_behavior("allow", context, f"{home()}/Downloads", True)
            browser.pipe.send("", saving)
            browser.open()
            return
    raise Refusal("The browser did not start.")


def show(address: str) -> int | None:
    """Goes there if it is on the kept site, which no other browser reaches. Gives our process."""
    if not (_kept and _kept[0].pipe.open and f"{address}/".startswith(f"{ORIGIN}/")):
        return None
    browser = _kept[0]
    address = browser.start if address.rstrip("/") == ORIGIN else address
    for tab in sorted(browser.tabs.values(), key=lambda tab: tab.shown_at)[-1:]:
        browser.pipe.send(tab.session, page.navigate(address))
    return browser.pid


@operation()
def receive(call: Call, seconds: float) -> Message | None:
    """The next request, whose body is the payload. None if none comes in that time."""
    try:
        session, event = _kept[0].requests.get(timeout=seconds)
    except queue.Empty:
        return None
    asked = event["request"]
    parts = asked.get("postDataEntries", ())
    call.reply_payload = b"".join(b64decode(part.get("bytes", "")) for part in parts)
    told = {name: asked[name] for name in ("method", "url", "headers")}
    return {"id": f"{session} {event['requestId']}", "kind": event["resourceType"], **told}


@operation()
def answer(call: Call, id: str, status: int, headers: list[list[str]]) -> None:
    session, _, request = id.partition(" ")
    entries = [fetch.HeaderEntry(name, value) for name, value in headers]
    body = b64encode(call.payload).decode()
    _kept[0].pipe.send(
        session, fetch.fulfill_request(fetch.RequestId(request), status, entries, body=body)
    )
