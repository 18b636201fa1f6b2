"""The browsers that were started with a pipe, and what their events say of their tabs."""

from __future__ import annotations

import json
import os
import re
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from pathlib import Path

from mycdp import page, runtime, target
from mycdp.browser import set_download_behavior

from ..operations import Pace, on_detach
from ..process_table import read_proc
from . import starting
from .pipe import Failed, Message, Pipe
from .record import RECORD
from .tabs import Dialog, Document, Request, Tab

WORLD = "longdesk"
SCRIPTS = ("tree", "names", "controls", "text", "reach", "fields", "secrets", "watch")
DEAF_S = 0.7
START_S = 5.0
LOOK_EVERY_S = 0.25
AWAITED_REQUESTS = ("XHR", "Fetch", "Script", "Stylesheet")
KEPT_DOWNLOADS = 3
OWN_PARTS = re.compile(r"devtools:|chrome://[\w-]+\.top-chrome/")


@cache
def _script() -> str:
    folder = Path(__file__).with_name("page")
    source = "".join((folder / f"{name}.js").read_text(encoding="utf-8") for name in SCRIPTS)
    return f"(() => {{ if (Object.hasOwn(globalThis, 'longdesk')) return;\n{source}}})()"


class Browser:
    def __init__(self, folder: str) -> None:
        self.tabs: dict[str, Tab] = {}
        self.windows: dict[int, int] = {}
        """The browser's number for each of the desktop's windows."""
        self.ready, self.folder = False, folder
        self.entrusted: set[str] = set()
        """The origins that have been given a secret."""
        self.meddled = ""
        """Why its pages may hold scripts that are not their own."""
        self._sessions: dict[str, Tab] = {}
        self._own = ""
        import fcntl  # Windows has none, and no such pipes either.

        # Two readers would each get half of the answers.
        self._note = open(f"{folder}/session", "a+")  # noqa: SIM115
        try:
            fcntl.flock(self._note, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self.pipe = Pipe(folder, self._on_event)
        except OSError:
            self._note.close()
            raise
        self.pipe.start()
        self.attach()

    def attach(self) -> None:
        """Under one session of our own, so that a later guest program can end all that we began."""
        self._note.seek(0)
        if earlier := self._note.read():
            self.pipe.send("", target.detach_from_target(target.SessionID(earlier)))
        self._own, self._asked_at = "awaited", time.monotonic()
        self.pipe.send("", target.attach_to_browser_target()).add_done_callback(self._attached)

    def detach(self) -> None:
        """The browser goes on as if nobody had ever watched it."""
        own, self._own, self.ready = self._own, "", False
        self.pipe.send("", target.detach_from_target(target.SessionID(own)))
        self.tabs, self._sessions = {}, {}

    @property
    def attached(self) -> bool:
        return bool(self._own)

    def answers(self, pace: Pace) -> bool:
        """Google Chrome takes the pipe, but never answers for its default profile."""
        left = START_S - (time.monotonic() - self._asked_at) / pace.slowness
        pace.until(lambda: self.ready or not self.pipe.open, left)
        return self.ready

    def close(self) -> None:
        self._note.close()

    def take_secrets_back(self) -> list[tuple[Tab, Future[Message]]]:
        tabs = list(self.tabs.values())
        documents = [document for tab in tabs for document in list(tab.documents.values())]
        origins = list(self.entrusted)
        return [(one.tab, one.evaluate("takeSecretsBack", origins)) for one in documents]

    def _attached(self, asked: Future[Message]) -> None:
        with suppress(Failed):
            self._own = asked.result()["sessionId"]
            self._note.truncate(0)
            print(self._own, end="", file=self._note, flush=True)
            self.pipe.send(self._own, set_download_behavior("default", events_enabled=True))
            self.pipe.send(self._own, target.set_discover_targets(True))
            self._follow(self._own, "page").add_done_callback(
                lambda _: setattr(self, "ready", True)
            )

    def _follow(self, session: str, kind: str) -> Future[Message]:
        """New tabs and frames wait for us, or their first requests and dialogs would be missed."""
        kinds = target.TargetFilter([target.FilterEntry(type_=kind).to_json()])
        follow = target.set_auto_attach(True, True, flatten=True, filter_=kinds)
        return self.pipe.send(session, follow)

    def _adopt(self, parent: str, event: Message) -> None:
        session, about, send = event["sessionId"], event["targetInfo"], self.pipe.send
        tab = self._sessions.get(parent)
        if not tab and parent != self._own:
            return
        if not about.get("subtype") and not OWN_PARTS.match(about["url"]):
            if not tab:
                tab = Tab(self.pipe, about["targetId"], session, about["title"], about["url"])
                self.tabs[tab.id] = tab
                if event["waitingForDebugger"]:
                    tab.loading[tab.id] = time.monotonic()
                for other in self.tabs.values():
                    other.opening = 0
            self._sessions[session] = tab
            send(session, page.enable())
            send(session, runtime.enable())
            send(session, runtime.add_binding("longdeskTell", execution_context_name=WORLD))
            script = page.add_script_to_evaluate_on_new_document
            send(session, script(_script(), world_name=WORLD, run_immediately=True))
            RECORD.watch(self.pipe, session)
            self._follow(session, "iframe")
        send(session, runtime.run_if_waiting_for_debugger())

    def _on_event(self, session: str, method: str, event: Message) -> None:
        domain, _, name = method.partition(".")
        tab = self._sessions.get(session)
        if method == "Target.attachedToTarget":
            self._adopt(session, event)
        elif method == "Target.detachedFromTarget":
            self._forget(event["sessionId"])
        elif domain == "Target":
            if event.get("targetInfo", {}).get("url", "").startswith("devtools:"):
                self.meddled = "its developer tools have been open"
                self.take_secrets_back()
        elif domain == "Browser":
            self._on_download(name, event)
        elif tab and domain == "Network":
            _on_network(tab, name, event)
            RECORD.note(tab, session, name, event)
        elif tab and domain == "Runtime":
            _on_runtime(tab, session, name, event)
        elif tab:
            _on_page(tab, session, name, event)

    def _forget(self, session: str) -> None:
        self.pipe.abandon(session)
        if tab := self._sessions.pop(session, None):
            _drop_documents(tab, session)
            if tab.session == session:
                del self.tabs[tab.id]
                tab.loading.clear()
                tab.requests.clear()

    def _on_download(self, name: str, event: Message) -> None:
        tabs = list(self.tabs.values())
        if name == "downloadWillBegin" and tabs:
            own = [tab for tab in tabs if event["frameId"] in tab.documents and tab.shown_at]
            # A tab that was opened for a download closes at once.
            tab = max(own or tabs, key=lambda tab: tab.shown_at)
            tab.downloads = dict(list(tab.downloads.items())[1 - KEPT_DOWNLOADS :])
            tab.downloads[event["guid"]] = event["suggestedFilename"], "inProgress"
        elif name == "downloadProgress":
            for tab in tabs:
                if known := tab.downloads.get(event["guid"]):
                    tab.downloads[event["guid"]] = event.get("filePath", known[0]), event["state"]


def _drop_documents(tab: Tab, session: str, unique: str | None = None) -> None:
    for frame, document in list(tab.documents.items()):
        if document.session == session and unique in (None, document.unique):
            del tab.documents[frame]


def _on_runtime(tab: Tab, session: str, name: str, event: Message) -> None:
    if name == "executionContextCreated" and event["context"]["name"] == WORLD:
        context = event["context"]
        frame = context["auxData"]["frameId"]
        tab.documents[frame] = Document(tab, session, frame, context["id"], context["uniqueId"])
    elif name == "executionContextDestroyed":
        _drop_documents(tab, session, event["executionContextUniqueId"])
    elif name == "executionContextsCleared":
        _drop_documents(tab, session)
    elif name == "bindingCalled":
        news = json.loads(event["payload"])
        if "secret" in news:
            field = f"{session} {event['executionContextId']} {news['field']}"
            RECORD.scrubber.learn(field, news["name"], news["secret"])
        elif "form" in news:
            RECORD.note_form(tab, [(name, value) for name, value in news["form"]])
        else:
            tab.hidden = not news["shown"]
            tab.shown_at = time.monotonic() if news["shown"] else tab.shown_at


def _on_page(tab: Tab, session: str, name: str, event: Message) -> None:
    now = time.monotonic()
    if name == "javascriptDialogOpening":
        tab.dialog = Dialog(session, event["type"], event["message"], event["defaultPrompt"])
    elif name == "javascriptDialogClosed":
        if tab.dialog and tab.dialog.kind == "beforeunload" and not event["result"]:
            tab.loading.clear()
        tab.dialog = None
    elif name == "frameStartedLoading" or (
        name == "frameRequestedNavigation" and event["disposition"] == "currentTab"
    ):
        tab.loading[event["frameId"]] = now
        if event.get("reason") == "formSubmissionGet":
            RECORD.expect_form(event["frameId"])
    elif name in ("frameStoppedLoading", "frameDetached", "navigatedWithinDocument"):
        tab.loading.pop(event["frameId"], None)
    elif name == "frameNavigated" and event["frame"]["id"] == tab.id:
        tab.address = event["frame"].get("unreachableUrl") or event["frame"]["url"]
        tab.crashed, tab.downloads = False, {}
        tab.requests.clear()
        if event["type"] == "BackForwardCacheRestore":
            tab.loading.clear()
    elif name == "windowOpen":
        tab.opening = now
    elif name == "targetCrashed" and session == tab.session:
        tab.crashed = True


def _on_network(tab: Tab, name: str, event: Message) -> None:
    key = event.get("requestId", "")
    if name == "requestWillBeSent" and event.get("type") in AWAITED_REQUESTS:
        asked = event["request"]
        place = asked["url"].partition("?")[0] if asked["method"] == "GET" else ""
        tab.requests.setdefault(key, Request(place))
    elif name in ("loadingFinished", "loadingFailed"):
        tab.requests.pop(key, None)
    elif name in ("responseReceived", "dataReceived") and key in tab.requests:
        tab.requests[key].heard = time.monotonic()


_browsers: dict[str, Browser] = {}
_lock = threading.Lock()
_watching = threading.Event()


def find_all() -> dict[str, Browser]:
    """By the name of each one's folder. From the first call on, new ones are found unasked."""
    with _lock:
        if not _watching.is_set():
            _watching.set()
            _start_watching()
        _look()
        return dict(_browsers)


def take_in(pid: str, browser: Browser) -> None:
    """For one whose pipes are in no folder."""
    with _lock:
        _browsers[pid] = browser


def outwait_new_dialogs(pace: Pace) -> None:
    """Unless told otherwise, Chromium ignores input on a dialog that it has only just shown."""
    for pid, browser in _browsers.copy().items():
        for dialog in [tab.dialog for tab in browser.tabs.copy().values() if tab.dialog]:
            if b"--disable-input-event-activation-protection" not in read_proc(pid, "cmdline"):
                pace.sleep(dialog.opened + DEAF_S - time.monotonic())


def _look() -> None:
    for name, browser in list(_browsers.items()):
        if not browser.pipe.open:
            _browsers.pop(name).close()
        elif not browser.attached:
            browser.attach()
    for folder in starting.folders():
        if os.path.basename(folder) not in _browsers:
            with suppress(OSError):
                _browsers[os.path.basename(folder)] = Browser(folder)


@cache
def _start_watching() -> None:
    def watch() -> None:
        while _watching.wait():
            with _lock:
                if _watching.is_set():
                    _look()
            time.sleep(LOOK_EVERY_S)

    threading.Thread(target=watch, daemon=True).start()


@on_detach
def _let_go() -> None:
    with _lock:
        _watching.clear()
        for browser in _browsers.values():
            browser.detach()
