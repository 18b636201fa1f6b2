"""Content, endings and token counts as the Messages API writes them, and so Claude Code too."""

import base64

from longdesk.agent.backends.schemas import Json
from longdesk.agent.journal import events
from longdesk.core.tool import Image
from longdesk.core.usage import Usage

ENDINGS: dict[str, events.Ending] = {
    "refusal": "refused",
    "max_tokens": "truncated",
    "model_context_window_exceeded": "context_full",
}
"""By stop reason."""


def content_block(part: str | Image) -> Json:
    if isinstance(part, str):
        return {"type": "text", "text": part.encode(errors="replace").decode()}
    data = base64.b64encode(part.data).decode()
    source = {"type": "base64", "media_type": part.media_type, "data": data}
    return {"type": "image", "source": source}


def read_usage(counts: Json) -> Usage:
    return Usage(
        requests=1,
        input_tokens=counts.get("input_tokens") or 0,
        cache_read_tokens=counts.get("cache_read_input_tokens") or 0,
        cache_write_tokens=counts.get("cache_creation_input_tokens") or 0,
        output_tokens=counts.get("output_tokens") or 0,
    )
