"""Values that executors may use by name but that no model or record may hold."""

from longdesk.core.secrets.values import Secrets, placeholder

__all__ = ["Secrets", "placeholder"]
