"""Following an agent program through one episode.

The program runs its own loop, and asks for one tool call at a time. But it also reports each reply
of its model, whole. So a reply's calls are run here as one turn, by the same rules as on any other
backend, and the program's requests collect the results. Holding those results back is also what
keeps it from a model request that the budget does not allow.

Codex is followed through its session file, and OpenCode through plugin hooks that are marked
experimental, so a new version of either may need a change here.
"""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from queue import Empty, SimpleQueue
from tempfile import TemporaryDirectory
from typing import Any, ClassVar

from longdesk.agent.backends.adapter import ModelChoice
from longdesk.agent.backends.agents.endpoint import SERVER_NAME, Endpoint, PendingCall
from longdesk.agent.backends.agents.program import Exited, Program
from longdesk.agent.backends.conversation import IDLE_TURNS, NUDGE, early_end, heed_warning
from longdesk.agent.backends.faults import HttpFailure, Transient, outlasted
from longdesk.agent.backends.schemas import Json
from longdesk.agent.backends.tokens import estimate_request
from longdesk.agent.episode import Episode, EpisodeEnded, call_text
from longdesk.agent.journal import events
from longdesk.core.errors import ProviderError
from longdesk.core.tool import Content, ToolCall, ToolResult
from longdesk.core.usage import Usage

PREFIX = f"mcp__{SERVER_NAME}__"
POLL_S = 0.02
UNENDED_S = 5.0
"""How long a silent program may wait on a call before its reply counts as over."""
BROKEN_OFF = ToolResult("Not run: the reply broke off.", is_error=True)
TOOL_TIMEOUT_S = 7 * 24 * 3600
"""Longer than any pause. The episode's own clock is what ends a slow call."""


@dataclass
class Reply:
    calls: dict[str, ToolCall] = field(default_factory=dict)
    """By the id that the model gave each."""
    text: str = ""
    usage: Usage | None = None
    ending: events.Ending | None = None
    """Set if it was refused or cut off."""

    def add_call(self, id: str, name: str, arguments: Json | str) -> None:
        """A name outside our server keeps a mark, so that it is recorded but matches no tool."""
        ours = name.startswith(PREFIX)
        self.calls[id] = ToolCall(name.removeprefix(PREFIX) if ours else f"host:{name}", arguments)


