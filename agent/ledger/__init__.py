"""What is known of a run: a pure function of its journal."""

from longdesk.agent.ledger.ledger import Ledger
from longdesk.agent.ledger.records import Record
from longdesk.agent.ledger.rounds import Audit, Round

__all__ = ["Audit", "Ledger", "Record", "Round"]
