"""The guest's screen, keyboard, pointer and windows.

`hands`, `eyes`, `windows`, `launcher`, `elements` and `lettering` hold the operations. They work
through a `Session`, which each kind of desktop builds on `portable` and `camera`.
"""
