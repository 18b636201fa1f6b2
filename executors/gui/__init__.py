"""The executor that works through the screen, mouse and keyboard."""

from longdesk.core.contract import Report
from longdesk.core.role import Role, read_prompt
from longdesk.executors.gui.tools import GuiTools

ROLE = Role("gui", read_prompt(__name__), "report", Report)
TOOLS = GuiTools

__all__ = ["ROLE", "TOOLS", "GuiTools"]
