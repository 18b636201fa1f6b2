"""The HTTP API and the MCP server, each from the description that it gives its clients."""

import asyncio
from itertools import groupby
from typing import Any, cast

from fastapi.routing import APIWebSocketRoute

from longdesk.agent.daemon.api import PROBLEMS, create_app
from longdesk.agent.mcp_server import build_server
from longdesk.agent.settings import RunOptions
from scripts.reference.markdown import Blocks, code, prose, table
from scripts.reference.schemas import Schema, Tables


def http() -> Blocks:
    app, tables = create_app(cast(Any, None), token=""), Tables()
    spec = app.openapi()
    tables.learn(spec["components"]["schemas"])
    yield (
        "[The daemon](../dashboard.md) serves these routes, and its `/openapi.json` also describes "
        f"every answer. {app.description}"
    )
    yield table(["Error", "Meaning"], ([str(status), text] for status, text in PROBLEMS.items()))
    routes = [
        (route["tags"][0], f"{method.upper()} {path}", route)
        for path, methods in spec["paths"].items()
        for method, route in methods.items()
    ]
    for tag, tagged in groupby(sorted(routes, key=lambda it: it[0]), lambda it: it[0]):
        yield f"## {tag.capitalize()}"
        rows = ([code(name), _meaning(it), _takes(it, tables)] for _, name, it in tagged)
        yield table(["Route", "Meaning", "Takes"], rows)
    yield "## WebSockets"
    sockets = (it for it in app.routes if isinstance(it, APIWebSocketRoute))
    yield table(
        ["Route", "Meaning"], ([code(it.path), prose(it.endpoint.__doc__)] for it in sockets)
    )
    yield from tables.named_types()


def _meaning(route: Schema) -> str:
    return prose(f"{route['summary'].capitalize()}. {route.get('description', '')}")


def _takes(route: Schema, tables: Tables) -> str:
    bodies = route.get("requestBody", {}).get("content", {}).values()
    taken = [f"A body: {tables.kind(body['schema'])}." for body in bodies]
    taken += [
        f"{code(it['name'])}: {tables.kind(it['schema'])}. {prose(it.get('description'))}".strip()
        for it in route.get("parameters", ())
        if it["in"] != "path"
    ]
    return "<br>".join(taken)


def mcp() -> Blocks:
    server, tables = build_server(RunOptions(machine="sandbox"), []), Tables()
    yield "`longdesk mcp` offers these tools to another agent, and tells it this:"
    yield f"> {prose(server.instructions)}"
    for tool in asyncio.run(server.list_tools()):
        yield f"## {tool.name}"
        yield prose(tool.description)
        yield tables.fields(tool.input_schema)
    yield from tables.named_types()
