"""What the user gives a command arrives as they meant it."""

import pytest

from longdesk.agent.cli.commands.run import text_of


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", ["a → b", "x°", "Use ½", "✓✓✓", "Ã©", "a\u2028b\nc\x0cd"])
def test_a_task_file_keeps_every_character(tmp_path, text, encoding):
    (path := tmp_path / "task.txt").write_text(text + "\n", encoding, newline="\r\n")
    assert text_of(f"@{path}") == text
