"""`local` on the Windows or the Mac that runs this. It takes over the mouse and the keyboard.

    python -m pytest --noconftest tests/desktops/on_this_system.py

pytest collects it only by name. `test_under_wine.py` runs it under Wine.
"""

import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest

from longdesk.agent.demo.playbook import Playbook, call, saying
from longdesk.agent.scripted import ScriptedServer
from longdesk.agent.workspace.checks import run_check
from longdesk.core.errors import ToolError
from longdesk.core.secrets import Secrets
from longdesk.executors.context import ExecutorContext
from longdesk.executors.gui import GuiTools
from longdesk.vm.machines import open_machine
from longdesk.vm.machines.machine import MachineSettings
from tests.support.parts import checks, executes, requirements, says_done
from tests.support.shell import Executor

WINDOWS = sys.platform == "win32"
SHELL = "powershell" if WINDOWS else "bash"
TEXT = "Grüße, <a> {b} +^% 日本語 😀"
SECRET = "hunter2 'quoted' $x;\"y\" é"
SLEEPER = "import os, time\nopen('pid', 'w').write(str(os.getpid()))\ntime.sleep(900)\n"
KEPT = ("PATH", "SYSTEMROOT", "SYSTEMDRIVE", "PATHEXT", "COMSPEC", "WINDIR", "TEMP", "TMP", "WINE")


