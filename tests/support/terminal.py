import os
import pty
import select
import subprocess
import termios

from tests.support.stage import LONGDESK


class AtATerminal:
    def __init__(self, *arguments):
        self._ours, self._theirs = pty.openpty()
        self._shown = b""
        self.process = subprocess.Popen(
            ["setsid", "--ctty", "--wait", *LONGDESK, *arguments],
            **dict.fromkeys(("stdin", "stdout", "stderr"), self._theirs),
        )

    def shown(self):
        while select.select([self._ours], [], [], 0)[0]:
            self._shown += os.read(self._ours, 65536)
        return self._shown.decode(errors="replace")

    def echoes(self):
        return termios.tcgetattr(self._ours)[3] & termios.ECHO

    def type(self, line):
        os.write(self._ours, line.encode() + b"\n")

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._ours)
        os.close(self._theirs)
