"""One episode's shell. Its state lives here on the host, so it outlasts the guest program.

Each command gets a new bash with no profile. The directory, variables, functions, `umask` and
`shopt` options carry over; `set` options, traps and job numbers do not. Work that a command hands
to a running service, such as cron or tmux, is that service's and is never ended with the episode.
"""

import re
import shlex
from functools import cache

from longdesk.core.errors import ToolError
from longdesk.core.role import read_prompt
from longdesk.core.secrets import placeholder
from longdesk.core.secrets.traces import SHORTEST
from longdesk.executors.cli.live import MARGIN, LiveOutput
from longdesk.executors.context import ExecutorContext
from longdesk.vm.computer import powershell, shell
from longdesk.vm.computer.office import ScriptOutcome

SHOWN_BYTES = 8000
"""Of each end of a command's output. The rest is in a file on the guest."""
STATE_BYTES = 2**20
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
ON_WINDOWS = {"PYTHONUTF8": "1"}


@cache
def _prelude() -> str:
    return re.sub(r"(?m)^#.*\n", "", read_prompt("longdesk.executors.cli", "session.bash"))


class Session:
    def __init__(self, context: ExecutorContext) -> None:
        self.directory = self._home = context.computer.verbatim.home
        self._context, self._shell = context, context.computer.shell
        self._state = ""
        # The guest keeps the plain values out of its log. All other forms are found here.
        self._hidden = {
            value: placeholder(name)
            for name, value in context.computer.secrets.for_guest.items()
            if len(value) >= SHORTEST
        }
        self._used = self._used_office = self._has_jobs = False

    def run(self, command: str, seconds: float) -> shell.Outcome:
        context, command = self._context, self._with_codes(command)
        on_windows = context.computer.system == "win32"
        script, stdin = (self._in_powershell if on_windows else self._in_bash)(command)
        self._used, live = True, LiveOutput(context.computer.secrets, context.on_output)
        outcome = self._shell.run_script(
            script,
            stdin,
            seconds,
            (SHOWN_BYTES, STATE_BYTES),
            live.add,
            tag=context.tag,
            variables=NOBODY_IS_WATCHING
            | (ON_WINDOWS if on_windows else {})
            | context.computer.secrets.for_guest,
            hidden=self._hidden,
            watched=self._home,
        )
        live.close()
        self._hide_before_the_cut(outcome.stdout)
        self._hide_names(outcome.changed)
        self._has_jobs |= bool(outcome.left_running)
        self._keep_state(outcome.stderr)
        return outcome

    def run_in_office(self, path: str, script: str, seconds: float) -> ScriptOutcome:
        computer = self._context.computer
        script = self._with_codes(script)
        for name in computer.secrets.values:
            if placeholder(name) in script:
                raise ToolError(f'Not run: in a script, a secret is os.environ["{name}"].')
        self._used_office = True
        outcome = computer.office.run(
            self.absolute(path),
            script,
            folder=self.directory,
            seconds=seconds,
            watched=self._home,
            keep=SHOWN_BYTES,
            tag=self._context.tag,
            hidden=self._hidden,
        )
        self._hide_before_the_cut(outcome.output)
        self._hide_names(outcome.changed)
        return outcome

    def absolute(self, path: str) -> str:
        return self._context.computer.files.absolute(path, self.directory)

    def jobs_are_running(self) -> bool:
        self._has_jobs = self._has_jobs and self._shell.has_processes(self._context.tag)
        return self._has_jobs

    def close(self, *, finished: bool) -> None:
        if self._used_office:
            self._context.computer.office.release()
        if finished and self._used:
            self._shell.release_processes(self._context.tag)
        elif not finished and (self._used or self._used_office):
            self._shell.end_processes(self._context.tag)

    def _in_bash(self, command: str) -> tuple[str, bytes]:
        lines = [
            _prelude(),
            f"cd -- {shlex.quote(self.directory)} || {{ printf '{NO_DIRECTORY}' >&253; exit 1; }}",
            "__ld_forget_variables" if self._state else "",
            f"eval {shlex.quote(self._state or FIRST_STATE)} 2>/dev/null",
            f"__ld_command={shlex.quote(command)}",
        ]
        return SCRIPT, shell.encoded("\n".join(lines))

    def _in_powershell(self, command: str) -> tuple[str, bytes]:
        before = f"__ld_enter {powershell.quoted(self.directory)}\n"
        before += self._state and f"__ld_forget_variables\n{self._state}"
        secrets = self._context.computer.secrets.for_guest
        return powershell.READ_AND_RUN, powershell.payload(shell.encoded(command), secrets, before)

    def _with_codes(self, text: str) -> str:
        secrets = self._context.computer.secrets
        secrets.vet(text)
        return secrets.spelt(text, self._context.check_stop, only_codes=True)

    def _keep_state(self, saved: shell.Output) -> None:
        if saved.head.endswith(NO_DIRECTORY):
            gone, self.directory = self.directory, self._home
            raise ToolError(
                f"Not run: the working directory {gone} can no longer be entered. "
                f"It is now {self.directory}."
            )
        # A shell that was killed or replaced by `exec` saves nothing, and the old state stays.
        if match := re.search(r"(?m)^((?:[A-Z]:)?/[^\0]*)\0([^\0]*)\0\Z", saved.head):
            self.directory, self._state = match.groups()

    def _hide_names(self, changed: shell.ChangedFiles) -> None:
        """Before they are quoted, which could spell a secret in a way of its own."""
        hide = self._context.computer.secrets.hide
        changed.in_office = list(map(hide, changed.in_office))
        for paths in (changed.written, changed.deleted):
            paths[:] = [(hide(path), files) for path, files in paths]

    def _hide_before_the_cut(self, output: shell.Output) -> None:
        """Beside the guest's cut, too little of a secret may be left to recognise it by."""
        secrets, head, tail = self._context.computer.secrets, output.head, output.tail
        margin = MARGIN if secrets.values and output.omitted else 0
        end = len(head) - margin
        output.head = secrets.hide(head, slice(end))
        output.tail = secrets.hide(tail, slice(margin, None))
        output.omitted += len((head[end:] + tail[:margin]).encode())
