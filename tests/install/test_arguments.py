"""What the user gives a command arrives as they meant it."""

from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from longdesk.agent.cli.commands.run import text_of
from longdesk.agent.cli.flags import with_run_flags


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