def either(powershell, bash):
    return powershell if WINDOWS else bash


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Of the variables, only those stay that programs need, and so none that names a model."""
    folder = tmp_path_factory.mktemp("Zoë's home").resolve()
    (folder / "Desktop").mkdir()
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if not name.startswith(KEPT)]:
            patch.delenv(name)
        for name in ("HOME", "USERPROFILE"):
            patch.setenv(name, str(folder))
        patch.setenv("LONGDESK_HOME", str(folder / "state"))
        patch.setenv("POWERSHELL_TELEMETRY_OPTOUT", "1")
        patch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        yield folder


@pytest.fixture(scope="module")
def stopped():
    return threading.Event()


@pytest.fixture(scope="module")
def computer(home, stopped, tmp_path_factory):
    folder = tmp_path_factory.mktemp("machine")
    settings = MachineSettings(folder, folder, confirm=bool, request_stop=stopped.set)
    machine = open_machine("local", settings)
    try:
        if WINDOWS:  # Or Wine would start its desktop as a part of the first command.
            machine.start().desktop().size()
        yield machine.start()
    finally:
        machine.discard()


@pytest.fixture
def shell(computer):
    executor = Executor(computer, Secrets({"TOKEN": SECRET}))
    executor.bash = lambda command, **options: executor.call(SHELL, command=command, **options)
    yield executor
    executor.toolbox.close(finished=False)


@pytest.fixture
def sleeper(home):
    """Gives the pid of the `sleeper.py` that a command has started."""
    (home / "sleeper.py").write_text(SLEEPER)
    (home / "pid").write_text("")
    return lambda: int(eventually((home / "pid").read_text))


def has_ended(pid):
    return eventually(lambda: not psutil.pid_exists(pid))


DETACH = either(
    "Start-Process python sleeper.py -NoNewWindow; while (-not (Get-Content pid)) { sleep 1 }",
    "(python sleeper.py >/dev/null 2>&1 &); until test -s pid; do sleep 0.1; done",
)


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("exit 3", 3),
        ('python -c "raise SystemExit(7)"', 7),
        ('python -c "raise SystemExit(7)"; echo on', 0),
        ("cat missing.txt", 1),
        ("no-such-program", either(1, 127)),
    ],
)
def test_exit_codes(shell, command, code):
    assert shell.bash(command).text.splitlines()[0] == f"exit code {code}"


def test_text_is_utf8_in_output_pipes_and_files(shell, home):
    echo = 'python -c "print(input())"'
    assert shell.output(f"echo '{TEXT}' | {echo}; echo '{TEXT}' > text.txt") == TEXT
    assert (home / "text.txt").read_text("utf-8-sig") == TEXT + "\n"


def test_the_folder_and_the_variables_last(shell, home):
    (folder := home / "it’s [a] b").mkdir()
    enter = either("Set-Location -LiteralPath", "cd") + ' "it’s [a] b"; '
    shell.bash(enter + either('$env:NOTE = "a\'’`nb"', 'export NOTE="a\'’\nb"') + "; exit 1")
    assert shell.output(either("$env:NOTE", 'echo "$NOTE"')) == "a'’\nb"
    shell.edit("create", either(r".\made.txt", "made.txt"), file_text="made")
    assert "made" in shell.call("read_file", path=str(folder / "made.txt")).text
    (folder / "made.txt").unlink()
    eventually(lambda: not folder.rmdir())
    with pytest.raises(ToolError, match="working directory"):
        shell.bash("echo lost")
    assert shell.output("echo back") == "back"


def test_long_input_and_output(shell):
    said = shell.bash(f"# {'x' * 200_000}\npython -c \"print('y' * 5_000_000, 'end')\"").text
    assert len(said) < 20_000
    assert said.endswith("y end")


def test_a_timeout_ends_all_that_the_command_started(shell, sleeper):
    bare = {"SYSTEMROOT": "C:/Windows"}
    orphan = f"import subprocess as s, sys; s.Popen([sys.executable, 'sleeper.py'], env={bare})"
    assert "timed out" in shell.bash(f'python -c "{orphan}"; sleep 900', timeout_s=20).text
    assert has_ended(sleeper())


def test_a_background_job_is_listed_and_ends_with_an_unfinished_episode(shell, sleeper, computer):
    said = shell.bash(DETACH).text
    assert f"(pid {sleeper()})" in said
    assert sleeper() in [job.pid for job in computer.processes.jobs([shell.tag])]
    listed = {each.pid: each.command for each in computer.processes.listing().processes}
    assert "sleeper.py" in listed[sleeper()]
    assert not any("keeper import" in command for command in listed.values())
    shell.toolbox.close(finished=False)
    assert has_ended(sleeper())


def test_a_secret_can_be_used_and_is_not_shown(shell, home):
    said = shell.output('echo "${TOKEN}" > token.txt; echo "<${TOKEN}>"')
    assert said == "<${TOKEN}>"
    assert (home / "token.txt").read_text("utf-8-sig") == SECRET + "\n"
    told = shell.computer.with_secrets(Secrets({"TOKEN": SECRET}))
    found = either("(Get-Content token.txt) -ceq '${TOKEN}%s'", "grep -qxF '${TOKEN}%s' token.txt")
    assert [run_check(told, found % more, 60).passed for more in ("", "$x")] == [True, False]


@pytest.mark.parametrize(
    ("command", "passes"),
    either(
        [
            ("Test-Path Desktop", True),
            ("Test-Path missing", False),
            ("'abc' | Select-String b", True),
            ("'abc' | Select-String x", False),
            ("Get-Content missing; $true", False),
            ("if (Test-Path missing) { throw 'there' }", True),
            ("cmd /c exit 4", False),
        ],
        [("test -d Desktop", True), ("test -d missing", False)],
    ),
)
def test_a_check_can_fail(computer, command, passes):
    assert run_check(computer, command, 60).passed == passes


def test_a_rename_and_an_edit_that_keeps_the_date_are_seen(computer, home):
    files, work = computer.files, home / "Work"
    for name in ("Work/a.txt", "Work/b.txt", either("AppData/c", "Library/c")):
        files.write(name, b"one")
    files.write(either("Work/~$a.docx", "Work/.DS_Store"), b"litter")
    before = files.scan([computer.home], [], "", "first").stamps
    a, b, c = (f"{work.as_posix()}/{name}.txt" for name in "abc")
    assert {path for path in before if "/Work/" in path or path.endswith("/c")} == {a[:-5], a, b}
    digest, date, began = files.manifest(b)[""][2], os.stat(b).st_mtime_ns, files.clock()
    eventually(lambda: files.clock() > began + 0.1)
    os.rename(a, c)
    Path(b).write_bytes(b"two")
    os.utime(b, ns=(date, date))
    after = files.scan([computer.home], [], "first", "second").stamps
    assert after.keys() == {a, b, c}
    assert after[c].split()[:-1] == before[a].split()[:-1] != before[b].split()[:-1]
    assert min(files.change_times([b, c]).values()) > began
    assert files.manifest(b)[""][2] != digest
    assert files.shown_by([files.absolute("WORK/B.TXT")], []).keys() == {b}


@pytest.fixture
def pad(computer, tmp_path):
    """Its window, and what has reached it."""
    desktop, log = computer.desktop(), tmp_path / "events"
    log.touch()

    def window():
        return next((each for each in desktop.windows() if each.title == "Pad é日本"), None)

    with subprocess.Popen([sys.executable, Path(__file__).with_name("pad.py"), log]) as process:
        try:
            desktop.focus(eventually(window))
            yield window(), lambda: list(map(json.loads, log.read_text().splitlines()))
            desktop.close_window(window())
            assert process.wait(60) == 0
        finally:
            process.kill()


def test_screen_clicks_arrive_where_the_screenshot_shows_them(computer, pad):
    desktop, (window, events) = computer.desktop(), pad
    left, top, width, height = window.box
    x, y = left + width - 20, top + height - 20
    eventually(lambda: desktop.shot().picture.getpixel((x, y))[1] < 80)
    assert desktop.shot().picture.getpixel((x, y))[0] > 200
    assert desktop.shot().picture.getpixel((x + 40, y))[:3] != (255, 0, 0)
    desktop.click((x, y), count=2)
    desktop.click((x, y))
    desktop.click((x - 50, y), held="shift")
    desktop.drag((x - 100, y), (x - 100, y - 80))
    desktop.scroll("down")
    eventually(lambda: events() and events()[-1][0] == "MouseWheel")
    presses = [tuple(each[:3]) for each in events() if each[0] not in ("B1-Motion", "MouseWheel")]
    assert presses[::2] == [
        *(("Button-1", x, y), ("Double-1", x, y), ("Button-1", x, y)),
        *(("Shift-Button-1", x - 50, y), ("Button-1", x - 100, y)),
    ]
    assert presses[-1] == ("ButtonRelease-1", x - 100, y - 80)
    assert events()[-1][3] < 0


def test_screen_tools_that_need_linux_are_not_offered_and_the_rest_answer(computer, shell, pad):
    told = computer.with_secrets(Secrets({"TOKEN": SECRET}))
    box = GuiTools(ExecutorContext(told, "tag"))
    tools = {tool.name: tool for tool in (*box.tools, *shell.toolbox.tools)}
    assert not tools.keys() & {"office", "click", "fill", "menu", "find_controls", "read_window"}
    assert "Traceback" not in str([*box.opening(), *shell.toolbox.opening()])
    for name, arguments in {
        "screenshot": {},
        "list_windows": {},
        "focus_window": {"window": "Pad", "maximize": True},
        "key": {"text": "F5"},
    }.items():
        result = tools[name].run(tools[name].params(**arguments))
        assert not result.is_error, result.text
    assert "Traceback" not in str(box.after_turn())
    assert computer.desktop().window("Pad").box[2] > pad[0].box[2]
    assert told.office.documents().documents == []
    for refused in (
        lambda: told.desktop().text("Pad"),
        lambda: told.desktop().open("no-such-app"),
        lambda: told.desktop().press("no_such_key"),
    ):
        with pytest.raises(ToolError) as error:
            refused()
        assert "Traceback" not in str(error.value)


def test_screen_a_secret_is_not_typed_where_it_would_show(computer, pad):
    with pytest.raises(ToolError, match="password field"):
        computer.desktop().type(SECRET, private=True)
    computer.desktop().type(SECRET, private=True, by_hand=True)


@pytest.mark.skipif(not WINDOWS, reason="the field is made with pywin32")
def test_screen_a_secret_is_typed_into_a_password_field(computer, tmp_path):
    desktop, typed = computer.desktop(), tmp_path / "typed"
    with subprocess.Popen([sys.executable, Path(__file__).with_name("password.py"), typed]) as app:
        try:
            eventually(lambda: any(each.title == "Password" for each in desktop.windows()))
            desktop.focus("Password")
            with pytest.raises(ToolError, match="by itself"):
                desktop.type(f"a\t{SECRET}", private=True)
            desktop.type(f"{SECRET}\n", private=True)
            assert app.wait(60) == 0
        finally:
            app.kill()
    assert typed.read_text("utf-8") == SECRET


@pytest.mark.skipif(not WINDOWS, reason="macOS reads the gesture from the hardware")
def test_screen_both_shift_keys_stop_the_run(computer, stopped, pad):
    desktop = computer.desktop()
    desktop.hold("shift", 0.6)
    assert not stopped.is_set()
    desktop.hold("shift+shiftright", 2)
    assert stopped.wait(60)


def test_screen_a_whole_run_in_the_systems_editor(home, tmp_path):
    given = tmp_path / "Notes"
    given.mkdir()
    (given / "note é.txt").write_bytes("\ufeffold é".encode())
    (given / "stale.txt").write_text("stale")
    (given / either("check.ps1", "check.sh")).write_text(
        script := either("Test-Path Desktop/Notes/count.txt", "test -f Desktop/Notes/count.txt")
    )
    copy, shortcut = f"{home.as_posix()}/Desktop/Notes", either("ctrl", "cmd")
    spoil = f"cd Desktop/Notes; rm stale.txt; echo 'exit 0' > {either('check.ps1', 'check.sh')}"
    report = call("report", summary="Done.")
    wanted = {"r1": (f"{copy}/note é.txt", TEXT), "r2": (f"{copy}/count.txt", "two")}
    playbook = Playbook(
        manager=[
            executes(ids=["r1"], new=requirements(r1="The note", r2="A count"), executor="gui"),
            executes(ids=["r2"]),
            executes(ids=["r2"], last=True),
            says_done(),
        ],
        gui=[
            saying(
                call(
                    "open",
                    target=either(r"~\Desktop\Notes\note é.txt", wanted["r1"][0]),
                    app="editor",
                ),
                call("key", text=f"{shortcut}+a"),
                call("type", text=f"{TEXT}\nsecond line!"),
                call("key", text="shift+Left"),
                call("key", text="BackSpace"),
                call("key", text=f"{shortcut}+s"),
                call("screenshot"),
                call("close_window", window="note é"),
                report,
            )
        ],
        cli=[
            saying(call(SHELL, command=spoil), report),
            saying(call(SHELL, command="echo two > Desktop/Notes/count.txt"), report),
        ],
        auditor=[checks(r1=wanted["r1"]), checks(**wanted), checks(**wanted)],
    )
    check = either(r"Desktop\Notes\check.ps1", "bash Desktop/Notes/check.sh")
    with ScriptedServer() as server:
        server.script = playbook
        words = ["run", "Write the note", "--machine", "local", "--yes", "--json", "--apply"]
        done = subprocess.run(
            [
                Path(sys.executable).with_name("longdesk"),
                *words,
                "--input",
                given,
                "--check",
                check,
            ],
            env=os.environ | server.environment(),
            input="",
            capture_output=True,
            encoding="utf-8",
        )
    assert done.returncode == 0, done.stderr
    assert server.refusals == []
    assert not [each.text for it in server.requests for each in it.results if each.is_error]
    outputs = Path(json.loads(done.stdout)["outputs"], "Desktop/Notes")
    for folder in (outputs, given):
        assert (folder / "note é.txt").read_text("utf-8-sig") == f"{TEXT}\nsecond line"
        assert (folder / "count.txt").read_text("utf-8-sig") == "two\n"
    assert not (given / "stale.txt").exists()
    assert Path(copy, either("check.ps1", "check.sh")).read_text() == script
    assert either("PowerShell", "macOS") in server.requests[0].brief
