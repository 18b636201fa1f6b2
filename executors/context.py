"""What an executor's tools are built from."""

from collections.abc import Callable
from dataclasses import dataclass, field

from longdesk.core.vision import Vision
from longdesk.vm.computer import Computer


@dataclass(frozen=True)
class ExecutorContext:
    computer: Computer
    tag: str
    """Marks the processes that this episode starts, so that they alone can be ended."""
    vision: Vision = field(default_factory=Vision)
    on_output: Callable[[str], None] = lambda text: None
    """Given a running command's output as it comes, for live views."""
