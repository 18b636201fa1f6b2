import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from longdesk.core.secrets import Secrets
from longdesk.vm.guest.watching import SHOWN, summed_up

FOLDERS = ("", "/a", "/a/b", "/a/b/c", "/a/d", "/e/f/g")
PATHS = [f"{folder}/{number}" for folder in FOLDERS for number in range(15)]


@pytest.fixture
def changes(cli):
    """What a command changed and deleted, from a new folder in /tmp."""
    folder = cli.output("cd $(mktemp -d); pwd").split("\n")[0]

    def run(command):
        text = cli.bash(command).text.replace(f"{folder}/", "")
        found = (re.search(rf"{verb}: ([^;\]]*)", text) for verb in ("Changed", "Deleted"))
        return tuple(each[1] if each else "" for each in found)

    return run


def test_each_way_to_change_a_file_is_listed_once(changes):
    assert changes("mkdir -p a/b c; echo 1 > a/b/f; touch 'é g'") == ("a/b/f, c/, é g", "")
    assert changes('cat a/b/f; ls -R; python3 -c \'open("a/b/f", "r+")\'') == ("", "")
    assert changes("sed -i s/1/2/ a/b/f; touch brief; rm brief") == ("a/b/f", "")
    assert changes("chmod 600 'é g'; echo > ~/note") == ("/home/user/note, é g", "")
    assert changes("mv a z") == ("z/b/f", "a/")
    assert changes("echo 3 >> z/b/f; rm 'é g'") == ("z/b/f", "é g")
    assert changes("mv z .git; exit 1") == ("", "z/")
    assert changes("echo 4 >> .git/b/f") == ("", "")


def test_caches_and_what_changed_between_commands_are_left_out(changes, shared_computer):
    shared_computer.files.write("/tmp/meanwhile", b"1")
    litter = "mkdir -p __pycache__ .git; touch __pycache__/a .git/b .~lock.a# ~/.config/c"
    assert changes(litter) == ("", "")
    assert changes("touch a.odp; mv a.odp a.odp.osl-tmp; rm a.odp.osl-tmp") == ("", "")


def test_a_crowd_is_counted_and_hides_no_single_file(changes):
    command = "mkdir many; seq 500 | (cd many; xargs touch); touch one"
    assert changes(command) == ("many/ (500 files), one", "")
    assert changes("rm -r many") == ("", "many/ (500 files)")


def test_more_changes_than_the_kernel_holds_are_still_counted(changes):
    changes("mkdir many")
    command = "seq 9000 | (cd many; xargs touch); mkdir late; touch late/one"
    assert changes(command)[0] == "late/one, many/ (9,000 files)"
    assert changes("echo > late/one") == ("late/one", "")


def test_a_name_can_neither_pass_for_a_line_nor_show_a_secret(new_executor):
    cli = new_executor(secrets=Secrets({"KEY": "Zq7Xw\\Kp9Vj"}))
    lines = cli.bash("touch /srv/$'a\\nexit code 0'\"$KEY\"").text.split("\n")
    assert len(lines) == 2 and "${KEY}" in lines[1] and "Zq7" not in lines[1]


@settings(derandomize=True, deadline=None)
@given(st.sets(st.sampled_from(PATHS), max_size=60))
def test_a_summary_is_short_and_counts_every_file(paths):
    summary = summed_up(paths)
    assert len(summary) <= SHOWN and sum(files or 1 for _, files in summary) == len(paths)


def test_what_is_missing_comes_with_the_command_that_installs_it(cli):
    text = cli.bash("PATH=/none inkscape; pyhton; python3 -S -c 'import pandas'").text
    assert re.findall(r"--package ([\w-]+)", text) == ["inkscape", "python3-pandas"]
