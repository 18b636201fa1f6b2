"""The limits on the current folder's longdesk.toml, which may have come with a download.

Each function takes settings, and yields the names of those that the file may not set.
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
    """What reaches the roles as the user's own words, or would take those away."""
    return (name for name in ("instructions", "output_schema") if name in wanted)


def reaching_out(wanted: Settings) -> Iterator[str]:
    """What could send the user's keys or files elsewhere, or use their logins or money."""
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
    """What would pair a key with a server that the user did not choose for it, or leave theirs."""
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
    """What would lift a guard that the user has in every other folder."""
    for cap in ("max_cost", "max_tokens"):
        if wanted.get(cap, 0) > usual[cap]:
            yield cap
    if usual["approve_each"] and wanted.get("approve_each") is False:
        yield "approve_each"
    machine = wanted.get("machine", usual["machine"])
    if parse_machine(usual["machine"]).own_kernel and not parse_machine(machine).own_kernel:
        yield "machine"


def commanding(wanted: Settings, run: Settings) -> Iterator[str]:
    """What lets the folder choose commands that this run would not keep in."""
    machine = parse_machine(run["machine"])
    confined = machine.confined or machine.kind == "harbor"  # Harbor brings its own container.
    for name, value in wanted.items():
        if name.endswith("model") and ModelChoice(value).backend not in UNSCRIPTED_BACKENDS:
            if not confined or run["network"] or run["allow"] or run["secrets"]:
                yield name
        elif value and not confined and (name == "checks" or name.endswith("base_url")):
            yield name
