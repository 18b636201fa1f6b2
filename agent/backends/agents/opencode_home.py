"""A private home for OpenCode: the user's login for one provider, and nothing else of theirs.

So a login that lives elsewhere in their home, such as in ~/.aws, must be given by variable.
"""

import base64
import json
import os
import re
import subprocess
from pathlib import Path

from longdesk.agent.backends import connection
from longdesk.agent.backends.adapter import ModelChoice
from longdesk.agent.backends.agents import program
from longdesk.agent.backends.agents.endpoint import Endpoint
from longdesk.agent.backends.agents.session import PREFIX, TOOL_TIMEOUT_S
from longdesk.agent.backends.schemas import Json, json_object
from longdesk.core.errors import UsageError
from longdesk.core.files import share
from longdesk.core.tool import Content

AGENT = "longdesk"
PLUGIN = Path(__file__).with_name("opencode.js")
SWITCHED_OFF = "AUTOUPDATE MODELS_FETCH PROJECT_CONFIG CLAUDE_CODE EXTERNAL_SKILLS LSP_DOWNLOAD FFF"
# The episode itself notices a model that repeats a call.
PERMISSIONS = {"*": "deny", f"{PREFIX}*": "allow", "doom_loop": "allow"}
SETTINGS: Json = {
    "share": "disabled",
    **dict.fromkeys(("autoupdate", "snapshot", "formatter", "lsp"), False),
    # It would choose what to keep by the length of the empty results.
    "compaction": {"prune": False, "tail_turns": 0},
    "plugin": [PLUGIN.as_uri()],
    "permission": PERMISSIONS,
    # The plugin knows this agent's requests by their prompt, and puts the role's in its place.
    "agent": {AGENT: {"mode": "primary", "prompt": PREFIX, "permission": PERMISSIONS}},
}
FOREIGN = ("OPENCODE", "XDG_", "GIT_")
SEES = {"modalities": {"input": ["text", "image"], "output": ["text"]}}
"""Every model is sent pictures, so a text-only one cannot audit."""


class OpenCodeHome:
    def __init__(self, folder: Path, choice: ModelChoice) -> None:
        self.folder, self._choice = folder, choice
        self.program = program.locate("opencode", "opencode-ai")
        self.provider, _, self.model = choice.model.partition("/")
        if not (self.provider and self.model):
            raise UsageError("Name the provider and the model: opencode:anthropic/claude-opus-5-6.")
        stem = re.sub(r"\W", "_", self.provider).upper()
        self.key_variable = f"{stem}_API_KEY"
        self._url = connection.read_base_url(choice, f"{stem}_BASE_URL")
        if self._url and self.provider == "anthropic":  # as Anthropic's own SDK reads it
            self._url = self._url.rstrip("/").removesuffix("/v1") + "/v1"
        self._key = connection.read_key(choice, self.key_variable)
        if choice.base_url and not (choice.key_variable or stem in connection.MAKERS_KEYS):
            self._key = None  # it is for the provider's own server
        if not (self._key or self._url):
            self._sign_in()
        self._furnish()

    def _furnish(self) -> None:
        # Else it would download ripgrep and its plugin library at every start.
        (programs := self.folder / ".cache/opencode/bin").mkdir(parents=True)
        (programs / "rg").touch()
        (library := self.folder / ".config/opencode/node_modules").mkdir(parents=True)
        lock = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
        library.with_name("package-lock.json").write_text(json.dumps(lock), "ascii")
        # Whatever it is told, it runs the plugins of the folders above, up to a repository's top.
        try:
            command = ["git", "init", "--quiet", "--template="]
            subprocess.run(command, env=self.environment(), cwd=self.folder, check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            raise UsageError(f"OpenCode needs git to keep to its own folder: {error}") from error

    def _sign_in(self) -> None:
        data = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share").expanduser()
        file = data / "opencode/auth.json"
        logins = (file.is_file() and json_object(file.read_bytes())) or {}
        logins = {name: login for name, login in logins.items() if isinstance(login, dict)}
        login = logins.get(self.provider, {})
        if login.get("type") not in ("api", "oauth"):
            if self.provider.startswith("opencode"):  # a folder's settings could choose it
                raise UsageError(
                    "OpenCode's own service would get your task with no account. Run "
                    f"`opencode auth login`, or set {self.key_variable}."
                )
            return
        (ours := self.folder / ".local/share/opencode/auth.json").parent.mkdir(parents=True)
        if not any(each.get("type") == "wellknown" for each in logins.values()):
            share(file, ours)  # so that tokens are renewed for the user too
        elif not (key := login.get("key")):
            raise UsageError(
                f"{file} also holds an organisation's login, which would load its settings and "
                f"tools. Set {self.key_variable} instead."
            )
        else:
            self._key = key

    def environment(self, settings: Json | None = None) -> dict[str, str]:
        inherited = program.host_environment().items()
        variables = {name: text for name, text in inherited if not name.startswith(FOREIGN)}
        key = self._key or (self._url and connection.PLACEHOLDER_KEY)
        options = {name: text for name, text in (("baseURL", self._url), ("apiKey", key)) if text}
        # It ignores an effort that its catalogue does not list for the model.
        field = "effort" if self.provider == "anthropic" else "reasoningEffort"
        variants = {effort: {field: effort}} if (effort := self._choice.effort) else {}
        provider = {"options": options, "models": {self.model: SEES | {"variants": variants}}}
        chosen = {"enabled_providers": [self.provider], "provider": {self.provider: provider}}
        # In its settings, "{file:PATH}" would stand for that file of the host's.
        text = re.sub(r"\{(?=\w)", r"\\u007b", json.dumps(SETTINGS | chosen | (settings or {})))
        return variables | {
            **{f"OPENCODE_DISABLE_{name}": "true" for name in SWITCHED_OFF.split()},
            **dict.fromkeys(
                ("HOME", "USERPROFILE", "PWD", "TMPDIR", "TEMP", "TMP"), str(self.folder)
            ),
            "OPENCODE_CONFIG_CONTENT": text,
        }

    def prepare(self, prompt: str, content: Content, tools: Endpoint) -> dict[str, str]:
        """Leaves the next message for the plugin, and gives the environment to start in."""
        parts = [
            part
            if isinstance(part, str)
            else {"mime": part.media_type, "data": base64.b64encode(part.data).decode()}
            for part in content
            if part
        ]
        server = {"url": tools.url, "headers": {"Authorization": f"Bearer {tools.token}"}}
        episode = {"prompt": prompt, "content": parts, "prefix": PREFIX, "server": server}
        (self.folder / "episode.json").write_text(json.dumps(episode), "ascii")
        remote = server | {"type": "remote", "oauth": False, "timeout": TOOL_TIMEOUT_S * 1000}
        return self.environment({"mcp": {PREFIX.removesuffix("_"): remote}})
