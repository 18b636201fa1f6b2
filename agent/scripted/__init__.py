"""A stand-in for a model provider: scripted replies behind the real wire format and its rules."""

from longdesk.agent.scripted.script import Reply, Script, ScriptedRequest, in_order
from longdesk.agent.scripted.server import ScriptedServer
from longdesk.core.tool import ToolCall

__all__ = ["Reply", "Script", "ScriptedRequest", "ScriptedServer", "ToolCall", "in_order"]
