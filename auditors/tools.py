"""The auditor's three tools. None of them can change the machine."""

from collections.abc import Callable
from typing import Any

from longdesk.auditors.observer import Observer
from longdesk.auditors.screen import Look, LookAtPicture
from longdesk.core.tool import Content, Params, Tool, Toolbox, ToolResult
from longdesk.documents.tool import READ_FILE, ReadVersion


class ListProcesses(Params):
    pass


class AuditorTools(Toolbox):
    def __init__(
        self, observer: Observer, evidence: Content, show_step: Callable[[int], ToolResult]
    ) -> None:
        self._observer, self._evidence, self._show_step = observer, evidence, show_step
        running = "List programs, with their windows and ports."
        looking = Look if observer.computer.has_windows else LookAtPicture
        tools: list[Tool[Any]] = [
            Tool("screenshot", "Look at the screen.", looking, self._look),
            Tool("read_file", READ_FILE, ReadVersion, observer.read),
            Tool("list_processes", running, ListProcesses, lambda _: observer.list_processes()),
        ]
        super().__init__(tools if observer.computer.has_shell else tools[:1])

    def opening(self) -> Content:
        return self._evidence

    def _look(self, asked: LookAtPicture) -> ToolResult:
        if asked.step is not None:
            return self._show_step(asked.step)
        return self._observer.look(Look(**dict(asked)))
