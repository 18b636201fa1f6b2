"""A window that writes down what reaches it, in the file that it is given."""

import ctypes
import json
import sys
import tkinter

if sys.platform == "win32":
    ctypes.windll.shcore.SetProcessDpiAwareness(2)


def note(kind, event):
    with open(sys.argv[1], "a", encoding="utf-8") as log:
        log.write(json.dumps([kind, event.x_root, event.y_root, event.delta]) + "\n")


root = tkinter.Tk()
root.title("Pad é日本")
root.geometry("400x300+200+150")
root.configure(background="#ff0000")
for kind in ("Button-1", "Double-1", "Triple-1", "ButtonRelease-1", "B1-Motion", "MouseWheel"):
    root.bind(f"<{kind}>", lambda event, kind=kind: note(kind, event))
root.bind("<Shift-Button-1>", lambda event: note("Shift-Button-1", event))
root.mainloop()
