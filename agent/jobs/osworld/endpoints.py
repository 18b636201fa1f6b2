"""What each request of the guest protocol does. Bytes are sent as they are, all else as JSON."""

import urllib.parse
from collections.abc import Callable
from typing import Any

from longdesk.agent.jobs.osworld import accessibility
from longdesk.agent.jobs.osworld.actions import GuestActions
from longdesk.core.errors import ToolError
from longdesk.vm.computer.shell import Completed

Arguments = dict[str, Any]


class NotFound(Exception):
    pass


def execute(guest: GuestActions, asked: Arguments) -> Arguments:
    done = guest.execute(asked["command"], bool(asked.get("shell")))
    if done.timed_out:
        raise ToolError("The command ran out of time.")
    return _outcome(done) | {"status": "success"}


def run_python(guest: GuestActions, asked: Arguments) -> Arguments:
    done = guest.execute(["python3", "-c", asked["code"]])
    return _outcome(done) | {"return_code": done.exit_code, "message": done.stdout + done.stderr}


def run_bash_script(guest: GuestActions, asked: Arguments) -> Arguments:
    folder = guest.expand(asked.get("working_dir") or "~")
    command = ["env", "--chdir", folder, "bash", "-c", asked["script"]]
    return _outcome(guest.execute(command, seconds=asked.get("timeout") or 100))


def execute_with_verification(guest: GuestActions, asked: Arguments) -> Arguments:
    outcome, proof = execute(guest, asked), asked.get("verification") or {}

    def verified() -> bool:
        title, command = proof.get("window_exists"), proof.get("command_success")
        if title and not guest.find_window(title):
            return False
        return not command or guest.execute(command, shell=True).exit_code == 0

    if not guest.wait_until(verified, asked.get("max_wait_time", 10)):
        raise ToolError("The command's effect could not be verified.")
    return outcome


def file(guest: GuestActions, asked: Arguments) -> bytes:
    if (data := guest.fetch(asked["file_path"])) is None:
        raise NotFound("File not found")
    return data


def window_size(guest: GuestActions, asked: Arguments) -> Arguments:
    guest.settle()
    if not (window := guest.find_window(asked["app_class_name"], by_class=True)):
        raise NotFound("Window not found")
    return {"width": window.box[2], "height": window.box[3]}


def wallpaper(guest: GuestActions, asked: Arguments) -> bytes:
    setting = guest.execute("gsettings get org.gnome.desktop.background picture-uri").stdout
    path = urllib.parse.unquote(setting.strip().strip("'").removeprefix("file://"))
    return file(guest, {"file_path": path})


def change_wallpaper(guest: GuestActions, asked: Arguments) -> None:
    uri = f"file://{guest.expand(asked['path'])}"
    guest.execute(["gsettings", "set", "org.gnome.desktop.background", "picture-uri", uri])


def _outcome(done: Completed) -> Arguments:
    return {
        "status": "error" if done.exit_code or done.timed_out else "success",
        "output": done.stdout,
        "error": done.stderr,
        "returncode": -1 if done.timed_out else done.exit_code,
    }


def _window(asked: Arguments) -> tuple[str, bool, bool]:
    return asked["window_name"], bool(asked.get("strict")), bool(asked.get("by_class"))


ENDPOINTS: dict[str, Callable[[GuestActions, Arguments], Any]] = {
    "/execute": execute,
    "/run_python": run_python,
    "/run_bash_script": run_bash_script,
    "/file": file,
    "/window_size": window_size,
    "/wallpaper": wallpaper,
    "/screenshot": lambda guest, _: guest.screenshot(),
    "/screen_size": lambda guest, _: dict(
        zip(("width", "height"), guest.screen_size(), strict=True)
    ),
    "/terminal": lambda guest, _: {"output": accessibility.terminal_text(guest)},
    "/accessibility": lambda guest, _: {"AT": accessibility.tree_as_xml(guest)},
    "/desktop_path": lambda guest, _: {"desktop_path": guest.expand("~/Desktop")},
    "/list_directory": lambda guest, asked: {"directory_tree": guest.directory_tree(asked["path"])},
    "/setup/execute": execute,
    "/setup/execute_with_verification": execute_with_verification,
    "/setup/change_wallpaper": change_wallpaper,
    "/setup/launch": lambda guest, asked: guest.launch(asked["command"], bool(asked.get("shell"))),
    "/setup/upload": lambda guest, asked: guest.upload(asked["file_path"], asked["file_data"]),
    "/setup/open_file": lambda guest, asked: guest.open_file(asked["path"]),
    "/setup/activate_window": lambda guest, asked: guest.activate_window(*_window(asked)),
    "/setup/close_window": lambda guest, asked: guest.close_window(*_window(asked)),
}
