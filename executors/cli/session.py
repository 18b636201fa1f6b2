"""One episode's shell. Its state lives here on the host, so it outlasts the guest program."""

import re
import shlex
from functools import cache

from longdesk.core.errors import ToolError
from longdesk.core.role import read_prompt
from longdesk.core.secrets import Secrets, placeholder
from longdesk.executors.cli.output import readable
from longdesk.executors.context import ExecutorContext
from longdesk.vm import shell

SHOWN_BYTES = 8000
STATE_BYTES = 2**20
LIVE_CHARACTERS = 100_000
# All on one line, so that bash's messages count lines from the start of the command.
SCRIPT = (
    'eval "$(</dev/stdin)"; trap "{ __ld_save; } 2>/dev/null" EXIT; '
    'eval "$__ld_command"; { __ld_save; exit; } 2>/dev/null'
)
# Vim, finding no input, would wait for keys on its standard error for ever.
FIRST_STATE = "".join(
    f'hash {name} && {name}() {{ command {name} "$@" 2>/dev/null; }}\n' for name in ("vi", "vim")
)
NO_DIRECTORY = "no directory"
NOBODY_IS_WATCHING = {
    "TERM": "dumb",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "MANPAGER": "cat",
    "SYSTEMD_PAGER": "cat",
    "EDITOR": "false",
    "VISUAL": "false",
    "GIT_TERMINAL_PROMPT": "0",
    "SSH_ASKPASS_REQUIRE": "never",
    "DEBIAN_FRONTEND": "noninteractive",
    "PIP_NO_INPUT": "1",
    "PYTHONUNBUFFERED": "1",
}


@cache
def _prelude() -> str:
    return re.sub(r"(?m)^#.*\n", "", read_prompt("longdesk.executors.cli", "session.bash"))


def _as_bash_quotes_them(secrets: Secrets) -> dict[str, str]:
    """`set -x`, `set` and `export -p` print a value with its special characters escaped."""
    return {
        spelling: placeholder(name)
        for name, value in secrets.values.items()
        for spelling in (
            value.replace("'", r"'\''"),
            re.sub(r'["$`\\]', r"\\\g<0>", value),
            re.sub(r"['\\]", r"\\\g<0>", value).replace("\n", r"\n").replace("\t", r"\t"),
        )
    }


class Session:
    def __init__(self, context: ExecutorContext) -> None:
        self.directory = context.computer.home
        self._context = context
        self._state = ""
        self._hidden = _as_bash_quotes_them(context.secrets) | context.secrets.hidden
        self._used = self._has_jobs = False
        self._live_room = 0

    def run(self, command: str, seconds: float) -> shell.Outcome:
        context, state = self._context, shlex.quote(self._state or FIRST_STATE)
        lines = [
            _prelude(),
            f"cd -- {shlex.quote(self.directory)} || {{ printf '{NO_DIRECTORY}' >&253; exit 1; }}",
            "__ld_forget_variables" if self._state else "",
            f"eval {state} 2>/dev/null",
            f"__ld_command={shlex.quote(command)}",
        ]
        script = shell.encoded("\n".join(lines))
        self._used, self._live_room = True, LIVE_CHARACTERS
        outcome = shell.run_script(
            context.computer,
            SCRIPT,
            script,
            self._show_live,
            seconds=seconds,
            keep=[SHOWN_BYTES, STATE_BYTES],
            tag=context.tag,
            variables=NOBODY_IS_WATCHING | context.secrets.values,
            hidden=self._hidden,
        )
        self._has_jobs |= bool(outcome.left_running)
        self._keep_state(outcome.stderr)
        return outcome

    def jobs_are_running(self) -> bool:
        if self._has_jobs:
            reply = self._context.computer.link.call("shell.count_running", tag=self._context.tag)
            self._has_jobs = bool(reply.value)
        return self._has_jobs

    def close(self, *, finished: bool) -> None:
        computer, tag = self._context.computer, self._context.tag
        if self._used and finished:
            with computer.link.unwatched():
                computer.link.call("shell.release", tag=tag)
        elif self._used:
            shell.end_processes(computer, tag)

    def _keep_state(self, saved: shell.Output) -> None:
        if saved.head.endswith(NO_DIRECTORY):
            gone, self.directory = self.directory, self._context.computer.home
            raise ToolError(
                f"Not run: the working directory {gone} can no longer be entered. "
                f"It is now {self.directory}."
            )
        # A shell that was killed or replaced by `exec` saves nothing, and the old state stays.
        if match := re.search(r"(?m)^(/[^\0]*)\0([^\0]*)\0\Z", saved.head):
            self.directory, self._state = match.groups()

    def _show_live(self, text: str) -> None:
        if self._live_room > 0:
            text = self._context.secrets.hide(readable(text))
            self._live_room -= len(text)
            more = "" if self._live_room > 0 else "\n[further output is not shown live]\n"
            self._context.on_output(text + more)
