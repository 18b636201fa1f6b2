"""A check means to bash what it meant with the value in it."""

import os
import shlex
import subprocess

import pytest

from longdesk.core.errors import UsageError
from longdesk.core.secrets import Secrets, commands

AWKWARD = "Zq7Xw  '$(echo no)`x`\" * \\ ;Kp9Vj'"


def printed(command, value):
    secrets = Secrets({"PW": value})
    stored = commands.stored(command, secrets)
    assert "Zq7" not in stored
    assert commands.stored(stored, secrets) == stored
    script = commands.runnable(stored, secrets)
    done = subprocess.run(["bash", "-c", script], capture_output=True, env={"PATH": os.defpath})
    return done.stdout.decode()


@pytest.mark.parametrize(
    "command",
    [
        "printf %s ${PW}",
        "printf %s '${PW}'",
        'printf %s "${PW}"',
        'printf %s "$PW"',
        "printf %s $'${PW}'",
        'printf %s "$(printf %s ${PW})"',
        "# it's a comment\nprintf %s ${PW}",
        """sh -c 'printf %s "${PW}"'""",
        "head -c -1 <<EOF\n${PW}\nEOF",
        "tr -d '\\n' <<'EOF' | sed 's/^$HOME`//'\n$HOME`${PW}\nEOF",
        f"printf %s {shlex.quote(AWKWARD)}",
        "printf %s '" + AWKWARD.replace("'", "'\\''") + "'",
        'printf %s "' + "".join("\\" * (each in '$`"\\') + each for each in AWKWARD) + '"',
        "printf %s " + "".join("\\" * (not each.isalnum()) + each for each in AWKWARD),
    ],
)
def test_the_value_arrives_as_data(command):
    assert printed(command, AWKWARD) == AWKWARD


@pytest.mark.parametrize("form", ["a{}b", "'a{}b'", '"a{}b"', "$(sh -c 'echo a{}b')"])
def test_a_plain_value_keeps_its_place_in_a_word(form):
    assert printed("printf %s " + form.format("Zq7Xw-Kp9Vj"), "Zq7Xw-Kp9Vj") == "aZq7Xw-Kp9Vjb"


def test_a_form_that_cannot_be_put_back_is_refused():
    with pytest.raises(UsageError, match="encoded form"):
        commands.stored("grep -q 'Zq7Xw&amp;Kp9Vj' a.xml", Secrets({"PW": "Zq7Xw&Kp9Vj"}))
