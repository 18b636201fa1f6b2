import os
import sys

import httpx2
import psutil
import pytest

from longdesk.agent.backends.agents.endpoint import Endpoint
from longdesk.agent.backends.agents.program import Exited, Program
from longdesk.core.tool import ToolResult
from tests.support.episodes import Shell
from tests.support.stage import all_gone, eventually

pytestmark = pytest.mark.slow

CALL = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "bash"}}
DAEMONISES = """
import json, os, signal, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
if not os.fork():
    os.setsid()
    if os.fork():
        os._exit(0)
print(json.dumps({"pid": os.getpid()}), flush=True)
time.sleep(3600)
"""


def status(endpoint, token, **headers):
    headers |= {"authorization": f"Bearer {token}", "accept": "application/json, text/event-stream"}
    try:
        response = httpx2.post(
            endpoint.url, json=CALL, headers=headers, timeout=60, trust_env=False
        )
    except httpx2.TransportError:
        return None
    return response.status_code


def test_a_token_opens_one_episode_and_dies_with_it():
    calls = []

    def deliver(asked):
        calls.append(asked.call.name)
        asked.answer(ToolResult("ran"))

    with Endpoint(Shell().tools, deliver) as ours, Endpoint((), deliver) as theirs:
        assert status(ours, "guess") == status(ours, theirs.token) == 401
        assert status(ours, ours.token, origin="http://page.example") == 403
        assert calls == []
        assert status(ours, ours.token) == 200
    assert status(ours, ours.token) in (401, None)
    assert calls == ["bash"]
    eventually(lambda: status(ours, ours.token) is None)


def test_closing_ends_what_ignores_signals_and_what_left_its_parent(tmp_path):
    heard = []
    program = Program([sys.executable, "-c", DAEMONISES], os.environ, tmp_path, heard.append)
    try:
        eventually(lambda: len(heard) == 2)
        family = [psutil.Process(message["pid"]) for message in heard]
    finally:
        program.close()
    assert all_gone(family)
    eventually(lambda: isinstance(heard[-1], Exited))
