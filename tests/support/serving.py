"""Servers and a browser, for the tests and the benchmark."""

import os
import shutil
import subprocess
import threading
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import httpx2
from playwright.sync_api import sync_playwright
from websockets.sync.client import connect

from longdesk.agent.daemon import client
from longdesk.agent.daemon.server import WebServer

PATIENCE_S = 120
QUIET_BROWSER = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def until(condition, patience=PATIENCE_S):
    deadline = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < deadline, "The condition never held."
        time.sleep(0.1)
    return value


def longdesk(*arguments, **variables):
    command = [*client.LONGDESK, *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)


def photograph(page, name):
    if folder := os.environ.get("LONGDESK_TEST_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"))


class Api(httpx2.Client):
    def __init__(self, link):
        parts = urlsplit(link)
        self.link, self.origin = link.partition("#")[0], f"http://{parts.netloc}"
        self.token = parse_qs(parts.query)["token"][0]
        headers = {"authorization": f"Bearer {self.token}"}
        super().__init__(base_url=self.origin, headers=headers, timeout=PATIENCE_S, trust_env=False)

    def read(self, path):
        return self.get(f"/api{path}").raise_for_status().json()

    def start(self, task, **settings):
        response = self.post("/api/runs", json={"task": task, **settings})
        return response.raise_for_status().json()["id"]

    def reaches(self, id, status):
        def view():
            run = self.read(f"/runs/{id}")
            assert run["status"] in (status, "queued", "running", "waiting", "interrupted"), run
            return run["status"] == status and run

        return until(view)

    def socket(self, id, name="screen"):
        address = self.socket_address(id, name)
        return connect(address, proxy=None, open_timeout=PATIENCE_S, max_size=None)

    def socket_address(self, id, name="screen"):
        return f"ws{self.origin.removeprefix('http')}/api/runs/{id}/{name}?token={self.token}"


@contextmanager
def idle_server():
    """The real server with nothing behind its queue, so no request can start a run."""
    queued, token = [], client.new_token()
    server = WebServer(token, lambda run: queued.append(run.id))
    with client.listen(0) as listener, Api(client.link_to(listener, token)) as api:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        api.queued = queued
        try:
            yield api
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def daemon(*flags):
    command = [*client.LONGDESK, "serve", "--port", "0", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            with Api(process.stdout.readline().split()[1]) as api:
                api.process = process
                yield api
        finally:
            process.terminate()


@contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "These tests need Chromium."
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=QUIET_BROWSER) as browser,
    ):
        yield browser
