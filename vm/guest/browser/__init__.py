"""Chromium's pages, through the debugging protocol on a pipe that no other user can open.

`looking`, `acting`, `filling` and `recording` hold the operations. The scripts in `page/` run in a
world of their own in every frame, which the page's scripts cannot reach.

Playwright would need Node.js on the guest or a port on the host, while mycdp is pure Python. A
command runs as the browser's user, so one that set out to could write to the pipe.
"""
