"""Where secrets are read from: the environment, and else the system's keyring."""

import os
import threading
from concurrent.futures import Future
from contextlib import suppress

from longdesk.core.errors import UsageError

SERVICE = "longdesk"
#: How long a run waits for a locked keyring, which asks for its password on the screen.
UNLOCK_S = 60


def value_of(name: str) -> str:
    """Empty if it is in neither."""
    with suppress(UsageError):
        return os.environ.get(name) or stored(name)
    return ""


def holds(name: str) -> bool:
    """Whether a process without this one's variables would find the same value."""
    with suppress(UsageError):
        return (value := stored(name)) != "" and os.environ.get(name, "") in ("", value)
    return False


def stored(name: str) -> str:
    return _ask("get_password", name) or ""


def store(name: str, value: str) -> None:
    _ask("set_password", name, value)


def forget(name: str) -> None:
    _ask("delete_password", name)


def _ask(method: str, *arguments: str) -> str | None:
    import keyring
    from keyring.errors import KeyringLocked, NoKeyringError

    answer = Future[str | None]()

    def ask() -> None:
        try:
            answer.set_result(getattr(keyring, method)(SERVICE, *arguments))
        except Exception as error:  # noqa: BLE001  (each system's keyring has errors of its own)
            answer.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    try:
        error = answer.exception(UNLOCK_S)
    except TimeoutError:
        error = KeyringLocked()
    if error is None:
        return answer.result()
    causes = ((KeyringLocked, "it is locked"), (NoKeyringError, "none runs in this session"))
    cause = next((words for kind, words in causes if isinstance(error, kind)), error)
    raise UsageError(f"The system's keyring cannot be used: {cause}.")
