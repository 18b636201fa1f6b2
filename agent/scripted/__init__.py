"""A stand-in for a model provider: scripted replies behind the real wire format and its rules.

It speaks Messages (also as the three clouds wrap it), Chat Completions and Responses, simulates
Anthropic's prompt cache, and has models with the quirks of other servers. Its rules come from each
provider's SDK, source, documentation and users' error reports.

    with ScriptedServer(lambda request: Reply([ToolCall("bash", {"command": "date"})])) as server:
        os.environ.update(server.environment())
"""

from longdesk.agent.scripted.script import Reply, Script, ScriptedRequest, in_order
from longdesk.agent.scripted.server import ScriptedServer
from longdesk.core.tool import ToolCall

__all__ = ["Reply", "Script", "ScriptedRequest", "ScriptedServer", "ToolCall", "in_order"]
