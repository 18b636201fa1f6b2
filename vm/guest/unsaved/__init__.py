"""Copies the unsaved work in open windows, and opens it again on the next desktop.

`keeping` holds the operations. `documents`, `tabs` and `fields` each know one kind of app.
"""
