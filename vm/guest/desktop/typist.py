"""Gets text into the focused app exactly: by keys where keys are right, else by pasting.

Keys are wrong for characters that the layout lacks, slow for long text, and changed on the way
by apps that indent, correct or complete what is typed.

Text areas and completions are known through accessibility. Without it, a tab may move the focus and
an editor may indent. AutoCorrect still acts on a secret, and on a cell that a click leaves.
"""

from __future__ import annotations

import re

from ..operations import Pace, Refusal
from .activity import ACTIVITY
from .focus import Focus, focus_in
from .patience import PatientWindows
from .portable import Manner
from .quirks import BUSY_APP_S, Quirks
from .typists_tools import Content, Lender, MappedKeyboard

LONG_RUN = 100
DIALOG_TIMER_S = 0.2
KEYS_BETWEEN_CHECKS = 200
PAGE_KEY_S = 0.02
"""A page's script may tidy a field a moment after each key, and move the caret as it does."""
PAGE_TREE_S = 0.6
"""A browser's accessibility tree follows its page only after a while."""
MOST_REBOUND = 300
"""Each symbol that is put on a spare key holds up the window manager for a moment."""
SEPARATORS = {"\t": "Tab", "\n": "Return"}
PLACEHOLDER = "&"
"""On a plain or shifted key in Latin layouts, and never the cue for a correction."""


