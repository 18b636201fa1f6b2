"""A recording: one line of JSON for each turn that was played."""

import hashlib
import json
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from longdesk.agent.episode import Episode
from longdesk.agent.journal import events
from longdesk.core.errors import UsageError
from longdesk.core.role import RoleName
from longdesk.core.tool import ToolCall

MAX_BYTES = 50_000_000
# An observation's id, and a file's size and time, differ between runs that did the same work.
INCIDENTAL = re.compile(r"\A\[o\d+\]|[\d,]+ bytes(, \d{4}-\d\d-\d\d \d\d:\d\d)?")


class Call(BaseModel):
    model_config = ConfigDict(extra="forbid")

    tool: str
    arguments: dict[str, Any] = Field(default_factory=dict)
    failed: bool = False

    @property
    def request(self) -> ToolCall:
        return ToolCall(self.tool, self.arguments)


class Turn(BaseModel):
    model_config = ConfigDict(extra="forbid")

    episode: int
    role: RoleName
    pause: float = Field(default=0, ge=0, le=3600)
    """Seconds to wait first, for what the machine finished while the player thought."""
    calls: list[Call]
    saw: dict[str, str] = Field(default_factory=dict)
    """For an auditor: a digest of what each file that it was shown held."""


def append_turn(path: Path, turn: Turn) -> None:
    line = json.dumps(turn.model_dump(exclude_defaults=True), ensure_ascii=False)
    with path.open("a", encoding="utf-8") as file:
        file.write(line + "\n")


def read_recording(path: Path) -> list[Turn]:
    try:
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            raise UsageError(f"The recording {path} is not a file of at most 50 MB.")
        data = path.read_bytes()
        lines = data.decode(json.detect_encoding(data)).split("\n")
    except (OSError, UnicodeError) as error:
        raise UsageError(f"The recording {path} cannot be read: {error}.") from error
    turns = []
    for number, line in enumerate(lines, 1):
        try:
            turns += [Turn.model_validate_json(line)] if line.strip() else []
        except ValidationError as error:
            problem = error.errors()[0]
            what = " ".join([*map(str, problem["loc"]), problem["msg"]])
            raise UsageError(f"Line {number} of {path} is not a recorded turn: {what}.") from error
    if not turns:
        raise UsageError(f"The recording {path} is empty.")
    return turns


def paths_shown(episode: Episode[Any]) -> dict[str, str]:
    """By path, a digest of the text that this audit was shown. Empty for other roles.

    It keeps a verdict from being replayed over different files.
    """
    if episode.role.name != "auditor":
        return {}
    journal = episode.journal
    start = max((entry.seq for entry in journal.entries(kinds=["audit_started"])), default=0)
    shown: dict[str, str] = defaultdict(str)
    for seen in (event.observation for event in journal.of_type(events.Observed, start)):
        if seen.source == "path":
            shown[seen.subject] += INCIDENTAL.sub("", seen.text)
    return {path: hashlib.sha256(text.encode()).hexdigest()[:16] for path, text in shown.items()}
