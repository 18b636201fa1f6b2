"""How a guest's paths are spelt on the host: absolute, and with placeholders for secrets."""

from typing import TypeVar

from longdesk.core.errors import ToolError
from longdesk.core.secrets import Secrets
from longdesk.vm.paths import absolute

T = TypeVar("T")


class Paths:
    def __init__(self, home: str, working_folder: str, secrets: Secrets) -> None:
        self._home, self._working_folder, self.secrets = home, working_folder, secrets
        self._encoded: dict[str, str] = {}
        """The real paths that hold an encoded secret, which no placeholder can give back."""

    def absolute(self, path: str, folder: str = "") -> str:
        """As the guest spells it. A relative one starts at `folder`, if one is given."""
        if "\0" in path:
            raise ToolError("A path cannot hold a NUL character.")
        return absolute(self.reveal(path), self._home, self.reveal(folder) or self._working_folder)

    def reveal(self, path: str) -> str:
        if not self.secrets.values:
            return path
        return self._encoded.get(path) or self.secrets.reveal(path)

    def hide(self, path: str) -> str:
        if not self.secrets.values:
            return path
        hidden = self.secrets.hide(path)
        if hidden != path and self.secrets.reveal(hidden) != path:
            self._encoded[hidden] = path
        return hidden

    def hide_keys(self, by_path: dict[str, T]) -> dict[str, T]:
        if not self.secrets.values:
            return by_path
        return {self.hide(path): value for path, value in by_path.items()}
