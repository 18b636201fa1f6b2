"""Times every HTTP route, MCP tool and command, in a small home and in a large one.

A call that only reads is made twice, since the first may fill a cache. Nothing stands behind the
queue, so no request starts a run. The baselines are the cheapest of each kind: `GET /api/machines`,
listing the tools, and `longdesk --version`.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import repeat
from typing import Any
from unittest.mock import patch

import anyio
from mcp import Client
from mcp.types import ElicitResult

from benchmarks.dashboard.commands import time_commands
from benchmarks.dashboard.stock import EDIT, LARGE, SMALL, Stock
from benchmarks.stage import scripted_home
from benchmarks.timing import Figures, print_beside
from longdesk.agent import mcp_server
from longdesk.agent.demo.playbook import Playbook
from longdesk.agent.journal import events
from longdesk.agent.mcp_server import consent
from longdesk.agent.runs import RunStore
from longdesk.agent.settings import load_options
from tests.support.serving import Api, idle_server
from tests.support.tasks import one_step

NOTE, TABLE = "Desktop/archive/box0/1.txt", "Desktop/archive/table.csv"
OF_EVERY_RUN = ("", "/timeline", "/events?follow=false", "/report", "/review", "/outputs")


@contextmanager
def awaiting_approval(id: str) -> Iterator[None]:
    with closing(RunStore().open(id)) as run, run.owned():
        run.journal.inbox.clear("message", "approve", "pause")
        run.journal.append(events.RunStarted())
        run.journal.append(events.Asked(question="May this step run?", approval=True))
        yield
        run.end(events.RunEnded(status="done", reply="It is done."))


class Routes:
    def __init__(self, api: Api, stock: Stock, figures: Figures) -> None:
        self._api, self._stock, self._figures = api, stock, figures
        self._untimed = {
            (method.upper(), path)
            for path, methods in api.get("/openapi.json").json()["paths"].items()
            for method in methods
        }

    def ask(self, method: str, route: str, of: str = "", body: Any = None, **names: str) -> Any:
        """`of` is `wide` or `long`, and names both a run and the routine that was made of it."""
        places = {"run_id": getattr(self._stock, of, ""), "name": of, **names}
        self._untimed.discard((method, f"/api{route.partition('?')[0]}"))
        about = ", ".join(filter(None, [of, names.get("path", "").rpartition("/")[2]]))
        for _ in range(2 if method == "GET" else 1):
            with self._figures.timed(f"{method} {route.replace('{run_id}', 'RUN')} {about}"):
                reply = self._api.request(method, f"/api{route.format(**places)}", json=body)
            assert reply.is_success, (route, reply.text)
        return reply.json() if method == "POST" and reply.content else None

    def time_all(self) -> None:
        self._reading()
        self._routines()
        self._steering()
        assert not self._untimed, self._untimed

    def _reading(self) -> None:
        ask, stock = self.ask, self._stock
        while self._api.read("/search")["unread"]:  # search.py times a store that has no cards.
            pass
        for route in "machines defaults lacking runs runs?limit=2000 search batches".split():
            ask("GET", f"/{route}")
        ask("GET", "/folder?path={folder}", folder=str(stock.folder / "box0"))
        for route in "", "/page":
            ask("GET", "/batches/{batch_id}" + route, batch_id=stock.batch)
        for route in OF_EVERY_RUN:
            ask("GET", "/runs/{run_id}" + route, "long")
            ask("GET", "/runs/{run_id}" + route, "wide")
        ask("GET", "/runs/{run_id}/job", "long")
        ask("GET", "/runs/{run_id}/rounds/{number}/steps", "long", number="2")
        ask("GET", "/runs/{run_id}/observations/{observation_id}", "long", observation_id="o2")
        ask("GET", "/runs/{run_id}/images/{digest}", "long", digest=stock.picture)
        ask("GET", "/runs/{run_id}/outputs.zip", "wide")
        for route in "outputs", "previews", "differences":
            for path in NOTE, TABLE:
                ask("GET", f"/runs/{{run_id}}/{route}/{{path}}", "wide", path=path)

    def _routines(self) -> None:
        ask, given = self.ask, {"paths": [str(self._stock.folder)]}
        ask("GET", "/routines")
        for of in "long", "wide":
            ask("GET", "/routines/{name}", of)
            ask("GET", "/routines/{name}/form", of)
            ask("PUT", "/routines/{name}", of, {"run": getattr(self._stock, of)}, name="new")
            ask("DELETE", "/routines/{name}", of, name="new")
            ask("POST", "/routines/{name}/runs", of, given if of == "wide" else {})
        ask("GET", "/schedules")
        terms = {"routine": "wide", "when": "monthly 1 03:00", "name": "new"}
        ask("POST", "/schedules", body=terms | given)
        for method, route in ("GET", ""), ("POST", "/pause"), ("POST", "/resume"):
            ask(method, "/schedules/{name}" + route, name="monthly0")
        ask("DELETE", "/schedules/{name}", name="new")

    def _steering(self) -> None:
        ask, stock = self.ask, self._stock
        for undo in False, True:
            plan = ask("POST", "/runs/{run_id}/apply", "wide", {"undo": undo}, path="to list")
            agreed, path = {"undo": undo, "seen": plan["digest"]}, "undo" if undo else "apply"
            assert ask("POST", "/runs/{run_id}/apply", "wide", agreed, path=path)["changes"]
        ask("POST", "/runs/{run_id}/dismiss", "long")
        ask("POST", "/runs/{run_id}/messages", "long", {"text": "Do one more part."})
        for route in "stop", "resume":
            ask("POST", "/runs/{run_id}/" + route, "long")
        with awaiting_approval(stock.long):
            for route in "pause", "approve":
                ask("POST", "/runs/{run_id}/" + route, "long")
        new = ask("POST", "/runs", body={"task": "Look", "paths": [str(stock.folder)]})["id"]
        self._api.post(f"/api/runs/{new}/stop")
        ask("DELETE", "/runs/{run_id}", run_id=new)


async def time_tools(stock: Stock, figures: Figures) -> None:
    async def agree(*_: Any) -> ElicitResult:
        return ElicitResult(action="accept", content={"allow": True})

    async def call(tool: str, of: str = "", /, **arguments: Any) -> None:
        reads = untimed.pop(tool, False)
        for _ in range(1 + bool(reads)):
            with figures.timed(f"tool {tool} {of}"):
                result = await client.call_tool(tool, arguments)
            assert not result.is_error, (tool, result.content)

    server = mcp_server.build_server(load_options(), [stock.folder])
    async with Client(server, elicitation_callback=agree) as client:
        with figures.timed("tools listed"):
            tools = (await client.list_tools()).tools
        untimed = {it.name: it.annotations and it.annotations.read_only_hint for it in tools}
        await call("list_tasks")
        await call("list_routines")
        for of in "long", "wide":
            await call("follow_task", of, run=getattr(stock, of))
            await call("show_routine", of, name=of)
            await call("save_routine", of, run=getattr(stock, of), name=f"from-{of}")
        await call("read_output", "wide", run=stock.wide, path=NOTE)
        await call("apply_changes", "wide", run=stock.wide)
        await call("start_task", "wide", task="Look", inputs=[str(stock.folder)])
        await call("run_routine", "wide", name="wide", inputs=[str(stock.folder)])
        await call("send_message", "long", run=stock.long, text="Do one more part.")
        await call("stop_task", "long", run=stock.long)
        with awaiting_approval(stock.long):
            await call("request_approval", "long", run=stock.long)
    assert not untimed, untimed


def measure() -> None:
    columns: list[Figures] = []
    for size in SMALL, LARGE:
        print(size, flush=True)
        columns.append(figures := Figures())
        parts = {role: repeat(episodes[0]) for role, episodes in one_step(EDIT).items()}
        with scripted_home(Playbook(**parts)) as home:
            stock = Stock.of(size, home)
            with idle_server() as api:
                Routes(api, stock, figures).time_all()
            with patch.object(mcp_server, "wake_daemon"), patch.object(consent, "wake_daemon"):
                anyio.run(time_tools, stock, figures)
            time_commands(stock, figures)
    print_beside(*columns)
