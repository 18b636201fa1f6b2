"""A Messages request as the run of blocks that caching and thinking signatures are bound to."""

import hashlib
import json
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass

from longdesk.agent.scripted.wire import Blocks, Json, blocks_of, decode_image, text_tokens
from longdesk.core.tool import Image
from longdesk.core.vision import image_tokens

LOOKBACK = 20
TTL_SECONDS = {"5m": 300, "1h": 3600}
COMPUTER_TOOL_TOKENS = 1200


def images_of(content: Blocks) -> tuple[Image, ...]:
    sources = (block["source"] for block in blocks_of(content) if block["type"] == "image")
    return tuple(decode_image(source["data"], source["media_type"]) for source in sources)


@dataclass(frozen=True)
class Prefix:
    """Everything up to and including one block."""

    digest: str
    tokens: int
    breakpoint: Json | None = None


class Prompt:
    def __init__(self, body: Json) -> None:
        self.prefixes = [Prefix(body["model"], 0)]
        self.before_message: list[str] = []
        """The digest of all that precedes each message."""
        self.images: list[Image] = []
        for block in [*body.get("tools", []), *blocks_of(body.get("system"))]:
            self._add("setup", block)
        for message in body["messages"]:
            self.before_message.append(self.digest)
            for block in blocks_of(message["content"]):
                self._add(message["role"], block)
        if automatic := body.get("cache_control"):
            self.prefixes[-1] = Prefix(self.digest, self.tokens, automatic)

    @property
    def digest(self) -> str:
        return self.prefixes[-1].digest

    @property
    def tokens(self) -> int:
        return self.prefixes[-1].tokens

    @property
    def breakpoints(self) -> list[int]:
        return [index for index, prefix in enumerate(self.prefixes) if prefix.breakpoint]

    def _add(self, role: str, block: Json) -> None:
        digest, tokens = hashlib.sha256((self.digest + role).encode()), self.tokens
        for part in _flattened(block):
            if part.get("type") == "image":
                (image,) = images_of([part])
                self.images.append(image)
                digest.update(image.data)
                tokens += image_tokens(image.width, image.height)
            else:
                text = json.dumps(part, sort_keys=True)
                digest.update(text.encode())
                built_in = part.get("type", "").startswith("computer_")
                tokens += COMPUTER_TOOL_TOKENS if built_in else text_tokens(text)
        self.prefixes.append(Prefix(digest.hexdigest(), tokens, block.get("cache_control")))


def _flattened(block: Json) -> Iterator[Json]:
    """The block and those inside it. Moving a cache breakpoint changes nothing."""
    yield {key: value for key, value in block.items() if key not in ("cache_control", "content")}
    for inner in blocks_of(block.get("content")):
        yield from _flattened(inner)


class PromptCache:
    """Entries are written at breakpoints, and looked for up to 20 blocks before each."""

    def __init__(self) -> None:
        self._expiry: dict[str, float] = {}
        self._lock = threading.Lock()

    def bill(self, prompt: Prompt, minimum: int) -> Json:
        now, read, cached = time.monotonic(), 0, 0
        with self._lock:
            self._expiry = {digest: at for digest, at in self._expiry.items() if at > now}
            for index in prompt.breakpoints:
                nearby = prompt.prefixes[max(0, index - LOOKBACK + 1) : index + 1]
                read = max([read, *(hit.tokens for hit in nearby if hit.digest in self._expiry)])
            for prefix in prompt.prefixes:
                if prefix.breakpoint and prefix.tokens >= minimum:
                    ttl = TTL_SECONDS[prefix.breakpoint.get("ttl", "5m")]
                    self._expiry[prefix.digest], cached = now + ttl, prefix.tokens
        return {
            "input_tokens": prompt.tokens - cached,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": cached - read,
        }
