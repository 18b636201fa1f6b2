"""The real daemon and the processes of its runs."""

import json
import socket

import psutil
import pytest

from longdesk.agent.daemon import client
from longdesk.agent.demo.playbook import Playbook, call
from longdesk.agent.runs import RunStore
from longdesk.agent.scripted import Reply
from longdesk.core import sockets
from tests.support.parts import asks, gives_up
from tests.support.serving import Api, daemon, longdesk, until


def thinks_for_ever(request):
    return Reply(text="…", delay=600)


def asked_about(server, task):
    return sum(task in request.brief for request in server.requests)


@pytest.mark.slow
def test_runs_wait_their_turn_and_one_that_waits_for_an_answer_gives_up_its_place(server):
    def script(request):
        if "Curious" in request.brief:
            return Reply([call("decide", action="ask", message="Which?")])
        return thinks_for_ever(request)

    server.script = script
    with daemon("--parallel", "1") as api:
        curious, busy, last = (api.start(task) for task in ("Curious", "Busy", "Last"))
        until(lambda: asked_about(server, "Busy"))
        views = [api.read(f"/runs/{id}") for id in (curious, busy, last)]
        assert [(view["status"], view["live"]) for view in views] == [
            ("waiting", True),
            ("running", True),
            ("queued", False),
        ]
        assert longdesk("stop", busy).returncode == 0
        api.reaches(last, "running")
        assert api.read(f"/runs/{busy}")["status"] == "stopped"
    assert [run.summary().status for run in RunStore().all()] == ["queued", "stopped", "queued"]


@pytest.mark.slow
def test_a_killed_run_is_resumed_also_if_its_daemon_was_killed_with_it(server):
    server.script = thinks_for_ever
    with daemon() as api:
        id = api.start("Survive")
        until(lambda: server.requests)
        psutil.Process(api.process.pid).children()[0].kill()
        until(lambda: len(server.requests) == 2)
        (worker,) = psutil.Process(api.process.pid).children()
        api.process.kill()
        worker.kill()
    until(lambda: RunStore().open(id).summary().status == "interrupted")
    server.script = Playbook(manager=[gives_up("infeasible")])
    with daemon() as api:
        assert api.reaches(id, "blocked")["reason"] == "infeasible"


@pytest.mark.slow
def test_detach_starts_the_daemon_and_brings_the_callers_secrets(server, state_home):
    server.script = Playbook(manager=[gives_up(), asks("Which?"), gives_up("infeasible")])
    try:
        first = longdesk("run", "First", "--detach", "--json")
        link = first.stderr.split()[-1]
        with Api(link) as api:
            api.reaches(json.loads(first.stdout)["id"], "blocked")
            second = longdesk(
                "run", "Second", "--detach", "--json", "--secret", "PIN", PIN="7-4-1-9"
            )
            id = json.loads(second.stdout)["id"]
            api.reaches(id, "waiting")
            assert longdesk("resume", id, "--message", "That one").returncode == 0
            api.reaches(id, "blocked")
            assert api.link in longdesk("serve").stdout
            # The daemon itself has no PIN, and says so instead of leaving the run queued.
            api.post(f"/api/runs/{id}/resume")
            assert "PIN" in api.reaches(id, "failed")["reply"]
            assert api.token not in (state_home / client.LOG_FILE).read_text()
    finally:
        stopped = longdesk("serve", "--stop")
    assert stopped.returncode == 0
    assert client.tell_daemon(state_home, client.Order()) is None


def test_a_port_in_use_gets_one_line():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refused = longdesk("serve", "--port", str(taken.getsockname()[1]))
    assert (refused.returncode, refused.stderr.count("\n")) == (2, 1)
    assert "--port" in refused.stderr


def test_a_socket_works_in_a_folder_too_deep_for_an_address(tmp_path):
    path = tmp_path / ("é" * 100) / "screen.sock"
    path.parent.mkdir()
    with sockets.listening(path) as listener, sockets.connect(path, 60) as connection:
        connection.sendall(b"hello")
        with listener.accept()[0] as accepted:
            assert accepted.recv(5) == b"hello"
        assert path.stat().st_mode & 0o777 == 0o600
    assert not path.exists()
