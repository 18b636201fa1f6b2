"""The generated reference, and the help texts that it is made from."""

import re

from longdesk.agent.cli.flags import FLAGS
from longdesk.agent.settings import RunOptions
from scripts.reference import COMMAND, FOLDER, pages
from tests.support.commands import every_command


def test_the_stored_pages_are_those_that_the_code_gives():
    made, stored = pages(), {file.name: file.read_text() for file in FOLDER.iterdir()}
    stale = [name for name in made | stored if made.get(name) != stored.get(name)]
    assert not stale, f"Run {COMMAND}"


def test_a_default_that_the_help_repeats_is_the_settings_own():
    for name, flag in FLAGS.items():
        default = RunOptions.model_fields[name].default
        if default and name not in ("machine", "timezone", "locale"):  # The host decides these.
            (said,) = re.findall(r"\[default: (.*)]", flag.help)
            assert type(default)(said) == default, name


def test_every_command_and_flag_is_explained_in_a_sentence():
    for path, command in every_command():
        for each in (it for it in (command, *command.params) if not it.hidden):
            text = (each.help or "").partition("  [default: ")[0].strip()
            assert re.fullmatch(r"(?s)[A-Z].* .*\.", text), (path, each.name)
