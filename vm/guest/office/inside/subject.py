"""The document that a script works on, from its opening to the account of what became of it.

An open document is saved only by the script, and keeps the edits of one that fails. Any other is
saved if the script edited it and succeeded, unless it wrote a copy or the file is plain text.

The edits are one step in the undo history, which misses some, such as `setDataArray` on empty
cells. Only `revert()` is exact.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from . import files
from .api import CALC, Problem, arguments_of, css, implementing, kind_of, path_of
from .edits import Edits
from .entry import leave_text_box, typed_cell

NEEDS_LAYOUT = re.compile("Controller|ispatch|Page|Size|update|refresh|Export|pdf|png|jpg")
"""While a text's view is locked, its pages are not laid out again."""

_numbers = count(1)


class Watcher(implementing("document.XDocumentEventListener", "util.XCloseListener")):  # type: ignore[misc]
    """Hears what the script does with the document, by whichever method.

    It listens for events only during a call that may save. LibreOffice sends them while it holds
    its own lock, and a script that drops an object waits for that lock while it holds Python's.
    """

    saved = copied = closed = False

    def __init__(self, edits: Edits) -> None:
        self._edits = edits

    def documentEventOccured(self, event: Any) -> None:
        if event.EventName in ("OnSaveDone", "OnSaveAsDone", "OnSaveToDone", "OnCopyToDone"):
            self.note_writing(copy=event.EventName.endswith("ToDone"))

    def note_writing(self, *, copy: bool) -> None:
        self.copied = copy
        if not copy:
            self.saved = True
            self._edits.forget()

    def queryClosing(self, event: Any, takes_over: bool) -> None:
        is_hidden = arguments_of(event.Source).get("Hidden")
        edited = event.Source.isModified() if self._edits.unseen else self._edits.possible
        if edited and not (is_hidden and self.copied):
            raise css.util.CloseVetoException("Save it first. It need not be closed.", None)
        if event.Source.isModified() and not is_hidden:
            raise css.util.CloseVetoException("It has unsaved changes, so it stays open.", None)

    def notifyClosing(self, event: Any) -> None:
        self.closed = True

    def disposing(self, event: Any) -> None:
        pass


@dataclass
class Account:
    notes: list[str] = field(default_factory=list)
    failed: bool = True
    unsaved: bool = False
    missing_app: str = ""


