"""OpenAI's Responses API, used without stored state."""

from collections.abc import Iterator
from itertools import groupby, takewhile
from secrets import token_hex

from longdesk.agent.scripted.gpt import GptApi, check_function, images_of, measure, result_of
from longdesk.agent.scripted.script import Reply
from longdesk.agent.scripted.wire import (
    Exchange,
    HttpRequest,
    Json,
    arguments_text,
    bare_name,
    require,
    text_of,
)
from longdesk.core.tool import ToolCall

INCOMPLETE = {
    "max_tokens": "max_output_tokens",
    "model_context_window_exceeded": "max_output_tokens",
    "refusal": "content_filter",
}
AFTER_REASONING = "fc_r"
"""Starts the id of each call that followed a reasoning item, so that a dropped one shows."""


class ResponsesExchange(Exchange):
    def __init__(self, http: HttpRequest, tokens: int, reasons: bool) -> None:
        self._tokens, self._reasons, items = tokens, reasons, http.body["input"]
        self._tools = {bare_name(tool["name"]): tool for tool in _tools(http.body)}
        opening = [it for it in takewhile(_from_client, items) if it.get("role") == "user"]
        turn = sum(not from_client for from_client, _ in groupby(items, _from_client))
        latest = list(takewhile(_from_client, reversed(items)))[::-1] if turn else []
        outputs = [item["output"] for item in latest if "output" in item]
        orders = [it.get("content") for it in items if it.get("role") in ("system", "developer")]
        super().__init__(
            http,
            system="\n".join(filter(None, map(text_of, [http.body.get("instructions"), *orders]))),
            brief="\n".join(text_of(item["content"]) for item in opening),
            brief_images=tuple(image for it in opening for image in images_of(it["content"])),
            turn=turn,
            results=tuple(result_of(output, images_of(output)) for output in outputs),
            remark="\n".join(text_of(it["content"]) for it in latest if it.get("role") == "user"),
            tool_names=tuple(self._tools),
        )

    def whole(self, reply: Reply) -> Json:
        output: list[Json] = []
        if self._reasons:
            secret = {"summary": [], "encrypted_content": token_hex(32)}
            output.append({"type": "reasoning", "id": f"rs_{token_hex(12)}", **secret})
        if reply.text:
            content = [{"type": "output_text", "text": reply.text, "annotations": []}]
            message = {"type": "message", "role": "assistant", "status": "completed"}
            output.append({**message, "id": f"msg_{token_hex(12)}", "content": content})
        reason = INCOMPLETE.get(reply.ending)
        usage = {
            "input_tokens": self._tokens,
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens": reply.tokens,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": self._tokens + reply.tokens,
        }
        return {
            "id": f"resp_{token_hex(12)}",
            "object": "response",
            "model": self.request.model,
            "status": "incomplete" if reason else "completed",
            "incomplete_details": {"reason": reason} if reason else None,
            "output": output + [self._function_call(call) for call in reply.calls],
            "usage": usage if reply.reports_usage else None,
        }

    def events(self, reply: Reply) -> list[Json]:
        whole = self.whole(reply)
        started: Json = whole | {"status": "in_progress", "output": [], "usage": None}
        events: list[Json] = [
            {"type": f"response.{stage}", "response": started}
            for stage in ("created", "in_progress")
        ]
        for index, item in enumerate(whole["output"]):
            place, is_call = {"output_index": index}, item["type"] == "function_call"
            opened = item | {"arguments": ""} if is_call else item
            events.append({"type": "response.output_item.added", "item": opened, **place})
            if is_call:
                piece = {"item_id": item["id"], "delta": item["arguments"], **place}
                events.append({"type": "response.function_call_arguments.delta", **piece})
            events.append({"type": "response.output_item.done", "item": item, **place})
        events.append({"type": f"response.{whole['status']}", "response": whole})
        return [event | {"sequence_number": number} for number, event in enumerate(events)]

    def failure(self, lasting: bool) -> Json:
        code, message = ("invalid_image", "Invalid") if lasting else ("server_error", "Overloaded")
        error = {"code": code, "message": message}
        return {"type": "response.failed", "response": {"status": "failed", "error": error}}

    def _function_call(self, call: ToolCall) -> Json:
        tool = self._tools.get(call.name, {"name": call.name})
        return {
            "type": "function_call",
            "id": (AFTER_REASONING if self._reasons else "fc_") + token_hex(12),
            "call_id": f"call_{token_hex(12)}",
            "arguments": arguments_text(call),
            **{key: tool[key] for key in ("name", "namespace") if key in tool},
        }


class ResponsesApi(GptApi):
    def serves(self, request: HttpRequest) -> bool:
        return request.path == "/v1/responses" and request.method == "POST"

    def accept(self, request: HttpRequest) -> Exchange:
        model, items = self.model(request), request.body["input"]
        tools = list(_tools(request.body))
        for tool in tools:
            if tool["type"] == "function":
                check_function(tool)
        calls = [item for item in items if item.get("type") == "function_call"]
        answered = [it["call_id"] for it in items if it.get("type") == "function_call_output"]
        asked = [call["call_id"] for call in calls]
        require(sorted(asked) == sorted(answered), "Each function call needs exactly one output.")
        for _, group in groupby(items, _from_client):
            turn = list(group)
            needed = any((item.get("id") or "").startswith(AFTER_REASONING) for item in turn)
            sent = any(item.get("encrypted_content") for item in turn)
            require(sent or not needed, "A function call was sent without its reasoning item.")
        contents = [item.get("content") or item.get("output") for item in items]
        tokens = measure(model, [request.body.get("instructions"), *contents], tools, calls)
        return ResponsesExchange(request, tokens, model.reasons)


def _from_client(item: Json) -> bool:
    from_model = item.get("type") in ("reasoning", "function_call", "custom_tool_call")
    return not from_model and item.get("role") != "assistant"


def _tools(body: Json) -> Iterator[Json]:
    """Wherever they travel, with namespaces opened and built-in tools named by their type."""
    additional = (item for item in body["input"] if item.get("type") == "additional_tools")
    for holder in (body, *additional):
        for tool in holder.get("tools") or ():
            if tool["type"] == "namespace":
                yield from (member | {"namespace": tool["name"]} for member in tool["tools"])
            else:
                yield {"name": tool["type"], **tool}
