"""Sets up and scores tasks that check only commands and files, with nothing more to install."""

from longdesk.agent.jobs.builtin.evaluator import BuiltinEvaluator
from longdesk.agent.jobs.builtin.plan import local_files, problems, unsupported

__all__ = ["BuiltinEvaluator", "local_files", "problems", "unsupported"]
