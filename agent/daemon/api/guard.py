"""Decides who may talk to the server, before any route sees the request."""

import re
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port, since a forwarded one may differ from ours.
LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?", re.IGNORECASE)
WITHOUT_DATA = re.compile(r"/|/openapi\.json|/static/[\w-]+\.\w+")
PAGE_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)
DATA_POLICY = "sandbox; default-src 'none'; frame-ancestors 'none'"
ALWAYS = {
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cross-origin-resource-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "cache-control": "no-store",
}


class Guard:
    """There is no cookie: a browser would send it to every other port of this host too."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self.app, self._token = app, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                policy = PAGE_POLICY if scope["path"] == "/" else DATA_POLICY
                MutableHeaders(scope=message).update({**ALWAYS, "content-security-policy": policy})
            await send(message)

        refusal = None if scope["type"] == "lifespan" else self._refusal(HTTPConnection(scope))
        if refusal and scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await (refusal or self.app)(scope, receive, send_with_headers)

    def _refusal(self, request: HTTPConnection) -> JSONResponse | None:
        host = request.headers.get("host", "")
        if not LOOPBACK_HOST.fullmatch(host):
            return JSONResponse({"detail": "Use 127.0.0.1 or localhost as the host."}, 403)
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return JSONResponse({"detail": "Requests from other sites are refused."}, 403)
        reading = request.scope.get("method") in ("GET", "HEAD")
        if reading and WITHOUT_DATA.fullmatch(request.scope["path"]):
            return None
        if not secrets.compare_digest(_offered_token(request).encode(), self._token):
            detail = "The token is missing or out of date. `longdesk serve` prints a link with it."
            return JSONResponse({"detail": detail}, 401, {"www-authenticate": "Bearer"})
        return None


def _offered_token(request: HTTPConnection) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token if scheme.lower() == "bearer" else request.query_params.get("token", "")
