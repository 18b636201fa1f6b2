"""The manager: it plans from the ledger, and has no handle to the machine."""

from longdesk.agent.journal.decision import Decision
from longdesk.agent.ledger import Ledger
from longdesk.agent.loop import briefs
from longdesk.core.errors import ToolError
from longdesk.core.role import Role, read_prompt
from longdesk.core.tool import Params, Tool, Toolbox, ToolResult

ROLE = Role("manager", read_prompt(__name__), "decide", Decision)


class ReadAudit(Params):
    round: int


def manager_tools(ledger: Ledger) -> Toolbox:
    def read_audit(asked: ReadAudit) -> ToolResult:
        if not any(audit.round == asked.round for audit in ledger.audits):
            raise ToolError(f"Round {asked.round} has no audit. There are {len(ledger.rounds)}.")
        return ToolResult(briefs.account_of_round(ledger, asked.round))

    description = "Read an earlier round in full: its contract, changed files and audit."
    return Toolbox([Tool("read_audit", description, ReadAudit, read_audit)])
