"""What an executor's tools are built from."""

from collections.abc import Callable
from dataclasses import dataclass, field

from longdesk.core.secrets import Secrets
from longdesk.core.vision import Vision
from longdesk.vm.computer import Computer


@dataclass(frozen=True)
class ExecutorContext:
    computer: Computer
    tag: str
    """Marks the processes that this episode starts, so that they alone can be ended."""
    vision: Vision = field(default_factory=Vision)
    secrets: Secrets = field(default_factory=Secrets)
    on_output: Callable[[str], None] = lambda text: None
    """Given a running command's output as it comes, for live views."""

    def __post_init__(self) -> None:
        if self.secrets.values and not self.computer.secrets.values:
            object.__setattr__(self, "computer", self.computer.with_secrets(self.secrets))
