"""Failures, sorted by who can fix them."""


class LongdeskError(Exception):
    """Shown to the user as one line, which names the cause and, where there is one, the fix."""


class UsageError(LongdeskError):
    """The user's input or settings are wrong."""


class MachineError(LongdeskError):
    """The machine could not do its job."""


class MachineLost(MachineError):
    """The machine or its display is gone. Starting it again may help."""


class ProviderError(LongdeskError):
    """The model cannot be used for now: a refused key, a spent balance, a long outage."""


class ToolError(Exception):
    """A tool call that failed in a way the model can understand and work around."""


class GuestFault(MachineError, ToolError):
    """One operation failed. A model can work around it; anywhere else it is the machine's fault."""


class Interruption(Exception):
    """Work must be put down. Never a fault of the tool or backend that it passes through."""


class Stopped(Interruption):
    """The user stopped the run."""


class BudgetExhausted(Interruption):
    """The run has spent what it was allowed."""
