"""Key names as models, xdotool, pyautogui and browsers spell them, brought to X's spelling."""

from __future__ import annotations

import re
import unicodedata

from ..operations import Refusal

_SPELLINGS = {
    "Control_L": "ctrl control ctl ctrlleft controlleft leftctrl lctrl",
    "Control_R": "ctrlright controlright rightctrl rctrl",
    "Shift_L": "shift shiftleft leftshift lshift",
    "Shift_R": "shiftright rightshift rshift",
    "Alt_L": "alt altleft leftalt lalt option opt",
    "Alt_R": "altright rightalt ralt",
    "Super_L": "super win windows winleft cmd command meta metal metaleft os",
    "Super_R": "winright metar metaright",
    "ISO_Level3_Shift": "altgr altgraph",
    "Return": "enter ret",
    "Escape": "esc",
    "BackSpace": "bksp",
    "Tab": "",
    "Delete": "del",
    "Insert": "ins",
    "Home": "",
    "End": "",
    "Page_Up": "pgup prior",
    "Page_Down": "pgdn pgdown next",
    "Left": "arrowleft leftarrow",
    "Right": "arrowright rightarrow",
    "Up": "arrowup uparrow",
    "Down": "arrowdown downarrow",
    "Caps_Lock": "caps",
    "Num_Lock": "",
    "Scroll_Lock": "",
    "Print": "printscreen prtsc prtscr prntscrn",
    "Pause": "",
    "Menu": "apps contextmenu",
    "KP_Enter": "numpadenter numenter",
    "KP_Add": "numpadadd add kpplus",
    "KP_Subtract": "numpadsubtract subtract kpminus",
    "KP_Multiply": "numpadmultiply multiply",
    "KP_Divide": "numpaddivide divide",
    "KP_Decimal": "numpaddecimal decimal",
    **{f"KP_{digit}": f"num{digit} numpad{digit}" for digit in range(10)},
    **{f"F{number}": "" for number in range(1, 25)},
    " ": "space spacebar",
    "+": "plus",
    "-": "minus dash hyphen",
    "=": "equal equals",
    ",": "comma",
    ".": "period dot",
    "/": "slash",
    "\\": "backslash",
    ";": "semicolon",
    "'": "apostrophe quote",
    "`": "grave backtick backquote",
    "~": "asciitilde tilde",
    "^": "asciicircum caret",
    "#": "numbersign hash",
    "*": "asterisk star",
    "|": "bar pipe",
    "[": "bracketleft leftbracket",
    "]": "bracketright rightbracket",
}
_CONTROLS = {"\n": "Return", "\r": "Return", "\t": "Tab", "\b": "BackSpace", "\x1b": "Escape"}
_MODIFIER = re.compile(r"(Control|Shift|Alt|Super)_[LR]|ISO_Level3_Shift")


def folded(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).lower()


_NAMES = {
    spelling: name
    for name, others in _SPELLINGS.items()
    for spelling in (folded(name), *others.split())
    if spelling
}


def unknown(name: str) -> Refusal:
    return Refusal(
        f"There is no key {name!r}. Name one key or combination, such as Return, Page_Down, F5 or "
        "ctrl+shift+t. To enter text, use type."
    )


def canonical(name: str) -> str:
    """One character, or X's name for the key. Other names are left for the keyboard to judge."""
    if len(name) == 1:
        if name not in _CONTROLS and unicodedata.category(name) in ("Cc", "Cs"):
            raise unknown(name)
        return _CONTROLS.get(name, name)
    return _NAMES.get(folded(name), name)


def is_modifier(key: str) -> bool:
    return bool(_MODIFIER.fullmatch(key))


def _split(text: str) -> list[str]:
    for separator in "+-":
        parts = [part.strip() for part in re.split(f"(?<=[^{separator}])[{separator}]", text)]
        if len(parts) > 1 and (separator == "+" or is_modifier(canonical(parts[0]))):
            return parts
    return [text]


def chord(text: str) -> list[str]:
    """The keys of `ctrl+shift+t`, in the order in which they go down."""
    keys = [canonical(part) for part in _split(text.strip() or text)]
    if not all(keys):
        raise unknown(text)
    # `ctrl+A` means the A key. Only a capital on its own asks for Shift.
    return [key.lower() if len(keys) > 1 and len(key.lower()) == 1 else key for key in keys]


def chords(text: str) -> list[list[str]]:
    """As `chord`, but `Down Down Return` is three presses, as it is for xdotool."""
    text = re.sub(r"(?<=\w) +\+ +(?=\S)", "+", text)
    text = re.sub(r"(?i)\b(page|arrow|caps|num|scroll|print|back) (?=\w\w)", r"\1", text)
    return [chord(word) for word in text.split() or [text]]
