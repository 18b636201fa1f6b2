"""Entering text that is only for certain sites: it leaves the host once its field is approved."""

from typing import Any

from pydantic import BaseModel

from longdesk.core.errors import ToolError
from longdesk.core.secrets.sites import Bound
from longdesk.core.text import in_quotes
from longdesk.vm.computer.controls.surface import Control
from longdesk.vm.computer.controls.web.page import ACTION_S
from longdesk.vm.computer.windows import Window
from longdesk.vm.link import Link, Reply


class Field(BaseModel):
    document: str
    origin: str
    """Of its own frame."""
    password: bool
    sends_to: list[str]


def entrust(link: Link, window: Window, control: Control | None, text: Bound) -> None:
    """In place of a control's value, or with no control at the caret."""
    name = in_quotes(control.name, 10_000) if control and control.name else "The field"

    def call(op: str, **arguments: Any) -> Reply:
        where: dict[str, Any] = {"window": window.model_dump(), "name": name}
        return link.call(f"browser.entrusting.{op}", timeout=ACTION_S, **where, **arguments)

    field = call("choose", control=control.id if control else "").parsed(Field, "browser")
    if why := text.objection(field.origin, password=field.password, sends_to=field.sends_to):
        raise ToolError(f"Nothing was done: {why}")
    call("put", field=field.model_dump(), value=text.spell(), replace=bool(control))
