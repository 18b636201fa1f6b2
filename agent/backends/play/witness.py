"""What an auditor was shown, so that its verdict is never replayed over different files."""

import hashlib
import re
from collections import defaultdict
from typing import Any

from longdesk.agent.episode import Episode
from longdesk.agent.journal import events

# An observation's id, and a file's size and time, differ between runs that did the same work.
INCIDENTAL = re.compile(r"\A\[o\d+\]|[\d,]+ bytes(, \d{4}-\d\d-\d\d \d\d:\d\d)?")


def paths_shown(episode: Episode[Any]) -> dict[str, str]:
    """By path, a digest of the text that this audit was shown. Empty for other roles."""
    if episode.role.name != "auditor":
        return {}
    journal = episode.journal
    start = max((entry.seq for entry in journal.entries(kinds=["audit_started"])), default=0)
    shown: dict[str, str] = defaultdict(str)
    for entry in journal.entries(after=start, kinds=["observed"]):
        assert isinstance(entry.event, events.Observed)
        seen = entry.event.observation
        if seen.source == "path":
            shown[seen.subject] += INCIDENTAL.sub("", seen.text)
    return {path: hashlib.sha256(text.encode()).hexdigest()[:16] for path, text in shown.items()}
