"""Compiles a script so that it tells when it may have edited a document.

LibreOffice's own mark errs both ways. Reading a chart's title sets it, while a change to a
paragraph style, a slide's notes or the format of a few words on a slide does not.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from .main_thread import on_main_thread

FILE, HOOK = "<script>", "__edits__"
HARMLESS = re.compile(
    r"(get|has|is|supports|query|create|next|find|compute|compare|go|collapse|jump|screen|select"
    r"|store|load|close|dispose|calculate|(un)?lock|_).*|(add|remove)ActionLock"
    r"|(set)?(Search.*|ActiveSheet|CurrentPage|SourceDocument|Modified)"
)
MAY_SAVE = re.compile(r"store(Self|(As|To)URL)?|dispatch|executeDispatch")
EMBEDDED = re.compile(r"[gs]etVisualAreaSize|changeState|doVerb|getPreferredVisualRepresentation")
"""An embedded object's methods. They take two locks, in the other order than the layout does."""
OTHER_CODE = re.compile(r"\b(exec|eval|invoke|runpy|importlib|methodcaller|sys\.path)\b")


class Edits:
    """Since the document was last saved."""

    def __init__(self, script: str, hearing: Callable[[], AbstractContextManager[None]]) -> None:
        self._hearing = hearing
        self.unseen = bool(OTHER_CODE.search(script))
        """It runs code that is not compiled here, so the document's own mark is all there is."""
        self.may_discard = False
        self.last_object: Any = None
        self.elsewhere = False
        """It has had another document at hand, so the edits may be to that one."""
        self.forget()

    def forget(self) -> None:
        self.possible, self.certain = self.unseen, False

    def discarding(self, target: Any) -> Any:
        if self.may_discard:
            self.forget()
        return target

    def reaching(self, target: Any) -> Any:
        self.elsewhere = True
        return target

    def calling(self, target: Any) -> Any:
        self.possible |= type(target).__name__ == "pyuno"
        return target

    def setting(self, target: Any) -> Any:
        if type(target).__name__ == "pyuno":
            self.possible = self.certain = True
            self.last_object = target
        return target

    def saving(self, method: Any) -> Any:
        def heard(*arguments: Any) -> Any:
            with self._hearing():
                return method(*arguments)

        return heard if type(method).__name__ == "PyUNO_callable" else method

    def embedded(self, method: Any) -> Any:
        return lambda *arguments: on_main_thread(lambda: method(*arguments))

    def setattr(self, target: Any, name: str, value: Any) -> None:
        setattr(target if HARMLESS.fullmatch(name) else self.setting(target), name, value)

    def getattr(self, target: Any, name: str, *default: Any) -> Any:
        if kind := _kind(name, stored=False):
            getattr(self, kind)(target)
        found = getattr(target, name, *default)
        return getattr(self, wrapper)(found) if (wrapper := _wrapper(name)) else found


def _kind(name: str, *, stored: bool) -> str:
    """UNO's methods start with a small letter, and its properties with a capital."""
    if name in ("loadComponentFromURL", "getComponents", "Components"):
        return "reaching"
    if HARMLESS.fullmatch(name) or (name[:1].isupper() and not stored):
        return ""
    return "setting" if stored or name.startswith("set") else "calling"


def _wrapper(name: str) -> str:
    return "saving" if MAY_SAVE.fullmatch(name) else "embedded" * bool(EMBEDDED.fullmatch(name))


class Reporting(ast.NodeTransformer):
    def _through(self, kind: str, target: ast.expr) -> ast.expr:
        hook = ast.Attribute(ast.Name(HOOK, ast.Load()), kind, ast.Load())
        return ast.copy_location(ast.Call(hook, [target], []), target) if kind else target

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        kind = _kind(node.attr, stored=not isinstance(node.ctx, ast.Load))
        node.value = self._through(kind, node.value)
        return self._through(_wrapper(node.attr) * isinstance(node.ctx, ast.Load), node)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        node.value = self._through("setting" * (not isinstance(node.ctx, ast.Load)), node.value)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        method, values = node.func, [getattr(each, "value", None) for each in node.args]
        if isinstance(method, ast.Attribute) and (method.attr, values) == ("setModified", [False]):
            method.value = self._through("discarding", method.value)
        return node

    def visit_MatchValue(self, node: ast.AST) -> ast.AST:
        return node  # A pattern cannot hold a call.

    visit_MatchClass = visit_MatchValue


def compiled(script: str) -> list[Any]:
    """A last line that is an expression comes apart, so that its value can be shown."""
    tree = ast.fix_missing_locations(Reporting().visit(ast.parse(script, FILE)))
    parts = [(tree, "exec")]
    if tree.body and isinstance(tree.body[-1], ast.Expr):
        parts.append((ast.Expression(tree.body.pop().value), "eval"))
    return [compile(part, FILE, mode, dont_inherit=True) for part, mode in parts]
