"""Verifies a server's key against the user's known_hosts files.

paramiko's own reader knows neither wildcards nor `@revoked`, and rewrites the file when it
saves.

`@cert-authority` is not used, so such a host is unknown until its plain key is accepted.
"""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import paramiko

from longdesk.core.errors import UsageError
from longdesk.vm.machines.machine import MachineSettings
from longdesk.vm.machines.ssh.config import HostConfig

ACCEPTS_NEW = ("accept-new", "false", "no")
NEVER_ASKS = ("true", "yes")


@dataclass(frozen=True)
class Entry:
    marker: str
    kind: str
    key: str
    file: Path
    line: int


class HostKeys:
    def __init__(self, config: HostConfig, settings: MachineSettings) -> None:
        self._config, self._settings = config, settings
        self._accepted: paramiko.PKey | None = None

    def known_kinds_first(self, algorithms: list[str]) -> list[str]:
        """A server has several keys, and must be asked for the one that we know."""
        known = {entry.kind for entry in self._entries() if not entry.marker}
        return sorted(
            algorithms, key=lambda name: re.sub("rsa-sha2.*", "ssh-rsa", name) not in known
        )

    def verify(self, key: paramiko.PKey) -> None:
        if key == self._accepted:
            return
        name, entries = self._config.key_name, list(self._entries())
        markers = {entry.marker for entry in entries if entry.key == key.get_base64()}
        others = [entry for entry in entries if not entry.marker]
        if "@revoked" in markers:
            raise UsageError(f"The host key of {name} has been revoked ({key.fingerprint}).")
        if self._accepted:
            raise UsageError(f"The host key of {name} has changed during the run.")
        if "" not in markers:
            if others:
                file, line = others[0].file, others[0].line
                remove = shlex.join(["ssh-keygen", "-f", str(file), "-R", name])
                raise UsageError(
                    f"The host key of {name} has changed: it is now {key.fingerprint}, unlike "
                    f"line {line} of {file}. Someone may be posing as that machine. If you know "
                    f"why it changed, remove the old key with: {remove}"
                )
            self._learn(key)
        self._accepted = key

    def _learn(self, key: paramiko.PKey) -> None:
        config = self._config
        about = (
            f"The host key of {config.key_name} is unknown ({key.get_name()} {key.fingerprint})."
        )
        if config.strictness not in ACCEPTS_NEW and (
            config.strictness in NEVER_ASKS
            or not self._settings.confirm(f"{about} Trust it, and remember it?")
        ):
            port = "" if config.port == 22 else f"-p {config.port} "
            raise UsageError(
                f"{about} To trust it, check that fingerprint and connect once with: "
                f"ssh {port}{config.user}@{config.host}"
            )
        name = config.key_name
        if config.hash_known_hosts:
            name = paramiko.HostKeys.hash_host(name)
        for file in config.known_hosts[:1]:
            try:
                _append(file, f"{name} {key.get_name()} {key.get_base64()}\n")
            except OSError as error:
                self._settings.notify(f"The host key was not saved in {file}: {error.strerror}.")

    def _entries(self) -> Iterator[Entry]:
        for file in (*self._config.known_hosts, *self._config.system_known_hosts):
            try:
                lines = file.read_text(encoding="utf-8-sig", errors="replace").split("\n")
            except FileNotFoundError:
                continue
            except OSError as error:
                raise UsageError(f"{file} cannot be read: {error.strerror}.") from error
            for number, words in enumerate(map(str.split, lines), 1):
                marker = words.pop(0) if words and words[0].startswith("@") else ""
                if len(words) >= 3 and _matches(words[0], self._config.key_name):
                    yield Entry(marker, words[1], words[2], file, number)


def _matches(patterns: str, name: str) -> bool:
    if patterns.startswith("#"):
        return False
    if patterns.startswith("|1|"):
        with suppress(ValueError, AssertionError):
            return paramiko.HostKeys.hash_host(name, patterns) == patterns
        return False
    fitting = [
        pattern
        for pattern in patterns.split(",")
        if re.fullmatch(_as_regex(pattern.removeprefix("!")), name, re.IGNORECASE)
    ]
    return bool(fitting) and not any(pattern.startswith("!") for pattern in fitting)


def _as_regex(pattern: str) -> str:
    return re.escape(pattern).replace(r"\*", ".*").replace(r"\?", ".")


def _append(file: Path, line: str) -> None:
    file.parent.mkdir(mode=0o700, exist_ok=True)
    unfinished = file.exists() and file.read_bytes()[-1:] not in (b"", b"\n")
    with file.open("a", encoding="utf-8") as known_hosts:
        known_hosts.write("\n" * unfinished + line)
