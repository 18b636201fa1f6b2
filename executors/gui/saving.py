"""Tells when a document has been saved, which LibreOffice's title never shows."""

from contextlib import suppress

from longdesk.core.errors import ToolError
from longdesk.executors.surroundings import state
from longdesk.vm.computer import Computer
from longdesk.vm.computer.office import Document


class Saving:
    def __init__(self, computer: Computer) -> None:
        self._computer = computer
        self._told: list[tuple[str, float]] | None = None

    def news(self) -> str:
        """Nothing at first, when the opening has told it."""
        with suppress(ToolError):
            now = list(map(self._standing, self._computer.office.documents().documents))
            earlier, self._told = self._told, now
            if earlier is not None:
                return "\n".join(f"Document {each[0]}" for each in now if each not in earlier)
        return ""

    def _standing(self, document: Document) -> tuple[str, float]:
        """One turn may both edit and save it, and then only its file's time tells."""
        written = self._computer.files.stat(document.path).mtime if document.path else 0.0
        return state(document), written
