"""Chat Completions, allowing for the ways in which compatible servers bend it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from secrets import token_hex

import openai
from openai.types.chat.chat_completion_chunk import ChoiceDelta, ChoiceDeltaToolCall

from longdesk.agent.backends.faults import PendingRequest
from longdesk.agent.backends.gpt.dialect import Answer, Dialect, read_usage, result_text
from longdesk.agent.backends.schemas import Json, json_object
from longdesk.agent.journal import events
from longdesk.core.tool import Content, Image, ToolCall, ToolResult

ENDINGS: dict[str, events.Ending | None] = {
    "length": "truncated",
    "content_filter": "refused",
    "error": None,
    "abort": None,
}
REASONING_FIELDS = ("reasoning_content", "reasoning")
# Enforced here, as vLLM refuses a max_tokens that the rest of its context could not hold.
MAX_REPLY_CHARACTERS = 200_000


class Chat(Dialect):
    text_type = "text"
    default_images = 8

    def image_part(self, url: str) -> Json:
        return {"type": "image_url", "image_url": {"url": url}}

    def tell(self, results: Sequence[ToolResult], content: Content) -> None:
        pictures: list[str | Image] = []
        for number, (call_id, result) in enumerate(zip(self.unanswered, results, strict=True), 1):
            text = result_text(result)
            self.history.append({"role": "tool", "tool_call_id": call_id, "content": text})
            if result.images:  # a tool message cannot hold them
                pictures += [f"Image from call {number} of your last turn:", *result.images]
        if parts := self.images.parts([*pictures, *content]):
            self.history.append({"role": "user", "content": parts})

    def stream(self, client: openai.OpenAI, answer: Answer, pending: PendingRequest) -> None:
        request = {
            "messages": [{"role": "system", "content": self.prompt}, *map(_plain, self.history)],
            "tools": [{"type": "function", "function": function} for function in self.functions],
        }
        draft = _Draft(answer)
        with client.chat.completions.create(
            model=self.choice.model,
            reasoning_effort=self.choice.effort or openai.omit,
            stream=True,
            stream_options={"include_usage": True},
            messages=[],
            extra_body=request,  # the SDK is slow to walk a long history given as an argument
        ) as chunks:
            pending.receiving(chunks.response)
            for chunk in chunks:
                answer.started = True
                if counts := chunk.usage:
                    details = counts.prompt_tokens_details
                    answer.usage = read_usage(
                        counts.prompt_tokens, counts.completion_tokens, details
                    )
                for choice in chunk.choices or ():
                    draft.add(choice.delta or ChoiceDelta(), choice.finish_reason)
                if draft.length > MAX_REPLY_CHARACTERS:
                    answer.ending = "truncated"
                    break
        answer.calls = [ToolCall(call.name, call.arguments) for call in draft.calls]
        if answer.ending == "finished":
            self.unanswered = [call.id for call in draft.calls]
            self.history.append(draft.message())


@dataclass
class _Call:
    index: int | None
    id: str
    name: str = ""
    arguments: str = ""

    def echoed(self) -> Json:
        """Chat templates parse earlier calls, so one malformed call would fail every request."""
        arguments = "{}" if json_object(self.arguments) is None else self.arguments
        function = {"name": self.name or "unnamed", "arguments": arguments}
        return {"id": self.id, "type": "function", "function": function}


class _Draft:
    """Joins a reply's pieces."""

    def __init__(self, answer: Answer) -> None:
        self._answer, self._refused, self._reasoning_field = answer, False, ""
        self.calls: list[_Call] = []

    @property
    def length(self) -> int:
        said = len(self._answer.text) + len(self._answer.reasoning)
        return said + sum(len(call.arguments) for call in self.calls)

    def add(self, delta: ChoiceDelta, finish_reason: str | None) -> None:
        answer = self._answer
        answer.text += delta.content or delta.refusal or ""
        self._refused |= bool(delta.refusal)
        for name in REASONING_FIELDS:
            if isinstance(thought := getattr(delta, name, None), str):
                answer.reasoning, self._reasoning_field = answer.reasoning + thought, name
                break
        for piece in delta.tool_calls or ():
            self._add_to_call(piece)
        if finish_reason:
            answer.ending = "refused" if self._refused else ENDINGS.get(finish_reason, "finished")

    def message(self) -> Json:
        message: Json = {"role": "assistant", "content": self._answer.text}
        if self._answer.reasoning:
            message[self._reasoning_field] = self._answer.reasoning
        if self.calls:
            message["tool_calls"] = [call.echoed() for call in self.calls]
        return message

    def _add_to_call(self, piece: ChoiceDeltaToolCall) -> None:
        """Some servers give no ids, and some give every call the same index."""
        name, arguments = (
            (piece.function.name, piece.function.arguments) if piece.function else ("", "")
        )
        call = next((call for call in reversed(self.calls) if call.index == piece.index), None)
        if call is None or (name and call.name and piece.id != call.id):
            call = _Call(piece.index, piece.id or f"call_{token_hex(8)}")
            self.calls.append(call)
        call.name = name or call.name
        call.arguments += json.dumps(arguments) if isinstance(arguments, dict) else arguments or ""


def _plain(message: Json) -> Json:
    """Text as one string: the templates of text-only models often take nothing else."""
    parts = message["content"]
    if isinstance(parts, list) and all(part["type"] == "text" for part in parts):
        return message | {"content": "\n\n".join(part["text"] for part in parts)}
    return message
