"""The messages of a conversation, which only ever grow, and where their cache breakpoints go."""

from collections.abc import Sequence

from longdesk.agent.backends.claude.wire import content_block
from longdesk.agent.backends.schemas import Json
from longdesk.core.tool import Content, Image, ToolResult

BREAKPOINT = {"cache_control": {"type": "ephemeral"}}


class History:
    def __init__(self) -> None:
        self.messages: list[Json] = []
        self._unanswered: list[Json] = []

    def add_reply(self, blocks: list[Json]) -> None:
        """Thinking goes back exactly as it came. Blank text would be refused."""
        kept = [block for block in blocks if block["type"] != "text" or block["text"].strip()]
        self._unanswered = [block for block in kept if block["type"] == "tool_use"]
        if kept:
            self.messages.append({"role": "assistant", "content": kept})

    def add_answers(self, results: Sequence[ToolResult], content: Content) -> None:
        answers = [_answer(*pair) for pair in zip(self._unanswered, results, strict=True)]
        # An error result may hold only text, so its screenshot comes after the results.
        displaced = [image for result in results if result.is_error for image in result.images]
        self.messages.append({"role": "user", "content": answers + _blocks([*displaced, *content])})

    def with_breakpoints(self) -> list[Json]:
        """One at the end writes the cache. One where the last request ended reads it.

        The API looks back only 20 blocks from a breakpoint, and a turn may add more than that.
        """
        messages = list(self.messages)
        users = [index for index, message in enumerate(messages) if message["role"] == "user"]
        for index in users[-2:]:
            *earlier, last = messages[index]["content"]
            messages[index] = {"role": "user", "content": [*earlier, last | BREAKPOINT]}
        return messages


def _answer(call: Json, result: ToolResult) -> Json:
    content = _blocks([result.text, *(() if result.is_error else result.images)])
    answer: Json = {
        "type": "tool_result",
        "tool_use_id": call["id"],
        "content": content or _blocks(["Failed." if result.is_error else "Done."]),
    }
    if result.is_error:
        answer["is_error"] = True
    if toolset := call.get("toolset_name"):
        answer["toolset_name"] = toolset
    return answer


def _blocks(content: Content) -> list[Json]:
    return [content_block(part) for part in content if isinstance(part, Image) or part.strip()]
