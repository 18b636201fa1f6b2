"""The steps of `config` and `postconfig`."""

import posixpath
import time
from abc import abstractmethod

from pydantic import Field

from longdesk.agent.jobs.builtin.context import Context, Parameters, WithCommand, beside
from longdesk.agent.jobs.tasks.downloads import cache_name
from longdesk.agent.jobs.tasks.evaluator import EvaluatorError
from longdesk.core.files import files_in
from longdesk.core.processes import last_words
from longdesk.vm.computer.osworld import Command


class CommandFailed(EvaluatorError):
    """A fault of the task before the run; after it, the state that the run left may be why."""


class Step(Parameters):
    @abstractmethod
    def take(self, context: Context) -> None: ...


class Execute(WithCommand, Step):
    """Runs a command. One that fails before the run makes the job an error."""

    stdout: str = ""
    """A name to keep its output under, for the getter `cache_file`."""
    stderr: str = ""
    """The same for its errors."""
    may_fail: bool = False
    """Whether to ignore a failure, as OSWorld always does."""

    def take(self, context: Context) -> None:
        if isinstance(self.command, str):
            command: Command = _filled(self.command, context)
        else:
            command = [_filled(word, context) for word in self.command]
        done = context.actions.execute(command, self.shell)
        for name, text in ((self.stdout, done.stdout), (self.stderr, done.stderr)):
            if name:
                file = context.saved(name)
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(text, encoding="utf-8")
        if done.exit_code and not self.may_fail:
            said = last_words(done.stderr)
            raise CommandFailed(
                f"The set-up command {self.command!r:.200} exited with {done.exit_code} ({said}). "
                'If that is harmless, give it "may_fail": true.'
            )


def _filled(text: str, context: Context) -> str:
    text = text.replace("{CLIENT_PASSWORD}", context.inputs.password)
    if "{SCREEN_" in text:
        for side, size in zip(("WIDTH", "HEIGHT"), context.actions.screen_size(), strict=True):
            text = text.replace(f"{{SCREEN_{side}}}", str(size))
            text = text.replace(f"{{SCREEN_{side}_HALF}}", str(size // 2))
    return text


class Launch(WithCommand, Step):
    """Starts a program. Going back to a checkpoint ends it, so tell the agent how to start it."""

    def take(self, context: Context) -> None:
        context.actions.launch(self.command, self.shell)


class Open(Step):
    """Opens a file in its usual app, and waits for the window."""

    path: str

    def take(self, context: Context) -> None:
        context.actions.open_file(self.path)


class ActivateWindow(Step):
    """Brings a window to the front."""

    window_name: str
    strict: bool = False
    """Whether the name must be the whole title, and not a part of it."""
    by_class: bool = False
    """Whether the name is that of the window's app."""

    def take(self, context: Context) -> None:
        context.actions.activate_window(self.window_name, self.strict, self.by_class)


class CloseWindow(ActivateWindow):
    """Closes a window."""

    def take(self, context: Context) -> None:
        context.actions.close_window(self.window_name, self.strict, self.by_class)


class Sleep(Step):
    seconds: float = Field(ge=0, le=600)

    def take(self, context: Context) -> None:
        time.sleep(self.seconds * context.computer.slowness)


class LocalCopy(Parameters):
    local_path: str
    path: str


class UploadFile(Step):
    """Copies files from beside the task file. A folder's content is added to the guest's folder."""

    files: list[LocalCopy]

    def local_paths(self) -> list[str]:
        return [file.local_path for file in self.files]

    def take(self, context: Context) -> None:
        for copy in self.files:
            source = beside(context.inputs.task, copy.local_path)
            for file in files_in(source):
                target = posixpath.join(copy.path, *file.relative_to(source).parts)
                context.actions.upload(target, file.read_bytes())


class RemoteCopy(Parameters):
    url: str
    path: str


class Download(Step):
    """The host fetches each file once, into the cache, and copies it to the guest."""

    files: list[RemoteCopy]

    def take(self, context: Context) -> None:
        for copy in self.files:
            if not (file := context.cached(cache_name(copy.url, copy.path))).is_file():
                raise EvaluatorError(f"The cache lacks {copy.url}, which belongs at {file}.")
            context.actions.upload(copy.path, file.read_bytes())


STEPS: dict[str, type[Step]] = {
    "activate_window": ActivateWindow,
    "close_window": CloseWindow,
    "command": Execute,
    "download": Download,
    "execute": Execute,
    "launch": Launch,
    "open": Open,
    "sleep": Sleep,
    "upload_file": UploadFile,
}
