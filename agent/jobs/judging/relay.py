"""Answers a confined process's model requests, on a port that only it can reach."""

import json
import socket
from collections.abc import Callable
from functools import partial

from longdesk.agent.backends.schemas import Json
from longdesk.agent.jobs.judging.model import CHAT, JudgeModel
from longdesk.agent.jobs.serving import Acceptor, HttpExchange
from longdesk.agent.jobs.tasks.evaluator import EvaluatorError
from longdesk.core.errors import LongdeskError
from longdesk.core.text import one_line

MAX_BODY = 2**26


class Relay:
    def __init__(self, listener: socket.socket, model: JudgeModel | None) -> None:
        self.fault = ""
        """The latest. Upstream's judges swallow a model's failure, and score 0."""
        self._model = model
        serve = partial(HttpExchange, answer=self._answer, most_bytes=MAX_BODY)
        self.close = Acceptor([listener], serve).close

    def check(self) -> None:
        if self.fault:
            raise EvaluatorError(f"The judge model failed: {self.fault}")

    def _answer(self, path: str, kind: str, read: Callable[[], bytes]) -> tuple[int, str, bytes]:
        route = path.partition("?")[0]
        try:
            if self._model is None:
                raise LongdeskError("none is set")
            body = json.loads(read(), object_hook=self._model.without_secrets)
            if route == CHAT and not body.get("stream"):
                return 200, "application/json", json.dumps(self._model.chat(body)).encode()
            if route != self._model.route or not body.get("stream"):
                raise LongdeskError(f"longdesk does not pass on such a request to {route}")
            events = self._model.send(route, _without_reach(body))
            ending = "data: [DONE]\n\n" if route == CHAT else ""
            return 200, "text/event-stream", ("".join(map(_event, events)) + ending).encode()
        except Exception as error:  # noqa: BLE001  (raised again by `check`)
            self.fault = one_line(str(error) if isinstance(error, LongdeskError) else repr(error))
            # No client retries this status. The cause stays outside, as it may quote the key.
            return 400, "application/json", b'{"error": {"message": "The model failed."}}'


def _without_reach(body: Json) -> Json:
    """A provider's own tools would be a way to the internet."""
    tools = [it for it in body.get("tools", ()) if it.get("type") in (None, "custom", "function")]
    rest = {key: body[key] for key in body.keys() - {"tools", "mcp_servers", "web_search_options"}}
    return rest | ({"tools": tools} if tools else {})


def _event(event: Json) -> str:
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"
