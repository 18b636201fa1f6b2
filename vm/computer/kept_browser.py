"""A browser whose requests only the host answers, and that the guest's commands cannot enter."""

from dataclasses import dataclass, field

from pydantic import BaseModel

from longdesk.vm.link import Link

ORIGIN = "http://app.localhost"


class Request(BaseModel):
    id: str
    kind: str
    """Chromium's word for what asks, such as Document, Script or Fetch."""
    method: str
    url: str
    headers: dict[str, str]
    body: bytes = b""


@dataclass(frozen=True)
class Response:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    """Named in lower case."""


class KeptBrowser:
    def __init__(self, link: Link) -> None:
        self._link = link

    def start(self, path: str) -> None:
        self._link.call("browser.kept.start", path=path, timeout=90)

    def receive(self, seconds: float) -> Request | None:
        with self._link.unwatched():
            reply = self._link.call("browser.kept.receive", seconds=seconds)
        if reply.value is None:
            return None
        return reply.parsed(Request, "browser").model_copy(update={"body": reply.payload})

    def answer(self, request: Request, response: Response) -> None:
        told = {"id": request.id, "status": response.status, "headers": [*response.headers.items()]}
        with self._link.unwatched():
            self._link.call("browser.kept.answer", payload=response.body, timeout=60, **told)
