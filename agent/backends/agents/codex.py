"""Codex, with its own tools off and none of the user's instructions or hooks."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from longdesk.agent.backends.adapter import AgentAdapter, ModelChoice
from longdesk.agent.backends.agents.codex_home import CodexHome
from longdesk.agent.backends.agents.program import Exited
from longdesk.agent.backends.agents.session import Session
from longdesk.agent.backends.conversation import early_end
from longdesk.agent.backends.faults import HttpFailure
from longdesk.agent.backends.schemas import Json, json_object
from longdesk.agent.backends.tokens import openai_usage, priced
from longdesk.agent.episode import Episode
from longdesk.core.tool import Content

FLAGS = ["--json", "--strict-config", "--skip-git-repo-check", "--ignore-rules"]
# These cannot be turned off. They reach only our endpoint, which has no resources.
HARMLESS = {"list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"}
CACHE_COUNTS = ("cached_input_tokens", "cache_write_input_tokens")
STATUS = re.compile(r"status:? (\d{3})\b")


class Codex(AgentAdapter):
    """Codex, from `npm install -g @openai/codex`.

    It signs in with `CODEX_API_KEY`, the login in `~/.codex/auth.json` or `OPENAI_API_KEY`, in that
    order. A login in a keyring cannot be used, so sign in with `cli_auth_credentials_store =
    "file"`. Another server must speak the Responses API.
    """

    def __init__(self, choice: ModelChoice) -> None:
        super().__init__(choice)
        self.vision = choice.vision()

    @cached_property
    def catalogue(self) -> Json:
        with TemporaryDirectory(prefix="longdesk-codex-") as folder:
            return CodexHome(Path(folder), self.choice).catalogue()

    def check(self) -> None:
        self.catalogue  # noqa: B018  (it needs the program and a login, and is kept for later)

    def run(self, episode: Episode[Any]) -> None:
        _Session(self.choice, episode, episode.wait_for(lambda: self.catalogue)).play()


class _Session(Session):
    title = "Codex"
    call_id_key = "callId"

    def __init__(self, choice: ModelChoice, episode: Episode[Any], catalogue: Json) -> None:
        super().__init__(choice, episode)
        self._catalogue, self._model = catalogue, choice.model
        self._thread: str | None = None
        self._rollout: Path | None = None
        self._read = 0

    @cached_property
    def _home(self) -> CodexHome:
        home = CodexHome(self.folder, self.choice)
        home.configure(self._catalogue, self.episode.role.prompt, self.endpoint)
        return home

    def tell(self, content: Content) -> None:
        texts, pictures = [], list[str]()
        for part in content:
            if isinstance(part, str):
                texts.append(part)
                continue
            path = self.folder / f"{len(pictures) + 1}.{part.media_type.removeprefix('image/')}"
            path.write_bytes(part.data)
            pictures.append(f"--image={path.name}")
            texts.append(f"[Image #{len(pictures)}]")  # it sends them all first, so labelled
        again = ["resume", self._thread] if self._thread else []
        command = [self._home.program, "exec", *FLAGS, *pictures, *again, "--", "-"]
        codex = self.start(command, self._home.environment, self.folder)
        self.episode.wait_for(lambda: codex.write("\n\n".join(texts), last=True))

    def transcript(self) -> Iterator[Json]:
        """Its output tells of tokens only at the very end. Its session file does at each reply."""
        self._rollout = self._rollout or next(self.folder.glob("sessions/**/*.jsonl"), None)
        if self._rollout is None:
            return
        with self._rollout.open("rb") as file:
            file.seek(self._read)
            for line in file:
                if not line.endswith(b"\n"):
                    break
                self._read += len(line)
                yield json.loads(line)

    def hear(self, message: Json | Exited) -> None:
        match message:
            case Exited(code=0):
                if self.reply.text or self.reply.calls:
                    self.replied()
                self.stopped_early()
            case Exited():
                raise self.died(message)
            case {"type": "thread.started", "thread_id": thread}:
                self._thread = thread
            case {"type": "turn_context", "payload": {"model": model}}:
                self._model = model
            case {"type": "response_item", "payload": item}:
                self._item(item)
            case {"type": "token_usage_record", "payload": {"usage": counts}}:
                cached = (counts.get(name, 0) for name in CACHE_COUNTS)
                usage = openai_usage(counts["input_tokens"], counts["output_tokens"], *cached)
                self.reply.usage = priced(usage, self._model, "openai")
                self.replied()
            case {"type": "error", "message": why} if why.startswith("Reconnecting"):
                self.abandon_reply()
                self.retrying(_failure(why))
            case {"type": "turn.failed", "error": {"message": why}}:
                raise self.failed(_failure(why))

    def _item(self, item: Json) -> None:
        match item:
            case {"type": "additional_tools", "tools": groups}:
                offered = {
                    _full_name(group.get("name"), tool.get("name") or tool["type"])
                    for group in groups
                    for tool in group.get("tools", [group])
                }
                self.require_only(offered, HARMLESS)
            case {"type": "function_call" | "custom_tool_call", "call_id": id, "name": name}:
                arguments = item.get("arguments") or item.get("input", "")
                name, read = _full_name(item.get("namespace"), name), json_object(arguments)
                self.reply.add_call(id, name, arguments if read is None else read)
            case {"type": "message", "role": "assistant", "content": parts}:
                self.reply.text += "".join(part.get("text", "") for part in parts)


def _full_name(namespace: str | None, name: str) -> str:
    return f"{namespace}__{name}" if namespace and namespace.startswith("mcp__") else name


def _failure(why: str) -> HttpFailure:
    """Codex reports a provider's errors only as sentences."""
    if incomplete := re.search(r"Incomplete response.*reason: (\w+)", why):
        raise early_end("refused" if incomplete[1] == "content_filter" else "truncated")
    status = STATUS.search(why)
    return HttpFailure(int(status[1]) if status else 200, " ".join(why.split())[:400])
