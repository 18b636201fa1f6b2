"""What the user gives a command arrives as they meant it."""

import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from longdesk.agent.cli.flags import with_run_flags
from longdesk.agent.cli.main import build_app
from longdesk.agent.cli.results import print_result
from longdesk.agent.journal import events
from longdesk.agent.runs import RunStore
from longdesk.agent.settings import load_options
from longdesk.agent.settings.files import text_of
from longdesk.core.errors import UsageError
from tests.support.commands import every_command


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", ["a → b", "x°", "Use ½", "✓✓✓", "Ã©", "a\u2028b\nc\x0cd"])
def test_a_task_file_keeps_every_character(tmp_path, text, encoding):
    (path := tmp_path / "task.txt").write_text(text + "\n", encoding, newline="\r\n")
    assert text_of(f"@{path}") == text


def test_a_protected_path_under_the_home_is_the_guests_in_every_command():
    app, given = typer.Typer(), []

    @app.command()
    @with_run_flags()
    def command(**flags):
        given.append(flags["protect"])

    CliRunner().invoke(app, ["--protect", f"{Path.home()}/Desktop/a", "--protect", "/etc/b"])
    CliRunner().invoke(app, [])
    assert given == [["~/Desktop/a", "/etc/b"], None]


def test_a_models_choices_stay_one_argument_of_the_suggested_command(capsys):
    run = RunStore().create("Send it", load_options())
    run.journal.append(events.Asked(question="Now?", choices=("Don't", "'; echo $HOME #")))
    run.journal.append(events.RunEnded(status="waiting", reply="Now?"))
    print_result(run, run.summary(), as_json=False)
    before, _, hint = capsys.readouterr().out.partition("To answer: ")
    assert before.split()[-1] == "Now?"
    command = shlex.split(hint)
    assert command == ["longdesk", "resume", run.id, "--message", "Don't | '; echo $HOME #"]


def test_only_commands_that_run_a_task_deliver_to_the_users_folders():
    def offering(setting):
        commands = every_command()
        return {name for name, each in commands if any(p.name == setting for p in each.params)}

    starting = {"run", "routine run", "routine schedule", "schedule change"}
    assert offering("output") - {"export", "vm screenshot"} == starting
    assert offering("apply") == {*starting, "resume"}


def test_delivery_settings_reach_only_a_caller_that_has_their_flags(state_home, monkeypatch):
    (state_home / "longdesk.toml").write_text('output = "~/results"')
    monkeypatch.setenv("LONGDESK_APPLY", "true")
    offered, other = load_options(output=None, apply=None), load_options()
    assert (offered.output, offered.apply) == (str(Path.home() / "results"), True)
    assert (other.output, other.apply) == (None, False)
    assert load_options(output=Path("here")).output == str(Path.cwd() / "here")


@pytest.mark.parametrize("line", ['output = "results"', "apply = true"])
def test_a_downloaded_folder_cannot_choose_the_delivery(line, tmp_path, monkeypatch):
    (tmp_path / "longdesk.toml").write_text(line)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match=f"LONGDESK_{line.split()[0].upper()}"):
        load_options(output=None, apply=None)


@pytest.mark.parametrize("path", [path for path, _ in every_command()])
def test_no_help_shows_a_python_type(path):
    shown = CliRunner().invoke(build_app(), [*path.split(), "--help"])
    assert shown.exit_code == 0 and "Usage:" in shown.output
    assert not re.findall(r"<[a-zA-Z][^<>]*>", shown.output)


def test_the_version_is_the_projects():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    shown = CliRunner().invoke(build_app(), ["--version"])
    assert (shown.exit_code, shown.output) == (0, f"longdesk {project['version']}\n")


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-P", "-m", "longdesk.agent.cli", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = set(re.findall(r"(?m)\| +(\w+)$", done.stderr))
    assert "typer" in loaded and not loaded & {"pydantic", "anthropic", "openai", "paramiko", "PIL"}
