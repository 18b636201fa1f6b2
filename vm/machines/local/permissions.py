"""macOS's permissions. Without them a screenshot shows only the wallpaper, and input is dropped."""

import os
import sys
from pathlib import Path

from longdesk.core.errors import UsageError

GUARDED_FOLDERS = ("Desktop", "Documents", "Downloads")


def require() -> None:
    """Has the system ask for each now, rather than halfway through a run that nobody watches."""
    if sys.platform == "darwin":
        import ApplicationServices as Access
        import Quartz

        ask = {Access.kAXTrustedCheckOptionPrompt: True}
        granted = {
            "Screen Recording": Quartz.CGPreflightScreenCaptureAccess()
            or Quartz.CGRequestScreenCaptureAccess(),
            "Accessibility": Access.AXIsProcessTrustedWithOptions(ask),
            "Files and Folders > Desktop": "Desktop" not in closed_folders(),
        }
        if missing := [name for name, has in granted.items() if not has]:
            raise UsageError(
                f"macOS must allow the app that runs longdesk, such as Terminal: "
                f"{', '.join(missing)}. Switch it on for each in System Settings > Privacy & "
                "Security, then quit that app and open it again."
            )


def closed_folders() -> list[str]:
    """On macOS, the first look into each waits for the user's answer."""
    closed = []
    for name in GUARDED_FOLDERS if sys.platform == "darwin" else ():
        try:
            os.listdir(Path.home() / name)
        except PermissionError:
            closed.append(name)
        except OSError:
            continue
    return closed
