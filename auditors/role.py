"""The auditor: it looks, and can do nothing else."""

from longdesk.core.audit import Verdict
from longdesk.core.role import Role, read_prompt

ROLE = Role("auditor", read_prompt("longdesk.auditors"), "verdict", Verdict)
