"""Proves who the user is: by the agent's keys, key files, then passwords."""

import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import paramiko
from paramiko.agent import AgentSSH
from paramiko.pkey import UnknownKeyType

from longdesk.core.errors import UsageError
from longdesk.core.sockets import UNIX
from longdesk.vm.machines.machine import MachineSettings
from longdesk.vm.machines.ssh.config import HostConfig
from longdesk.vm.machines.ssh.key_files import read_key

TRIES = 3
UNUSABLE_KEY = (OSError, ValueError, paramiko.SSHException, UnknownKeyType)
Attempt = Callable[[paramiko.Transport], list[str]]
"""Returns the methods with which to go on, if the server wants more."""


class NamedAgent(AgentSSH):
    """The agent that `IdentityAgent` names."""

    def __init__(self, connection: socket.socket) -> None:
        super().__init__()
        self._connect(connection)  # type: ignore[attr-defined]


class Login:
    """Remembers in memory what the user typed, so that a reconnection asks nothing."""

    def __init__(self, config: HostConfig, settings: MachineSettings) -> None:
        self._config, self._settings = config, settings
        self._answers: dict[str, str] = {}
        self._unlocked: dict[Path, paramiko.PKey] = {}
        self._allowed: list[str] = []
        self._refusal = ""

    def authenticate(self, connect: Callable[[], paramiko.Transport]) -> paramiko.Transport:
        """`connect` gives a connection whose host key has been verified."""
        self._allowed, self._refusal = [], ""
        with ExitStack() as on_failure, ExitStack() as agent_connection:
            transport = on_failure.enter_context(connect())
            for attempt in self._attempts(agent_connection):
                if not transport.is_active():  # Servers hang up after a few refusals.
                    transport = on_failure.enter_context(connect())
                try:
                    self._allowed = attempt(transport)
                except paramiko.BadAuthenticationType as error:
                    self._allowed = error.allowed_types
                except (paramiko.SSHException, EOFError) as error:
                    if not self._allowed:
                        raise ConnectionError("it hung up before the login") from error
                if transport.is_authenticated():
                    on_failure.pop_all()
                    return transport
        raise UsageError(self._refusal or self._no_way_in())

    def _attempts(self, held: ExitStack) -> Iterator[Attempt]:
        user = self._config.user
        yield lambda transport: transport.auth_none(user)
        for key in self._keys(held) if self._may_use("publickey") else ():
            yield partial(paramiko.Transport.auth_publickey, username=user, key=key)
            if not self._may_use("publickey"):
                break
        for _ in range(TRIES):
            if self._may_use("password"):
                yield self._by_password
            elif self._may_use("keyboard-interactive"):
                yield self._by_questions
            else:
                return
            self._refusal = f"{self._config.name} refused the password."
            self._answers.clear()

    def _may_use(self, method: str) -> bool:
        return method in self._allowed and method in self._config.methods

    def _by_password(self, transport: paramiko.Transport) -> list[str]:
        password = self._answer(f"Password for {self._config.name}")
        return transport.auth_password(self._config.user, password)

    def _by_questions(self, transport: paramiko.Transport) -> list[str]:
        failures: list[Exception] = []

        def answers(title: str, instructions: str, prompts: list[tuple[str, bool]]) -> list[str]:
            # paramiko calls this on its own thread, where an error would be lost.
            try:
                return [
                    self._answer(f"({self._config.name}) {_shown(text)}") for text, _ in prompts
                ]
            except Exception as error:
                failures.append(error)
                raise

        transport.auth_timeout = 600  # It includes the user's typing.
        try:
            return transport.auth_interactive(self._config.user, answers)
        finally:
            if failures:
                raise failures[0]

    def _answer(self, prompt: str) -> str:
        if prompt not in self._answers:
            again = " (that was refused; try again)" if self._refusal else ""
            answer = self._settings.ask_password(prompt + again)
            if answer is None:
                raise UsageError(self._refusal or self._no_way_in())
            self._answers[prompt] = answer
        return self._answers[prompt]

    def _no_way_in(self) -> str:
        asks = self._may_use("password") or self._may_use("keyboard-interactive")
        return (
            f"{self._config.name} accepted none of your keys"
            + (", and no password was given. Run from a terminal, or add" if asks else ". Add")
            + " a key with ssh-copy-id, ssh-add or IdentityFile in ~/.ssh/config."
        )

    def _keys(self, held: ExitStack) -> Iterator[paramiko.PKey]:
        """Those that need no passphrase come first."""
        files = [file for file in self._config.identities if file.is_file()]
        public = {file: _public_half(file) for file in files}
        in_agent = {key.get_base64(): key for key in self._agent_keys(held)}
        locked = []
        for file in files:
            if key := in_agent.pop(public[file], None) or self._unlocked.get(file):
                yield key
                continue
            try:
                key = read_key(file)
            except TypeError:  # How the cryptography package says that it is encrypted.
                locked.append(file)
            except UNUSABLE_KEY:
                self._settings.notify(f"{file} is not a key that can be used here.")
            else:
                yield key
        if not self._config.identities_only:
            yield from in_agent.values()
        for file in locked:
            yield from self._unlock(file)

    def _unlock(self, file: Path) -> Iterator[paramiko.PKey]:
        for _ in range(TRIES):
            if not (passphrase := self._settings.ask_password(f"Passphrase for {file}")):
                return
            with suppress(*UNUSABLE_KEY):
                self._unlocked[file] = read_key(file, passphrase.encode())
                break
        else:
            self._settings.notify(f"That passphrase does not open {file}.")
            return
        yield self._unlocked[file]

    def _agent_keys(self, held: ExitStack) -> tuple[paramiko.PKey, ...]:
        with suppress(OSError, paramiko.SSHException):
            if self._config.agent == "none":
                return ()
            if self._config.agent is None or not UNIX:  # On Windows, agents share one named pipe.
                agent = paramiko.Agent()
                held.callback(agent.close)
                return agent.get_keys()
            connection = held.enter_context(socket.socket(UNIX))
            connection.connect(self._config.agent)
            return NamedAgent(connection).get_keys()
        return ()


def _public_half(file: Path) -> str:
    with suppress(OSError, ValueError, IndexError):
        public = file if file.suffix == ".pub" else Path(f"{file}.pub")
        return public.read_bytes().split()[1].decode()
    return ""


def _shown(prompt: str) -> str:
    """The server wrote it, and it goes to a terminal."""
    return "".join(filter(str.isprintable, prompt))[:200].rstrip(": ")