class Typist:
    def __init__(
        self,
        keyboard: MappedKeyboard,
        selections: Lender | None,
        windows: PatientWindows,
        pace: Pace,
        manner: Manner,
    ) -> None:
        self._keyboard, self._selections, self._pace = keyboard, selections, pace
        self._windows, self._private, self._manner = windows, manner.private, manner
        self._window = windows.active()
        self._app = Quirks(self._window.app if self._window else "")
        traits = windows.traits(self._window.id) if self._window else []
        self._in_dialog, self._in_chooser = "dialog" in traits, "chooser" in traits
        self._saved: dict[str, Content] = {}
        self._pastes, self._in_grid = selections is not None, False

    def type(self, text: str) -> None:
        after_text = self._manner.after_text
        body = text.removesuffix("\n")  # a last newline is a real Enter: it may send or search
        pieces = [body] if self._takes_whole(body) else re.split(r"([\t\n])", body)
        pieces = [piece for piece in (*pieces, text[len(body) :]) if piece]
        try:
            for piece, after in zip(pieces, [*pieces[1:], None]):
                if piece in SEPARATORS:
                    self._move_on(piece, after_text)
                elif self._app.is_sheet:
                    self._fill_cell(piece, leaving=after is not None)
                else:
                    self._enter(piece)
                    self._let_dialog_catch_up()
                    self._drop_completion(piece)
                after_text = piece[-1] not in SEPARATORS
        finally:
            for name, content in self._saved.items():
                assert self._selections
                self._selections.hold(name, content, self._pace.regardless())

    def _focus(self) -> Focus:
        if self._app.is_terminal or self._app.is_sheet:  # searching a sheet would hang it
            return Focus()
        self._let_app_catch_up()
        return focus_in(self._window, self._pace)

    def _takes_whole(self, body: str) -> bool:
        """In a text area, tabs and newlines are text. Elsewhere they move on to the next field."""
        if len(body) < 2 or not SEPARATORS.keys() & set(body) or self._private:
            return False
        return self._focus().is_text_area

    def _move_on(self, separator: str, after_text: bool) -> None:
        """The focus may move only after a while, and keys that come sooner would go astray.

        Ending a cell's text moves on at once. The first text may have gone to the Name Box.
        """
        if self._in_dialog and separator == "\n":
            with self._windows.answering(self._pace):
                # In a browser's chooser, Enter is Cancel. This is the key of Open.
                opens = after_text and self._in_chooser and self._app.is_browser
                self._keyboard.tap(*(["Alt_L", "o"] if opens else ["Return"]))
                self._keyboard.flush()
        elif after_text and self._app.corrects:
            self._move_on_uncorrected(separator)
        else:
            self._press(separator)
        if not (self._app.is_terminal or (self._in_grid and after_text)):
            self._let_app_catch_up()
        self._in_grid = self._app.is_sheet

    def _move_on_uncorrected(self, separator: str) -> None:
        """Tab and Enter have LibreOffice correct the word before the caret."""
        focus, tap = self._focus(), self._keyboard.tap
        if self._app.is_sheet:
            tap("Control_L", "a")  # it leaves a cell alone while its text is selected
            self._let_app_catch_up()
        elif focus.in_cell and separator == "\t":
            tap("Home")
            self._let_app_catch_up()
        elif focus.lines > 1 and separator == "\t" and self._paste(separator):
            return
        elif focus.lines > 1 and self._paste("\n" + PLACEHOLDER):
            # Only a real Enter gives the next paragraph its style. It ends a spare one instead.
            for name in "Return", "Left", "BackSpace", "BackSpace", "Right":
                tap(name)
            return
        self._press(separator)

    def _drop_completion(self, typed: str) -> None:
        """Such as an address bar's, which Enter would accept."""
        if self._focus().completes(typed):
            self._keyboard.tap("Delete")
            self._let_dialog_catch_up()
        covers = self._windows.above(self._window) if self._window and self._in_chooser else []
        if any(cover.popup for cover in covers):  # its suggestions would swallow Open
            self._keyboard.tap("Right")  # Escape would close the dialog with them

    def _let_app_catch_up(self) -> None:
        self._keyboard.flush()
        self._wait_for_rest(self._pace)

    def _wait_for_rest(self, pace: Pace) -> None:
        if self._window and self._app.is_office:
            ACTIVITY.wait_for_rest(pace, BUSY_APP_S, insist_on=self._window.pid)
        else:
            ACTIVITY.wait_for_rest(pace)

    def _let_dialog_catch_up(self) -> None:
        """GTK's file chooser ignores Enter and Save until a timer has checked the new name."""
        if self._in_chooser:
            self._let_app_catch_up()
            self._pace.pause(DIALOG_TIMER_S)
            self._let_app_catch_up()

    def _fill_cell(self, text: str, leaving: bool) -> None:
        if self._should_paste(text):
            self._type_and_erase()  # start editing, or Calc would import the text
            self._enter(text)
        else:
            self._press(text)
            if self._app.corrects and (leaving or not text.startswith("=")):
                self._type_and_erase()  # drop the completion: Ann, not Annabel

    def _type_and_erase(self) -> None:
        self._press(PLACEHOLDER if self._keyboard.can_provide([PLACEHOLDER]) else "0")
        self._keyboard.tap("BackSpace")

    def _enter(self, text: str) -> None:
        watched = self._app.is_browser or self._should_paste(text)
        focus = self._focus() if watched else Focus()
        if self._should_paste(text):
            known = focus.described or self._app.is_terminal or self._app.is_office
            if not known and self._keyboard.can_provide(_keys(text[0])):
                self._press(text[0])  # in Tk, a key replaces the selected text and a paste does not
                text = text[1:]
            if not text or (self._paste(text) and not self._was_refused(text, focus)):
                return
        if not self._keys_can_give(text):
            raise Refusal("No key gives some of this text, and nothing here takes it as a paste.")
        is_field = focus.lines or self._in_chooser or (self._app.is_browser and not focus.described)
        if not (is_field or self._keyboard.can_provide(_keys(text))):
            raise Refusal("Nothing that takes text has the focus. Click the field first.")
        if len(self._keyboard.lacks(_keys(text))) > MOST_REBOUND:
            raise Refusal("This field refuses pastes, and the text has too many symbols for keys.")
        in_page = self._app.is_browser and (focus.in_page or not focus.described)
        self._press(text, PAGE_KEY_S * (in_page and not self._in_dialog))

    def _keys_can_give(self, text: str) -> bool:
        return all(self._keyboard.can_provide([name]) for name in set(_keys(text)))

    def _was_refused(self, text: str, before: Focus) -> bool:
        """A page can look at a paste, and then throw it away."""
        if (
            not before.in_page
            or before.text is None
            or before.text[slice(*before.selected)] == text
        ):
            return False
        self._pastes = self._pace.until(lambda: self._focus() != before, PAGE_TREE_S, every=0.02)
        return not self._pastes

    def _should_paste(self, text: str) -> bool:
        if not self._pastes:
            return False
        if self._in_chooser:  # only a key opens a chooser's field for a path
            return not self._keys_can_give(text)
        if self._private:  # clipboard managers keep what they see
            return not self._keyboard.can_provide(_keys(text))
        if self._manner.at_once or len(text) > LONG_RUN or SEPARATORS.keys() & set(text):
            return True
        if self._keyboard.lacks(text):
            return True
        return self._app.would_change(text)

    def _press(self, text: str, gap: float = 0.0) -> None:
        names = _keys(text)
        while names:
            batch = self._keyboard.providable(names)
            self._keyboard.provide(batch, self._pace)
            for count, name in enumerate(batch, 1):
                self._keyboard.tap(name)
                if gap:
                    self._let_app_catch_up()
                    self._pace.pause(gap)
                if gap or count % KEYS_BETWEEN_CHECKS == 0:
                    self._let_app_catch_up()
            names = names[len(batch) :]
        self._pace.check()

    def _paste(self, text: str) -> bool:
        """False if the app did not ask for it."""
        selections, pace = self._selections, self._pace
        if not selections:
            return False
        self._keyboard.flush()
        first = not self._saved
        if first:
            self._let_app_catch_up()
            names = self._selections_to_use(selections)
            self._saved = {name: selections.save(name, pace) for name in names}
        for name in self._saved:
            selections.hold(name, selections.text(text), pace)
        if first:  # until it has heard of the change, an app pastes what it copied itself
            self._let_app_catch_up()
        reads = selections.reads  # a clipboard manager may have had its look
        self._keyboard.tap("Shift_L", "Insert")
        self._keyboard.flush()
        # Not to be cancelled: a paste that came late would insert the user's own clipboard.
        pace = pace.regardless()
        if not pace.until(lambda: selections.reads > reads, 1.0, every=0.001):
            pid = self._window.pid if self._window else None
            ACTIVITY.wait_for_rest(pace, BUSY_APP_S, insist_on=pid)
        self._wait_until_read(selections, pace)
        self._pastes = selections.reads > reads
        self._pace.check()
        return self._pastes

    def _wait_until_read(self, selections: Lender, pace: Pace) -> None:
        """Some apps ask several times for one paste."""
        for _ in range(20):
            reads = selections.reads
            self._wait_for_rest(pace)
            selections.serve()
            if selections.reads == reads:
                return

    def _selections_to_use(self, selections: Lender) -> list[str]:
        """Terminals paste PRIMARY. Editors that lose it unselect the text to be replaced."""
        selected = self._window and selections.owned_by("PRIMARY", self._window.id)
        if selected is None and self._window:
            selected = self._app.is_office or self._focus().lines > 0
        if selected and not self._app.is_terminal:
            return ["CLIPBOARD"]
        return ["CLIPBOARD", "PRIMARY"]


def _keys(text: str) -> list[str]:
    return [SEPARATORS.get(character, character) for character in text]