class Subject:
    def __init__(self, path: str, script: str, outdated: bool, account: Account) -> None:
        self._needs_layout = NEEDS_LAYOUT.search(script)
        self.path, self.document = path, files.find_open(path)
        self._was_open, self._account = self.document is not None, account
        self.edits = Edits(script, self.hearing_saves)
        self.edits.may_discard = not self._was_open
        self._watcher, self._held = Watcher(self.edits), ExitStack()
        self._undo_title = f"Script {next(_numbers)}"
        self._new = [each for each in (Path(path), *Path(path).parents) if not each.exists()]
        if not self._was_open:
            self.document = files.create(path) if self._new else files.load(path)
            self._made_ns = os.stat(path).st_ctime_ns
        elif cell := typed_cell(self.document):
            raise Problem(
                f"{cell} is being typed in, and would overwrite the script's work. That must be "
                "finished or cancelled on the screen first."
            )
        else:
            leave_text_box(self.document)
        self._had_changes = self.document.isModified()
        self._hold()
        self._outdated = outdated and not self._new
        if self._outdated and self._had_changes:
            account.notes.append("A command had changed its file behind the window.")
        elif self._outdated:
            self.revert()
            account.notes.append("A command had changed its file, so that was read again first.")

    def _hold(self) -> None:
        document, held = self.document, self._held
        self._listen(document)
        # Drawing each edit is slow. But a locked view also puts off the mark of changes.
        if not self.edits.unseen and (kind_of(document) == CALC or not self._needs_layout):
            document.lockControllers()
            held.callback(document.unlockControllers)
        if self._was_open:
            document.UndoManager.enterUndoContext(self._undo_title)
            held.callback(document.UndoManager.leaveUndoContext)

    def _listen(self, document: Any) -> None:
        document.addCloseListener(self._watcher)
        self._held.callback(document.removeCloseListener, self._watcher)
        if self.edits.unseen:  # Then any call may save.
            self._held.enter_context(self.hearing_saves())

    @contextmanager
    def hearing_saves(self) -> Iterator[None]:
        document, closed = self.document, suppress(css.lang.DisposedException)
        with closed:
            document.addDocumentEventListener(self._watcher)
        try:
            yield
        finally:
            with closed:
                document.removeDocumentEventListener(self._watcher)

    def _let_go(self) -> None:
        with suppress(Exception):  # The script may have closed it, or cleared its history.
            self._held.close()

    def save(self) -> None:
        files.save(self.document, outdated=self._outdated and not self._watcher.saved)
        self._watcher.note_writing(copy=False)

    def save_to(self, path: str, options: dict[str, Any]) -> None:
        files.save_to(self.document, path, **options)
        self._watcher.note_writing(copy=path_of(self.document) != path)

    def undo(self) -> None:
        self._let_go()
        self.edits.possible = True
        try:
            self.document.UndoManager.undo()
        finally:
            self._hold()

    def revert(self) -> None:
        old, arguments = self.document, arguments_of(self.document)
        options = {name: arguments[name] for name in ("FilterOptions",) if name in arguments}
        frame = old.getCurrentController().getFrame() if self._was_open else None
        path, modified = path_of(old), old.isModified()
        self._let_go()
        files.clear_mark(old)
        try:
            self.document = files.load(path, frame, **options)
        except Problem:
            old.setModified(modified)
            raise
        else:
            self._had_changes = self._outdated = False
            self.edits.forget()
            if not frame:
                files.close(old)
        finally:
            self._hold()

    def finish(self) -> None:
        self._let_go()
        if self._watcher.closed:
            state = "Saved and closed." if self._watcher.saved else "Closed unchanged."
        else:
            self._correct_the_mark()
            if (path := path_of(self.document)) != self.path and self._watcher.saved:
                self._account.notes.append(f"The document's file is now {path}.")
            if self.document.isReadonly() and self.edits.possible:
                self._account.failed = True
                self._account.notes.append("It is read-only or locked, so it takes no changes.")
            state = self._leave_open() if self._was_open else self._close()
        if self._new and not (self._was_open or self._has_written_new()):
            self._remove_new()
            state = f"There is no file {self.path}, and none was made."
            self._account.unsaved = not (self._watcher.saved or self._watcher.copied)
        self._account.notes.append(state)

    def _correct_the_mark(self) -> None:
        document, saved = self.document, self._watcher.saved
        still_unsaved = self._had_changes and not (saved or self.edits.possible)
        edited = self.edits.certain and not (self.edits.elsewhere or document.isReadonly())
        if edited or still_unsaved:
            document.setModified(True)
        elif not self.edits.possible and (saved or not (self._had_changes or self._has_undo())):
            files.clear_mark(document)

    def _has_undo(self) -> bool:
        history = self.document.UndoManager
        return self._was_open and self._undo_title in history.getAllUndoActionTitles()[:1]

    def _leave_open(self) -> str:
        document, saved = self.document, self._watcher.saved
        if not document.isModified():
            return "Saved. The window and the file agree." if saved else "Nothing is unsaved."
        self._account.unsaved = True
        if kind_of(document) == CALC:
            document.calculate()
        if not self._account.failed:
            return "NOT saved: the open document has changes that are not in its file. Use save()."
        state = "NOT saved. What the script did before it ended is still in the open document"
        if saved or not self._had_changes:
            return f"{state}; revert() goes back to the file."
        if self._has_undo():
            return f"{state}, beside earlier unsaved work; undo() takes back most kinds of edit."
        return f"{state}, beside earlier unsaved work."

    def _close(self) -> str:
        """Nobody could save it later, so it is saved now or the loss is told."""
        document, saved, account = self.document, self._watcher.saved, self._account
        as_it_was = "as the script last saved it" if saved else "unchanged"
        try:
            if not (self.edits.possible and document.isModified()):
                return "Saved." if saved else "The file is unchanged."
            account.unsaved = True
            if account.failed:
                return f"NOT saved: its edits are dropped, and the file is {as_it_was}."
            if self._watcher.copied:
                return f"The edits went to the copy alone: {self.path} is {as_it_was}."
            if files.is_plain_text(document) and not self._new:
                raise Problem("Only save() rewrites a text file, in which 1.50 may become 1.5.")
            files.save(document)
            self._watcher.saved, account.unsaved = True, False
            return "Saved."
        except Problem as problem:
            account.failed = True
            return f"NOT saved, and the edits are dropped. {problem}"
        finally:
            files.close(document)

    def _has_written_new(self) -> bool:
        return os.path.exists(self.path) and os.stat(self.path).st_ctime_ns != self._made_ns

    def _remove_new(self) -> None:
        with suppress(OSError):
            os.unlink(self.path)
            for folder in self._new[1:]:
                folder.rmdir()
