"""OpenCode, with its own tools off and none of the user's settings, plugins or instructions."""

import time
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from longdesk.agent.backends.adapter import AgentAdapter, ModelChoice
from longdesk.agent.backends.agents.endpoint import PendingCall
from longdesk.agent.backends.agents.opencode_home import AGENT, OpenCodeHome
from longdesk.agent.backends.agents.program import Exited
from longdesk.agent.backends.agents.session import Session
from longdesk.agent.backends.faults import HttpFailure
from longdesk.agent.backends.schemas import Json
from longdesk.agent.backends.tokens import priced
from longdesk.agent.episode import Episode
from longdesk.agent.journal import events
from longdesk.core.errors import ProviderError
from longdesk.core.tool import Content, ToolResult
from longdesk.core.usage import Usage

# With no title it would buy one from the model.
FLAGS = ["--format=json", f"--agent={AGENT}", "--title=longdesk"]
ENDINGS: dict[str, events.Ending] = {"length": "truncated", "content-filter": "refused"}


class OpenCode(AgentAdapter):
    """OpenCode, from `npm install -g opencode-ai`. It also needs git.

    It signs in with `PROVIDER_API_KEY`, the login from `opencode auth login`, or the provider's
    other variables. A login elsewhere in your home, such as in `~/.aws`, must be given by variable.
    Its own service needs a login or a key even for its free models. Every model is sent pictures,
    so one that reads only text cannot audit.
    """

    def __init__(self, choice: ModelChoice) -> None:
        super().__init__(choice)
        self.vision = choice.vision()

    def check(self) -> None:
        """It has too many ways to sign in for a missing key to be known beforehand."""
        with TemporaryDirectory(prefix="longdesk-opencode-") as folder:
            OpenCodeHome(Path(folder), self.choice)

    def run(self, episode: Episode[Any]) -> None:
        _Session(self.choice, episode).play()


class _Session(Session):
    title = "OpenCode"
    call_id_key = "part"
    ends_every_reply = True

    def __init__(self, choice: ModelChoice, episode: Episode[Any]) -> None:
        super().__init__(choice, episode)
        self._parts: dict[str, Json] = {}
        """Of replies, by ids that sort in the order in which they began."""
        self._taken: set[str] = set()
        self._asked = False

    @cached_property
    def _home(self) -> OpenCodeHome:
        return OpenCodeHome(self.folder, self.choice)

    def tell(self, content: Content) -> None:
        environment = self._home.prepare(self.episode.role.prompt, content, self.endpoint)
        chosen = {"model": self.choice.model, "variant": self.choice.effort}
        options = [f"--{name}={value}" for name, value in chosen.items() if value]
        command = [self._home.program, "run", *FLAGS, *options, *["--continue"] * self._asked]
        self.start(command, environment, self.folder).write("Wait.", last=True)

    def deliver(self, asked: PendingCall) -> None:
        if self.call_id_key in asked.meta:
            super().deliver(asked)
        else:  # the plugin collects the true result once the reply is whole
            asked.answer(ToolResult("Not run yet."))

    def hear(self, message: Json | Exited) -> None:
        match message:
            case Exited(code=0):
                self._take_in()
                self.stopped_early()
            case Exited():
                raise self.died(message)
            case {"type": "asking", "parts": parts}:
                if not self.endpoint.listed.is_set():
                    raise ProviderError("OpenCode did not connect to longdesk's tools.")
                self._asked = True
                self._parts |= {part["id"]: part for part in parts}
                self._take_in()
            case {"type": "step_start"} if not self._asked:
                raise ProviderError("This version of OpenCode does not run longdesk's plugin.")
            case {"type": "retry", "message": why, "next": when}:
                self._take_in()
                self.retrying(HttpFailure(200, why[:400]), max(0, when / 1000 - time.time()))
            case {"type": "error", "error": error}:
                self._take_in()
                facts = error.get("data", {})
                why = " ".join(str(facts.get("message") or error["name"]).split())[:400]
                raise self.failed(HttpFailure(facts.get("statusCode") or 200, why))
            case {"part": part}:
                self._parts[part["id"]] = part

    def _take_in(self) -> None:
        parts, self._parts = self._parts, {}
        for id in sorted(parts.keys() - self._taken):
            self._taken.add(id)
            match parts[id]:
                case {"type": "step-start"}:
                    self.abandon_reply()
                case {"type": "text", "text": text}:
                    self.reply.text += text
                case {"type": "tool", "tool": name, "state": state}:
                    self.reply.add_call(id, name, state.get("input", {}))
                case {"type": "step-finish", "tokens": counts, "reason": reason}:
                    self.reply.usage = priced(_usage(counts), self._home.model, self._home.provider)
                    self.reply.ending = ENDINGS.get(reason)
                    self.replied()
        self.abandon_reply()


def _usage(counts: Json) -> Usage:
    return Usage(
        requests=1,
        input_tokens=counts["input"],
        cache_read_tokens=counts["cache"]["read"],
        cache_write_tokens=counts["cache"]["write"],
        output_tokens=counts["output"] + counts["reasoning"],
    )
