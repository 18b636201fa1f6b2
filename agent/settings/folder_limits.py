"""The limits on the current folder's longdesk.toml, which may have come with a download.

Each function yields the names of the settings that break the rule in its docstring.
"""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

from longdesk.agent.backends.adapter import ModelChoice
from longdesk.agent.backends.providers import PROVIDERS
from longdesk.vm.machines import parse_machine

Settings = Mapping[str, Any]
LOOPBACK_URL = re.compile(r"https?://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(/[\w./-]*)?")
# Any other backend may take its moves from the folder, as `replay` does.
UNSCRIPTED_BACKENDS = ("anthropic", *PROVIDERS, "claude-code", "codex", "manual")
USERS_ALONE = (
    "root",
    "network",
    "allow",
    "secrets",
    "approve_ahead",
    "prices",
    "output",
    "apply",
    "notify",
)


def speaking(wanted: Settings) -> Iterator[str]:
    """It cannot set `instructions` or `output_schema`, which would speak as you."""
    return (name for name in ("instructions", "output_schema") if name in wanted)


def reaching_out(wanted: Settings) -> Iterator[str]:
    """It can name no key variable, no server but loopback, and only a throwaway machine."""
    for name, value in wanted.items():
        if name.endswith("base_url"):
            if not LOOPBACK_URL.fullmatch(value):
                yield name
        elif name == "machine":
            if not parse_machine(value).stock:
                yield name
        elif value and (name in USERS_ALONE or name.endswith("key_variable")):
            yield name


def redirecting(
    wanted: Settings, users: list[ModelChoice], run: list[ModelChoice]
) -> Iterator[str]:
    """It cannot pair your key with a server that you did not choose for it, or leave yours."""
    chosen = {(each.provider, each.base_url, each.key_variable) for each in users}
    for each in run:
        provider = PROVIDERS.get(each.provider)
        keyless = provider and not any(map(os.environ.get, provider.keys))
        moved = each.base_url and each.names_its_server and not keyless
        unpinned = not each.base_url and all(it.base_url for it in users)
        new = (each.provider, each.base_url, each.key_variable) not in chosen
        if new and (each.key_variable or moved or unpinned):
            for ending in ("base_url", "model"):
                yield from (name for name in wanted if name.endswith(ending))


def loosening(wanted: Settings, usual: Settings) -> Iterator[str]:
    """It cannot raise your caps, switch off `approve_each`, or swap your VM for a sandbox."""
    for cap in ("max_cost", "max_tokens"):
        if wanted.get(cap, 0) > usual[cap]:
            yield cap
    if usual["approve_each"] and wanted.get("approve_each") is False:
        yield "approve_each"
    machine = wanted.get("machine", usual["machine"])
    if parse_machine(usual["machine"]).own_kernel and not parse_machine(machine).own_kernel:
        yield "machine"


def commanding(wanted: Settings, run: Settings) -> Iterator[str]:
    """It cannot choose commands that the run would not keep in.

    So its `checks` and `base_url` are refused on your own machines. So are its `replay:` and
    third-party models, and those also with `network`, `allow` or `secrets`.
    """
    machine = parse_machine(run["machine"])
    confined = machine.confined or machine.kind == "harbor"  # Harbor brings its own container.
    for name, value in wanted.items():
        if name.endswith("model") and ModelChoice(value).backend not in UNSCRIPTED_BACKENDS:
            if not confined or run["network"] or run["allow"] or run["secrets"]:
                yield name
        elif value and not confined and (name == "checks" or name.endswith("base_url")):
            yield name


RULES = (speaking, reaching_out, redirecting, loosening, commanding)
