"""A run's journal as `chat.jsonl`, in which the judge searches for how each file was made."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from longdesk.agent.jobs.weave.workspace import FOLDER
from longdesk.agent.journal import Journal, events


def write_transcript(journal: Journal, file: Path) -> None:
    with file.open("w", encoding="utf-8", errors="replace") as opened:
        session = {"type": "session", "version": 3, "id": journal.folder.name, "cwd": FOLDER}
        opened.write(json.dumps(session) + "\n")
        for role, block in _blocks(journal):
            line = {"type": "message", "message": {"role": role, "content": [block]}}
            opened.write(json.dumps(line, ensure_ascii=False) + "\n")


def _blocks(journal: Journal) -> Iterator[tuple[str, dict[str, Any]]]:
    id = ""
    for entry in journal.entries():
        match event := entry.event:
            case events.RunCreated(task=text) | events.UserSaid(text=text):
                yield "user", {"type": "text", "text": text}
            case events.ModelReplied(text=text) | events.RunEnded(reply=text) if text:
                yield "assistant", {"type": "text", "text": text}
            case events.ToolCalled():
                id, call = f"call_{entry.seq}", {"name": event.tool, "input": event.arguments}
                yield "assistant", {"type": "tool_use", "id": id, **call}
            case events.ToolReturned():
                result = {"content": event.text, "is_error": event.is_error}
                yield "user", {"type": "tool_result", "tool_use_id": id, **result}
