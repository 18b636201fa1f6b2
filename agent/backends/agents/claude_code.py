"""Claude Code, with its own tools off and none of the user's instructions or hooks."""

import json
import re
from pathlib import Path
from typing import Any

import platformdirs

from longdesk.agent.backends import connection
from longdesk.agent.backends.adapter import AgentAdapter, ModelChoice
from longdesk.agent.backends.agents import program
from longdesk.agent.backends.agents.endpoint import SERVER_NAME
from longdesk.agent.backends.agents.program import Exited, Program
from longdesk.agent.backends.agents.session import TOOL_TIMEOUT_S, Session
from longdesk.agent.backends.claude.wire import ENDINGS, content_block, read_usage
from longdesk.agent.backends.faults import HttpFailure
from longdesk.agent.backends.schemas import Json
from longdesk.agent.backends.tokens import priced
from longdesk.agent.episode import Episode
from longdesk.core.errors import UsageError
from longdesk.core.tool import Content

# Not --bare, which would also ignore a subscription login.
FLAGS = [
    *("--print", "--verbose", "--include-partial-messages"),
    *("--input-format", "stream-json", "--output-format", "stream-json"),
    *("--tools", "", "--allowedTools", f"mcp__{SERVER_NAME}", "--permission-mode", "dontAsk"),
    *("--setting-sources", "", "--strict-mcp-config", "--disable-slash-commands"),
    "--no-session-persistence",
]
SETTINGS = {
    # Else "@/etc/passwd" in a brief, which quotes the guest's files, attaches the host's file.
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT": str(TOOL_TIMEOUT_S * 1000),
    "ENABLE_TOOL_SEARCH": "false",
    "MAX_MCP_OUTPUT_TOKENS": "200000",
    "MCP_TOOL_TIMEOUT": str(TOOL_TIMEOUT_S * 1000),
}
# Of its own variables it keeps those that sign it in. The rest may be a parent session's.
FOREIGN = re.compile(
    r"CLAUDE(?!_(CONFIG_DIR|CODE_(OAUTH_|USE_|SKIP_\w+_AUTH|CLIENT_|CERT_|MAX_OUTPUT_TOKENS)))"
)


class ClaudeCode(AgentAdapter):
    """Claude Code, from `npm install -g @anthropic-ai/claude-code`.

    It signs in with `ANTHROPIC_API_KEY` or its other usual variables, or else with its login.
    Another server must speak the Messages API. A subscription's login is never sent to a
    `--base-url`.
    """

    def __init__(self, choice: ModelChoice) -> None:
        super().__init__(choice)
        # Small pictures for every model, since which one an alias means is not known beforehand.
        self.vision = choice.vision()

    def check(self) -> None:
        status = program.ask([_claude(), "auth", "status"], _environment(self.choice), _folder())
        if not status.get("loggedIn"):
            raise UsageError(
                "Claude Code is not signed in. Run `claude auth login`, or set ANTHROPIC_API_KEY."
            )

    def run(self, episode: Episode[Any]) -> None:
        _Session(self.choice, episode).play()


def _claude() -> str:
    return program.locate("claude", "@anthropic-ai/claude-code")


def _folder() -> Path:
    """Empty, and always the same, since it keeps notes on each folder that it is started in."""
    return platformdirs.user_cache_path("longdesk", ensure_exists=True, version="claude-code")


def _environment(choice: ModelChoice) -> dict[str, str]:
    inherited = program.host_environment()
    variables = {name: text for name, text in inherited.items() if not FOREIGN.match(name)}
    if url := connection.read_base_url(choice, "ANTHROPIC_BASE_URL"):
        variables["ANTHROPIC_BASE_URL"] = url
    key = connection.read_key(choice, "ANTHROPIC_API_KEY")
    if connection.is_elsewhere(choice, "ANTHROPIC"):
        variables.pop("ANTHROPIC_CUSTOM_HEADERS", None)
    if choice.key_variable or not connection.read_key(choice, "ANTHROPIC_AUTH_TOKEN"):
        variables.pop("ANTHROPIC_AUTH_TOKEN", None)
    variables.pop("ANTHROPIC_API_KEY", None)
    if key or (choice.base_url and not variables.get("ANTHROPIC_AUTH_TOKEN")):
        # With no key at all it would send the user's login to that other server.
        variables["ANTHROPIC_API_KEY"] = key or connection.PLACEHOLDER_KEY
    return variables | SETTINGS


