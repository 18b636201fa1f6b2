"""Scripts whole episodes: what each role does the first time, the second time, and so on."""

import re
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any

from longdesk.agent.scripted import Reply, ScriptedRequest, ToolCall

DESKTOP = "/home/user/Desktop"
Turn = ToolCall | list[ToolCall] | Reply
Turns = Generator[Turn, ScriptedRequest, None]
Part = Callable[[ScriptedRequest], Turns]
"""One episode. It is given the first request, and each turn that it yields is sent the next."""


def call(name: str, /, **arguments: Any) -> ToolCall:
    return ToolCall(name, arguments)


def saying(*turns: Turn) -> Part:
    """An episode that takes no notice of what it is told. It repeats its last turn if need be."""

    def part(request: ScriptedRequest) -> Turns:
        for turn in turns:  # noqa: UP028  (a tuple cannot be sent the requests)
            yield turn
        while True:
            yield turns[-1]

    return part


GIVES_UP = saying(call("decide", action="blocked", reason="stalled", message="The demo failed."))


def observations(request: ScriptedRequest) -> dict[str, tuple[str, str]]:
    """By subject, the id and text of each observation in a brief and the latest results."""
    text = "\n".join([request.brief, *(result.text for result in request.results)])
    found = re.findall(r"^\[(o\d+)\] (.*)\n?((?:(?!\[o\d+\] ).*\n?)*)", text, re.MULTILINE)
    return {subject: (id, body) for id, subject, body in found}


class Playbook:
    def __init__(self, **parts: Iterable[Part]) -> None:
        self._parts: dict[str | None, Iterator[Part]] = {
            role: iter(episodes) for role, episodes in parts.items()
        }
        self._playing: Turns | None = None

    def __call__(self, request: ScriptedRequest) -> Reply:
        if request.turn and self._playing:
            turn = self._playing.send(request)
        elif part := next(self._parts.get(request.role, iter(())), None):
            self._playing = part(request)
            turn = next(self._playing)
        else:
            raise LookupError(f"The script has no further episode for the {request.role}.")
        if isinstance(turn, Reply):
            return turn
        return Reply([turn] if isinstance(turn, ToolCall) else turn)
