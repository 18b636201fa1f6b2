"""A dialog of Windows that asks for a password, and writes it to the file that it is given."""

import sys
from pathlib import Path

import win32con
import win32gui


def answer(dialog, message, command, _):
    if command == win32con.IDOK:
        Path(sys.argv[1]).write_text(win32gui.GetDlgItemText(dialog, 100), "utf-8")
        win32gui.EndDialog(dialog, 0)


field = win32con.WS_CHILD | win32con.WS_VISIBLE | win32con.WS_TABSTOP | win32con.ES_AUTOHSCROLL
frame = win32con.WS_POPUP | win32con.WS_VISIBLE | win32con.WS_CAPTION
template = [
    ["Password", (50, 50, 200, 40), frame],
    ["EDIT", "", 100, (10, 10, 180, 14), field | win32con.ES_PASSWORD],
]
win32gui.DialogBoxIndirect(0, template, 0, {win32con.WM_COMMAND: answer})
