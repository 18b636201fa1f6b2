"""Tool calls, each with what the model said before it, what it printed and its result."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from longdesk.agent.journal import Entry, events

CALL_KINDS = ("model_replied", "tool_called", "tool_output", "tool_returned")


@dataclass
class Call:
    seq: int
    """Of its first event, which is the model's reply if it is the first call of a turn."""
    time: float
    called: events.ToolCalled
    thought: str = ""
    printed: list[str] = field(default_factory=list)
    returned: events.ToolReturned | None = None
    """None while it runs, and if it was cut short."""
    end: float = float("inf")


def calls_in(entries: Iterable[Entry]) -> Iterator[Call]:
    call, reply = None, None
    for entry in entries:
        match event := entry.event:
            case events.ModelReplied():
                reply = entry.seq, event
            case events.ToolCalled():
                if call:
                    yield call
                call = Call(entry.seq, entry.time, event)
                if reply and reply[1].episode == event.episode:
                    call.seq, call.thought, reply = reply[0], reply[1].text, None
            case events.ToolOutput() if call:
                call.printed.append(event.text)
            case events.ToolReturned() if call:
                call.returned, call.end = event, entry.time
    if call:
        yield call
