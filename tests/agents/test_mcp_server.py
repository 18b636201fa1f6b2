import os
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from longdesk.agent.daemon.client import stop_daemon
from longdesk.agent.demo.playbook import Playbook
from longdesk.agent.options import load_options
from longdesk.agent.store import RunStore
from tests.loop.conftest import LONGDESK
from tests.loop.parts import asks, checks, executes, requirements, runs

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def connect(server, state_home, tmp_path):
    """A real client on the real command, which is started in the folder `project`."""
    (project := tmp_path / "project").mkdir()

    @asynccontextmanager
    async def connect(*flags, folder=project):
        command, *arguments = *LONGDESK, "mcp", *flags
        started = StdioServerParameters(command=command, args=arguments, env=os.environ, cwd=folder)
        async with Client(started) as client:
            yield client

    yield connect
    stop_daemon(state_home)


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content or result.content[0].text


async def refusal(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error
    return result.content[0].text


@pytest.mark.slow
async def test_a_task_is_handed_over_answered_and_verified(connect, server, tmp_path):
    (tmp_path / "project/mes notes é.txt").write_text("Bonjour\n")
    server.script = Playbook(
        manager=[
            asks("In which case?", choices=["upper", "lower"]),
            executes(ids=["R1"], new=requirements(R1="loud.txt is in capitals"), last=True),
        ],
        cli=[runs("tr a-z A-Z < ~/Desktop/mes*.txt > ~/loud.txt")],
        auditor=[checks({"answer": "It says BONJOUR."}, R1=("loud.txt", "BONJOUR"))],
    )
    async with connect() as client:
        started = await call(client, "start_task", task="Recase it", inputs=["mes notes é.txt"])
        assert started["status"] in ("queued", "running")
    async with connect() as client:  # the task has outlived its first client
        (listed,) = (await call(client, "list_tasks"))["result"]
        asked = await call(client, "follow_task", run=listed["id"], wait_seconds=300)
        assert (asked["status"], asked["reply"]) == ("waiting", "In which case?")
        assert asked["choices"] == ["upper", "lower"]
        done = await call(client, "send_message", run=asked["id"], text="upper", wait_seconds=300)
        assert (done["status"], done["reply"]) == ("done", "It says BONJOUR.")
        assert done["records"][0]["status"] == "completed" and done["files"] == ["loud.txt"]
        assert "1| BONJOUR" in await call(client, "read_output", run=done["id"], path="loud.txt")
    assert "upper" in [request for request in server.requests if request.role == "manager"][1].brief


@pytest.mark.slow
async def test_a_task_is_stopped_and_taken_up_again(connect, server):
    server.script = Playbook(manager=[asks("First?"), asks("Second?")])
    async with connect() as client:
        id = (await call(client, "start_task", task="Wait", wait_seconds=300))["id"]
        stopped = await call(client, "stop_task", run=id)
        assert stopped["status"] == "stopped" and stopped["next_step"].startswith("Not done")
        again = await call(client, "send_message", run=id, text="Go on", wait_seconds=300)
        assert (again["status"], again["reply"]) == ("waiting", "Second?")


async def test_the_calling_agent_gets_no_more_than_the_server_was_given(connect, tmp_path):
    (private := tmp_path / "private.txt").write_text("host only")
    (tmp_path / "project/link").symlink_to(private)
    theirs = RunStore().create("The user's own", load_options(network=True))
    (theirs.outputs / "link").symlink_to(private)
    async with connect() as client:
        for path in (str(private), "../private.txt", "link"):
            assert "outside the folders" in await refusal(
                client, "start_task", task="x", inputs=[path]
            )
        for path in (str(private), "../journal.sqlite", "link"):
            assert "not among" in await refusal(client, "read_output", run=theirs.id, path=path)
        assert "only your user" in await refusal(client, "send_message", run=theirs.id, text="Go")
        assert "task is empty" in await refusal(client, "start_task", task=" ")
        assert "no run 'absent'" in await refusal(client, "follow_task", run="absent")
    assert [run.id for run in RunStore().all()] == [theirs.id]


async def test_a_server_started_in_the_home_offers_none_of_it(connect):
    async with connect("--model", "nonsense", folder=Path.home()) as client:
        assert "(none)" in await refusal(client, "start_task", task="x", inputs=["."])
        assert "names no backend" in await refusal(client, "start_task", task="x")
    assert RunStore().all() == []
