"""Routes that stay open: a run's events, and its screen."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Header, WebSocket, WebSocketDisconnect
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse, ServerSentEvent

from longdesk.agent.daemon.api.context import LAST_SEQ, After, Context, TheContext, TheRun
from longdesk.agent.daemon.following import Follower, last_seq
from longdesk.agent.live import wire
from longdesk.core import sockets

router = APIRouter(tags=["streams"])
BUSY_POLL_S, IDLE_POLL_S, IDLE_AFTER_S = 0.08, 0.25, 5
STATUS_EVERY_S = 2
BATCH = 200
Row = tuple[int, str, str]
INTERRUPTED: Row = (0, "interrupted", "{}")
CLOSING: Row = (0, "closing", "{}")


@router.get("/runs/{run_id}/events", response_class=EventSourceResponse)
async def stream_events(
    run: TheRun,
    context: TheContext,
    after: After = 0,
    last_event_id: Annotated[int, Header(ge=0, le=LAST_SEQ)] = 0,
    follow: bool = True,
) -> AsyncIterator[ServerSentEvent]:
    """The journal, as server-sent events whose `id` is their `seq`.

    A client that comes back with `Last-Event-ID` misses none. Two events have no id:
    `interrupted` tells that the run's process died, and `closing` that the server is about to.
    With `follow=false` the stream ends at the present.
    """
    async for rows in _news(run, context, max(after, last_event_id), follow):
        for seq, kind, body in rows:
            yield ServerSentEvent(id=str(seq) if seq else None, event=kind, raw_data=body)


async def changes(page: WebSocket, run: TheRun, context: TheContext, after: After = 0) -> None:
    """Only the kinds of the events. Pages use this, as a browser allows few HTTP streams."""

    async def tell() -> None:
        with suppress(WebSocketDisconnect):
            async for rows in _news(run, context, after, follow=True):
                await page.send_json({"seq": rows[-1][0], "kinds": list({row[1] for row in rows})})

    await page.accept()
    telling = asyncio.create_task(tell())
    try:
        await page.receive()
    finally:
        telling.cancel()


async def _news(
    run: Follower, context: Context, seq: int, follow: bool
) -> AsyncIterator[list[Row]]:
    heard, checked, interrupted = time.monotonic(), 0.0, False
    while True:
        closing, now = context.closing.is_set(), time.monotonic()
        if last_seq(run.run) > seq:
            rows = await run_in_threadpool(run.run.journal.as_json, seq, BATCH)
            seq, heard = rows[-1][0], now
            yield rows
            if len(rows) == BATCH:
                continue
        elif now - max(heard, checked) > STATUS_EVERY_S:
            was, checked = interrupted, now
            interrupted = (await run_in_threadpool(run.view)).status == "interrupted"
            if interrupted and not was:
                yield [INTERRUPTED]
        if closing:
            yield [CLOSING]
        if closing or not follow:
            return
        await asyncio.sleep(BUSY_POLL_S if now - heard < IDLE_AFTER_S else IDLE_POLL_S)


async def screen(page: WebSocket, run: TheRun) -> None:
    """Relays between a page and the process that holds the run. Nothing here is stored."""
    await page.accept()
    with suppress(OSError):
        connection = await run_in_threadpool(sockets.connect, run.run.folder / wire.SOCKET_NAME, 5)
        reader, writer = await asyncio.open_connection(sock=connection)
        relays = [asyncio.create_task(_up(page, writer)), asyncio.create_task(_down(reader, page))]
        try:
            await asyncio.wait(relays, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for relay in relays:
                relay.cancel()
            writer.close()
    with suppress(WebSocketDisconnect, RuntimeError):
        await page.close()


async def _up(page: WebSocket, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while text := (await page.receive()).get("text"):
            writer.write(wire.packed(text))
            await writer.drain()


async def _down(reader: asyncio.StreamReader, page: WebSocket) -> None:
    with suppress(OSError, EOFError, WebSocketDisconnect):
        while True:
            is_text, size = wire.HEADER.unpack(await reader.readexactly(wire.HEADER.size))
            data = await reader.readexactly(size)
            await (page.send_text(data.decode()) if is_text else page.send_bytes(data))
