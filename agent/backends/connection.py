"""Keys, addresses and connections, as the providers' SDKs both need them."""

import os
import re
from typing import Any
from urllib.parse import urlsplit

import httpx2

from longdesk.agent.backends.adapter import ModelChoice
from longdesk.agent.backends.faults import HttpFailure, Transient
from longdesk.core.errors import UsageError

CONNECT_S, CHECK_S = 10.0, 15.0
HTTP_OPTIONS: dict[str, Any] = {
    # A step often outlasts the default of 5 s, and a new TLS handshake would slow the next one.
    "limits": httpx2.Limits(max_connections=100, keepalive_expiry=60),
    # What is meant for this machine must not leave it through the user's proxy.
    "mounts": dict.fromkeys(("all://localhost", "all://127.0.0.1", "all://[::1]")),
}
PLACEHOLDER_KEY = "no-key-needed"


def read_key(choice: ModelChoice, usual_variable: str) -> str | None:
    variable = choice.key_variable or usual_variable
    key = os.environ.get(variable, "").strip("\ufeff \t\r\n")
    if not re.fullmatch("[!-~]*", key):
        raise UsageError(f"{variable} holds a space or a character that no key has. Set it again.")
    if choice.key_variable and not key:
        raise UsageError(f"There is no key for {choice.spec}. Set {variable}.")
    return key or None


def read_base_url(choice: ModelChoice, usual_variable: str) -> str | None:
    url = (choice.base_url or os.environ.get(usual_variable, "")).strip()
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if url and not valid:
        source = "The base URL" if choice.base_url else usual_variable
        raise UsageError(f"{source} must look like http://HOST:PORT or https://HOST, not {url!r}.")
    return url or None


def time_limits(silence_seconds: float) -> dict[str, Any]:
    """Options for an SDK's client. It retries nothing: ours are shown, and can be interrupted."""
    return {"max_retries": 0, "timeout": httpx2.Timeout(silence_seconds, connect=CONNECT_S)}


def server_name(url: httpx2.URL) -> str:
    """Without any password that the URL holds."""
    return url.netloc.decode()


def read_failure(body: Any, response: httpx2.Response | None, key: str) -> HttpFailure:
    """Servers nest their error in several ways, and a gateway may send a page of HTML."""
    response = response or httpx2.Response(200)
    error = body.get("error", body) if isinstance(body, dict) else body
    if not isinstance(error, dict):
        error = {"message": error}
    message = str(error.get("message") or error.get("detail") or response.reason_phrase)
    if key:
        message = re.sub(rf"(?<!\w){re.escape(key)}(?!\w)", "[key]", message)
    return HttpFailure(
        response.status_code,
        " ".join(message.split())[:400],
        " ".join(str(error.get(name) or "") for name in ("type", "code", "details")),
        response.headers.get("retry-after", ""),
    )


def lost_connection(server: str, error: BaseException) -> Transient:
    cause = error if isinstance(error, httpx2.TransportError) else error.__cause__
    if isinstance(cause, httpx2.ReadTimeout):
        return Transient(f"{server} went silent")
    return Transient(f"The connection to {server} failed: {cause or error}")


def unreachable(server: str, error: BaseException) -> UsageError:
    return UsageError(f"{lost_connection(server, error)}. Check the network and the base URL.")
