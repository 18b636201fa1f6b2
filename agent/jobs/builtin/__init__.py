"""Sets up and scores tasks that check only commands and files, with nothing more to install.

OSWorld's own code cannot score a task that uses what only this has: Python checks, `weights`,
`vm_folder`, `local_file` or the upload of a folder.
"""

from longdesk.agent.jobs.builtin.evaluator import BuiltinEvaluator
from longdesk.agent.jobs.builtin.plan import local_files, problems, unsupported

__all__ = ["BuiltinEvaluator", "local_files", "problems", "unsupported"]