class _Session(Session):
    title = "Claude Code"
    call_id_key = "claudecode/toolUseId"

    def __init__(self, choice: ModelChoice, episode: Episode[Any]) -> None:
        super().__init__(choice, episode)
        self._program: Program | None = None
        self._message: Json = {}
        """The start of the reply that is streaming."""

    def tell(self, content: Content) -> None:
        claude = self._program = self._program or self._launch()
        blocks = [content_block(part) for part in content if part]
        line = json.dumps({"type": "user", "message": {"role": "user", "content": blocks}})
        self.episode.wait_for(lambda: claude.write(line + "\n"))

    def _launch(self) -> Program:
        # In files, because any user of the host can read a command line.
        headers = {"Authorization": f"Bearer {self.endpoint.token}"}
        server = {"type": "http", "url": self.endpoint.url, "headers": headers}
        servers, prompt = self.folder / "mcp.json", self.folder / "prompt.md"
        servers.write_text(json.dumps({"mcpServers": {SERVER_NAME: server}}), "ascii")
        prompt.write_text(self.episode.role.prompt, encoding="utf-8")
        chosen = {
            "mcp-config": servers,
            "system-prompt-file": prompt,
            "model": self.choice.model,
            "effort": self.choice.effort,
        }
        options = [f"--{name}={value}" for name, value in chosen.items() if value]
        return self.start([_claude(), *FLAGS, *options], _environment(self.choice), _folder())

    def hear(self, message: Json | Exited) -> None:
        match message:
            case Exited():
                raise self.died(message)
            case {"type": "system", "subtype": "init", "tools": tools}:
                self.require_only(set(tools), set())
            case {"type": "system", "subtype": "api_retry"}:
                self.abandon_reply()
                failure = HttpFailure(message.get("error_status") or 200, str(message.get("error")))
                self.retrying(failure, message.get("retry_delay_ms", 0) / 1000)
            case {"type": "stream_event", "event": event}:
                self._stream(event)
            case {"type": "assistant", "message": said} if said.get("model") != "<synthetic>":
                self._blocks(said)
            case {"type": "result", "is_error": True}:  # even when its subtype is "success"
                why = message.get("result") or " ".join(message.get("errors", ["it failed"]))
                raise self.failed(HttpFailure(message.get("api_error_status") or 200, why[:400]))
            case {"type": "result"}:
                self.stopped_early()

    def _stream(self, event: Json) -> None:
        match event:
            case {"type": "message_start", "message": message}:
                self._begin(message)
            case {"type": "message_delta"}:
                counts = {name: n for name, n in (event.get("usage") or {}).items() if n}
                self._count(self._message["usage"] | counts)
                self.reply.ending = ENDINGS.get(event["delta"].get("stop_reason"))
            case {"type": "message_stop"}:
                self.replied()

    def _blocks(self, message: Json) -> None:
        """One block of a streaming reply, or all of one that was fetched without streaming."""
        if message["id"] != self._message.get("id"):
            self._begin(message)
        for block in message["content"]:
            if block["type"] == "tool_use":
                self.reply.add_call(block["id"], block["name"], block["input"])
            elif block["type"] == "text":
                self.reply.text += block["text"]
        if message.get("stop_reason") and self.reply.usage and self._message is message:
            self.reply.ending = ENDINGS.get(message["stop_reason"])
            self.replied()

    def _begin(self, message: Json) -> None:
        self.abandon_reply()
        self._message = message
        self._count(message["usage"])

    def _count(self, counts: Json) -> None:
        self.reply.usage = priced(read_usage(counts), self._message["model"], "anthropic")
