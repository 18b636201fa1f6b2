"""Serves a site to the guest's kept browser, and lets only the page's own calls past its files."""

import hashlib
import re
import threading
from abc import ABC, abstractmethod
from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from longdesk.agent.jobs.tasks.evaluator import EvaluatorError
from longdesk.core.errors import ToolError
from longdesk.core.waiting import wait_until
from longdesk.vm.computer import Computer
from longdesk.vm.computer.kept_browser import ORIGIN, KeptBrowser, Request, Response

HERE = Path(__file__).parent
WHERE = f"It is open in the browser, at {ORIGIN}/, and can be used only there."
CALLS = ("Fetch", "XHR")
STREAM = "text/event-stream"
PAGES = (".html", ".htm")
LOAD_S = 60
INLINE_SCRIPT = re.compile(rb"<script\b[^>]*>(.*?)</script", re.S | re.I)
DOCTYPE = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s*(?:<!--.*?-->\s*)*<!doctype[^>]*>)?", re.S | re.I)
REFUSED = Response(403, b"Only the app may ask for this. Go back.", {"content-type": "text/plain"})


class Site(ABC):
    def __init__(self, folder: Path, start: str = "/") -> None:
        self.folder, self._start = folder.resolve(), start
        self._fault: Exception | None = None
        self._ending = threading.Event()
        self._carrier: threading.Thread | None = None

    @abstractmethod
    def respond(self, request: Request, path: str) -> Response:
        """`path` has the query too."""

    @abstractmethod
    def is_ready(self) -> bool:
        """Whether the page has loaded and told its first state."""

    def script(self, path: str) -> str:
        """What runs in this page before its own scripts."""
        return (HERE / "handlers.js").read_text("utf-8")

    def open(self, computer: Computer, check_stop: Callable[[], None]) -> None:
        def ready() -> bool:
            check_stop()
            self._raise_fault()
            return self.is_ready()

        try:
            computer.kept_browser.start(self._start)
        except ToolError as error:
            raise EvaluatorError(str(error)) from error
        self._carrier = threading.Thread(target=self._carry, args=(computer.kept_browser,))
        self._carrier.start()
        if not wait_until(ready, LOAD_S * computer.slowness, 0.02):
            raise EvaluatorError("The page did not load, or did not report its first state.")

    def finish(self) -> None:
        """Takes what the page has sent so far, and nothing later."""
        self._ending.set()
        if self._carrier:
            self._carrier.join()
        self._raise_fault()

    def close(self) -> None:
        with suppress(EvaluatorError):
            self.finish()

    def file_at(self, path: str) -> Path | None:
        name = unquote(urlsplit(path).path)
        with suppress(OSError, ValueError):
            file = (self.folder / (name.lstrip("/") + "index.html" * name.endswith("/"))).resolve()
            if file.is_relative_to(self.folder) and file.is_file():
                return file
        return None

    def _raise_fault(self) -> None:
        if self._fault:
            raise EvaluatorError(f"The site could not be served: {self._fault}") from self._fault

    def _carry(self, browser: KeptBrowser) -> None:
        """One at a time, so that states arrive in the order in which they were sent."""
        last = 100  # A page that never falls silent must not hold up its score.
        try:
            while last:
                ending = self._ending.is_set()
                request = browser.receive(0 if ending else 0.1)
                last = 0 if ending and not request else last - ending
                # A stream of events tells only of resets, and so stays open and silent.
                if request and request.headers.get("Accept") != STREAM:
                    browser.answer(request, self._vetted(request))
        except Exception as error:  # noqa: BLE001  (raised on the job's own thread)
            self._fault = error

    def _vetted(self, request: Request) -> Response:
        if not request.url.startswith(f"{ORIGIN}/"):  # With 204, the page stays as it is.
            return Response(204) if request.kind == "Document" else REFUSED
        path, headers = request.url.removeprefix(ORIGIN), request.headers
        asker = headers.get("Origin") or headers.get("Referer", "")
        if request.kind != "Document" and not f"{asker}/".startswith(f"{ORIGIN}/"):
            return REFUSED
        if request.kind in CALLS:
            return self.respond(request, path)
        if request.method != "GET" or not (file := self.file_at(path)):
            return REFUSED
        if request.kind != "Document":
            return self.respond(request, path)
        if file.suffix not in PAGES:  # A script or a data file would show the state as it began.
            return REFUSED
        return _guarded(self.respond(request, path), self.script(path))


def _guarded(page: Response, script: str) -> Response:
    """No script runs in it but the site's files, those that it came with, and `script`."""
    own = [script.encode(), *INLINE_SCRIPT.findall(page.body)]
    digests = (hashlib.sha256(re.sub(rb"\r\n?", b"\n", each)).digest() for each in own)
    allowed = " ".join(f"'sha256-{b64encode(digest).decode()}'" for digest in digests)
    policy = f"script-src 'self' 'unsafe-eval' {allowed}; object-src 'none'; frame-ancestors 'self'"
    body = DOCTYPE.sub(lambda it: it[0] + b"<script>%s</script>" % own[0], page.body, count=1)
    kept = {"content-security-policy": policy, "cache-control": "no-store"}
    # Our script pushes the page's own <meta charset> past where a browser looks for it.
    named = re.search(rb"<meta[^>]+charset=[\"']?([\w-]+)", page.body[:1024], re.I)
    kept["content-type"] = f"text/html; charset={named[1].decode() if named else 'utf-8'}"
    return replace(page, body=body, headers=page.headers | kept)
