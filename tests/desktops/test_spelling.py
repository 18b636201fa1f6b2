"""What is written for Windows and macOS, as far as it needs neither."""

import subprocess
import sys

import pytest

from longdesk.core.role import EXECUTORS, read_prompt
from longdesk.core.secrets import Secrets
from longdesk.core.secrets.commands import runnable_in_powershell
from longdesk.vm.computer import powershell
from longdesk.vm.paths import absolute, is_absolute


@pytest.mark.parametrize(
    ("given", "spelt"),
    [
        (r"c:\Users\me\..\you\a.txt", "C:/Users/you/a.txt"),
        (r"~\Desktop\a", "C:/Users/me/Desktop/a"),
        (r".\a/b", "D:/work/a/b"),
        (r"\temp", "D:/temp"),
        ("C:\\", "C:/"),
        ("E:", "E:/"),
        ("../../..", "D:/"),
        (r"\\server\share\a", "//server/share/a"),
    ],
)
def test_a_windows_path_has_one_spelling(given, spelt):
    assert absolute(given, "C:/Users/me", "D:/work") == spelt == absolute(spelt, "C:/Users/me")
    assert is_absolute(spelt)


def test_on_linux_a_backslash_and_a_colon_are_part_of_a_name():
    assert absolute(r"C:\a", "/home/me") == r"/home/me/C:\a"


@pytest.mark.parametrize(
    ("system", "absent"),
    [
        ("linux", ["PowerShell"]),
        ("darwin", ["PowerShell", "`office`", "`fill`", "find_controls", "read_window"]),
        ("win32", ["bash", "/tmp", "sudo", "`office`", "`fill`", "find_controls", "read_window"]),
    ],
)
def test_prompts_name_only_what_the_system_has(system, absent):
    text = "".join(read_prompt(f"longdesk.executors.{name}", system=system) for name in EXECUTORS)
    assert [word for word in (*absent, "<<", ">>") if word in text] == []


def test_text_stays_text_in_powershell():
    assert powershell.quoted("it's ‘$x’") == "'it''s ‘‘$x’’'"
    command = """'a''b $x "${KEY}"' -eq "it's ${KEY}" -or '$y'"""
    expanding = """"a'b `$x `"${KEY}`"" -eq "it's ${KEY}" -or '$y\'"""
    assert runnable_in_powershell(command, Secrets({"KEY": "value-1"})) == expanding


@pytest.mark.slow
def test_the_operations_that_local_uses_need_no_module_that_windows_lacks():
    used = "main files tree inputs rewrite shell processes terminals software office.documents "
    used += "browser.recording browser.windows desktop.hands desktop.launcher desktop.lettering"
    trial = f"""
import importlib, pathlib, shutil, subprocess, sys, tarfile
sys.modules.update(dict.fromkeys("fcntl grp pty pwd resource termios".split()))
for name in {used.split()}:
    importlib.import_module("longdesk.vm.guest." + name)
"""
    subprocess.run([sys.executable, "-c", trial], check=True)