class Session(ABC):
    title: ClassVar[str]
    call_id_key: ClassVar[str]
    """Where in a request's `_meta` the program puts the id of the model's call."""
    ends_every_reply: ClassVar[bool] = False
    """It reports each reply's end before it waits on a call, so that silence means nothing."""

    endpoint: Endpoint
    folder: Path
    """Private, and removed with the episode."""

    def __init__(self, choice: ModelChoice, episode: Episode[Any]) -> None:
        self.choice, self.episode = choice, episode
        self.reply = Reply()
        """The one that is arriving."""
        self._inbox: SimpleQueue[Json | Exited | PendingCall] = SimpleQueue()
        self._cleanup = ExitStack()
        self._results: dict[str, ToolResult] = {}
        self._broken: set[str] = set()
        """The calls of replies that broke off."""
        self._waiting: list[PendingCall] = []
        self._heard_at = time.monotonic()
        self._failing_since: float | None = None
        self._nudges, self._said = 0, ""

    @abstractmethod
    def tell(self, content: Content) -> None:
        """Give the program a user's message, starting it if need be."""

    @abstractmethod
    def hear(self, message: Json | Exited) -> None:
        """Take in one thing that it reported, through `replied`, `retrying` and the like."""

    def transcript(self) -> Iterator[Json]:
        """What it has reported since the last time, other than on its standard output."""
        return iter(())

    def deliver(self, asked: PendingCall) -> None:
        """Called on the endpoint's thread."""
        self._inbox.put(asked)

    def play(self) -> None:
        episode = self.episode
        episode.before_request()
        with self._cleanup as cleanup:
            scratch = TemporaryDirectory(
                prefix="agent-", dir=episode.journal.folder, ignore_cleanup_errors=True
            )
            self.folder = Path(cleanup.enter_context(scratch)).absolute()
            self.endpoint = cleanup.enter_context(Endpoint(episode.tools, self.deliver))
            cleanup.callback(self._record)  # what a reply that never ended is known to have cost
            self.tell(episode.brief)
            while not episode.finished:
                episode.check()
                self._listen()

    def start(self, command: list[str], environment: dict[str, str], folder: Path) -> Program:
        program = Program(command, environment, folder, self._inbox.put)
        self._cleanup.callback(program.close)
        return program

    def replied(self) -> None:
        """The model's reply is complete."""
        if self.reply.usage is None:
            written = [self.reply.text, *map(call_text, self.reply.calls.values())]
            self.reply.usage = estimate_request(self.episode, written)
        reply = self._record()
        self._failing_since, self._said = None, reply.text
        if reply.ending:
            raise early_end(reply.ending, reply.text)
        if reply.calls:
            results = self.episode.call(list(reply.calls.values()))
            if self.episode.finished:
                return
            self._results = dict(zip(reply.calls, results, strict=True))
            self.episode.before_request()

    def abandon_reply(self) -> None:
        """The reply broke off and is being asked for again. None of its calls is run."""
        self._broken.update(self._record().calls)

    def retrying(self, failure: HttpFailure, wait: float = 0) -> None:
        """The program will try again. Some would retry even what cannot pass, for minutes."""
        fault, now = failure.as_fault(f"{self.title}'s provider"), time.monotonic()
        first = self._failing_since is None
        self._failing_since = self._failing_since or now
        if not (isinstance(fault, Transient) or first):  # one try may renew a login
            raise fault
        if now + wait - self._failing_since > self.choice.outage_seconds:
            raise outlasted(fault, self.choice.outage_seconds)
        self.episode.back_off(wait, str(fault), lost=now - self._heard_at)

    def failed(self, failure: HttpFailure) -> Exception:
        """The program has given up."""
        fault = failure.as_fault(f"{self.title}'s provider")
        return ProviderError(str(fault)) if isinstance(fault, Transient) else fault

    def stopped_early(self) -> None:
        """The program thinks that it has succeeded, but it has not made the closing call."""
        if not self.endpoint.listed.is_set():
            raise ProviderError(f"{self.title} did not connect to longdesk's tools.")
        heed_warning(self.episode, self._said)
        closing, self._nudges = self.episode.role.closing_tool, self._nudges + 1
        if self._nudges >= IDLE_TURNS:
            raise EpisodeEnded("invalid", f"it stopped {self._nudges} times without `{closing}`")
        self.episode.before_request()
        self.tell([NUDGE.format(closing_tool=closing)])

    def died(self, exited: Exited) -> Exception:
        why = f"{self.title} exited with code {exited.code}: {exited.complaint or 'no message'}"
        return EpisodeEnded("crashed", why) if self.episode.usage.requests else ProviderError(why)

    def require_only(self, offered: set[str], harmless: set[str]) -> None:
        """A new version may bring a tool that no flag of ours turns off."""
        ours = {PREFIX + tool.name for tool in self.episode.tools}
        if extra := sorted(offered - ours - harmless):
            raise ProviderError(f"{self.title} offers tools of its own: {', '.join(extra)}.")
        if missing := sorted(ours - offered):
            raise ProviderError(f"{self.title} lacks longdesk's tools: {', '.join(missing)}.")

    def _record(self) -> Reply:
        reply, self.reply = self.reply, Reply()
        if reply.usage:
            self.episode.replied(reply.usage, reply.text)
        return reply

    def _listen(self) -> None:
        arrived = []
        with suppress(Empty):
            arrived.append(self._inbox.get(timeout=POLL_S))
        for item in [*self.transcript(), *arrived]:
            if self.episode.finished:
                return
            if isinstance(item, PendingCall):
                self._waiting.append(item)
            else:
                self.hear(item)
            self._heard_at = time.monotonic()
        if not self.episode.finished:
            self._answer()

    def _answer(self) -> None:
        for asked in list(self._waiting):
            id = str(asked.meta.get(self.call_id_key, ""))
            known = id in self._results or id in self._broken
            silent = time.monotonic() - self._heard_at > UNENDED_S
            if silent and not (known or self.ends_every_reply):
                # Its reply's end was never reported, as happens with a server that counts nothing.
                if not id:
                    raise ProviderError(f"This version of {self.title} does not name its calls.")
                self.reply.calls.setdefault(id, asked.call)
                self.replied()
            if id in self._results or known:
                self._waiting.remove(asked)
                asked.answer(self._results.get(id, BROKEN_OFF))
