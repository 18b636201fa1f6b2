"""A private home for Codex: the user's login, and nothing else of theirs.

No flag keeps Codex from the instructions and skills in its home, and none turns all its tools off.
"""

import json
import os
from pathlib import Path

from longdesk.agent.backends import connection
from longdesk.agent.backends.adapter import ModelChoice
from longdesk.agent.backends.agents import program
from longdesk.agent.backends.agents.endpoint import SERVER_NAME, Endpoint
from longdesk.agent.backends.agents.session import TOOL_TIMEOUT_S
from longdesk.agent.backends.schemas import Json
from longdesk.core.errors import UsageError
from longdesk.core.files import share

KEY_VARIABLE = "CODEX_API_KEY"
FEATURES_OFF = (
    "shell_tool shell_snapshot view_image goals hooks plugins apps image_generation sleep_tool "
    "browser_use computer_use daemon_auto_start daemon_updates"
)
SETTINGS_OFF = (
    "agents.enabled skills.include_instructions tools.experimental_request_user_input.enabled "
    "include_permissions_instructions include_environment_context analytics.enabled "
    "check_for_update_on_startup"
)
SETTINGS: Json = {
    "approval_policy": "never",
    "sandbox_mode": "read-only",
    "web_search": "disabled",
    "project_doc_max_bytes": 0,
    "project_root_markers": [],
    "tool_output_token_limit": 100_000,
    **dict.fromkeys(SETTINGS_OFF.split(), False),
    **{f"features.{name}": False for name in FEATURES_OFF.split()},
}
# Its catalogue gives each model a script runner, a patch tool and sub-agents.
PLAIN_TOOLS: Json = {
    "tool_mode": "direct",
    "apply_patch_tool_type": None,
    "supports_search_tool": False,
    "experimental_supported_tools": [],
    "multi_agent_version": None,
}


class CodexHome:
    def __init__(self, folder: Path, choice: ModelChoice) -> None:
        self.folder, self._choice = folder, choice
        self.program = program.locate("codex", "@openai/codex")
        self._url = connection.read_base_url(choice, "OPENAI_BASE_URL")
        login = Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser() / "auth.json"
        self._key = connection.read_key(choice, KEY_VARIABLE)
        if login.is_file() and not (self._key or self._url):
            # A link, so that the tokens that Codex renews are renewed for the user too.
            share(login, folder / login.name)
        else:
            self._key = self._key or connection.read_key(choice, "OPENAI_API_KEY")
            if not (self._key or self._url):
                raise UsageError(
                    f"Codex has no login in {login}. Run `codex login`, with "
                    'cli_auth_credentials_store = "file" if it uses a keyring, or set '
                    "OPENAI_API_KEY."
                )

    @property
    def environment(self) -> dict[str, str]:
        inherited = program.host_environment().items()
        elsewhere = connection.is_elsewhere(self._choice, "OPENAI")
        foreign = ("CODEX_", "OPENAI_" if elsewhere else "OPENAI_API_KEY", "OPENAI_BASE_URL")
        variables = {
            name: text
            for name, text in inherited
            if name == "CODEX_CA_CERTIFICATE" or not name.startswith(foreign)
        }
        if self._key:
            variables[KEY_VARIABLE] = self._key
        return variables | {"HOME": str(self.folder), "CODEX_HOME": str(self.folder)}

    def catalogue(self) -> Json:
        # A fresh one would be asked of OpenAI, with a key that is meant for another server.
        command = [self.program, "debug", "models", *["--bundled"] * bool(self._url)]
        found = program.ask(command, self.environment, self.folder)
        return found | {"models": [model | PLAIN_TOOLS for model in found["models"]]}

    def configure(self, catalogue: Json, prompt: str, tools: Endpoint) -> None:
        (self.folder / "models.json").write_text(json.dumps(catalogue), "ascii")
        (self.folder / "prompt.md").write_text(prompt, encoding="utf-8")
        server = {
            "url": tools.url,
            "http_headers.Authorization": f"Bearer {tools.token}",
            "required": True,  # else it may start without them
            "default_tools_approval_mode": "approve",  # else it cancels every call
            "startup_timeout_sec": 60,
            "tool_timeout_sec": TOOL_TIMEOUT_S,
        }
        settings = SETTINGS | {
            "model": self._choice.model or None,
            "model_reasoning_effort": self._choice.effort,
            "model_catalog_json": str(self.folder / "models.json"),
            "model_instructions_file": str(self.folder / "prompt.md"),
            **{f"mcp_servers.{SERVER_NAME}.{name}": value for name, value in server.items()},
        }
        if self._url:
            settings |= {
                "model_provider": "chosen",
                "model_providers.chosen.name": "chosen",
                "model_providers.chosen.base_url": self._url,
                "model_providers.chosen.env_key": self._key and KEY_VARIABLE,
            }
        # Each of these values is written in TOML as it is in JSON.
        lines = (
            f"{name} = {json.dumps(value, ensure_ascii=False)}\n"
            for name, value in settings.items()
            if value is not None
        )
        (self.folder / "config.toml").write_text("".join(lines), encoding="utf-8")
