"""Each role's tools, as a model is given them on a Linux desktop."""

from typing import Any
from unittest.mock import MagicMock

from longdesk.agent.loop import manager
from longdesk.auditors import role as auditor
from longdesk.auditors.tools import AuditorTools
from longdesk.core.role import TITLES, Role
from longdesk.core.tool import Toolbox
from longdesk.executors import cli, gui
from longdesk.executors.context import ExecutorContext
from scripts.reference.markdown import Blocks, prose
from scripts.reference.schemas import Tables


def page() -> Blocks:
    yield "These are the words that the models read. A role's last tool ends its episode."
    tables = Tables()
    for role, toolbox in _roles():
        title = TITLES[role.name]
        yield f"## The {title}"
        for tool in toolbox.tools:
            yield f"### {title}: {tool.name}"
            yield "<br>".join(map(prose, tool.description.splitlines()))
            yield tables.fields(tool.schema)
        yield f"### {title}: {role.closing_tool}"
        yield tables.described(role.result.model_json_schema())
    yield from tables.named_types()


def _roles() -> list[tuple[Role[Any], Toolbox]]:
    """No tool is called, so the machine only has to say what kind it is."""
    computer = MagicMock(system="linux", has_shell=True, has_windows=True, slowness=1)
    computer.desktop().size.return_value = 1280, 800
    context = ExecutorContext(computer, tag="")
    return [
        (manager.ROLE, manager._tools(MagicMock())),
        (gui.ROLE, gui.TOOLS(context)),
        (cli.ROLE, cli.TOOLS(context)),
        (auditor.ROLE, AuditorTools(MagicMock(computer=computer), (), MagicMock())),
    ]
