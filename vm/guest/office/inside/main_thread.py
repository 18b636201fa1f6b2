"""Does work on LibreOffice's main thread, for the calls that crash or freeze it on any other."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from .api import implementing, service

WAITING_S = 300


class Errand(implementing("awt.XCallback")):  # type: ignore[misc]
    def __init__(self, work: Callable[[], Any]) -> None:
        self._work = work
        self.outcome: Future[Any] = Future()

    def notify(self, _: Any) -> None:
        try:
            self.outcome.set_result(self._work())
        except Exception as error:  # noqa: BLE001  (the waiting thread raises it)
            self.outcome.set_exception(error)


def on_main_thread(work: Callable[[], Any]) -> Any:
    errand = Errand(work)
    service("awt.AsyncCallback").addCallback(errand, None)
    return errand.outcome.result(WAITING_S)
