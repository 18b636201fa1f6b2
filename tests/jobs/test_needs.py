"""What a task takes from its guest is found by reading it, and again while its commands run."""

import json

import pytest

from longdesk.agent.jobs.builtin import BuiltinEvaluator
from longdesk.agent.jobs.osworld.actions import GuestActions
from longdesk.agent.jobs.osworld.lacking import GuestLacks, lacking
from longdesk.agent.jobs.osworld.needs import INTERNET, ROOT, needs_of
from longdesk.agent.jobs.running.job import JobSettings
from longdesk.agent.jobs.running.task_files import TaskFiles
from longdesk.agent.jobs.tasks.downloads import cache_name
from longdesk.agent.jobs.tasks.evaluator import TaskInputs
from longdesk.agent.jobs.tasks.loading import load_task
from tests.support.jobs import note_task, step

OSWORLDS = {"snapshot": "os", "trajectory": ""}
URL = "http://127.0.0.1:9/script"


def task_in(folder, scoring="true", instruction="Do it.", **more):
    task = note_task("a", "", **more) | {"instruction": instruction}
    task["evaluator"]["result"] |= {"command": scoring, "shell": isinstance(scoring, str)}
    (folder / "a.json").write_text(json.dumps(task))
    return load_task(folder / "a.json")


def script_step(folder, name, text):
    (folder / cache_name(URL, name)).write_text(text)
    return step("download", files=[{"url": URL, "path": name}])


@pytest.mark.parametrize(
    ("command", "needs"),
    [
        ('[ "$(cat a | bc -l 2>/dev/null || true)" = 1 ]', {"cat", "bc", "true"}),
        ("A=$(timeout 9 gsettings get org.a.b:/c/ key)", {"gsettings", "the schema org.a.b"}),
        (["/bin/bash", "-c", "cd x && /usr/bin/zip a b"], {"bash", "zip"}),
        (["grep", "a", "|", "wc"], {"grep"}),
        ("env -u A B=1 nice -n 5 xargs -I {} jq", {"jq"}),
        ("sudo -S mkdir /a", {"sudo", "mkdir", ROOT}),
        ("sudo -S apt install -y jq", {"sudo", "apt", "the package jq"}),
        ("python -m pip install a==1 ./b.whl c.whl", {"pip", "pip's package a"}),
        ("curl -s https://example.invalid", {"curl", INTERNET}),
        ("curl -s http://localhost:8080", {"curl"}),
        (["python", "-c", "import os, yaml, mine; os.system('xsel')"], {"the module yaml", "xsel"}),
        (["python", "-c", "import subprocess; subprocess.run(['sar', x])"], {"sar"}),
        (["python", "-c", "try: import yaml\nexcept ImportError: pass"], set()),
        ("which spotify && spotify", set()),
        ("f() { :; }; f; $G; ~/bin/mine; ./mine", set()),
        ("cat <<END\nno command\nEND", {"cat"}),
        (". venv/bin/activate; pytest", set()),
        ("PATH=~/bin mine", set()),
        ("if ( 'unfinished", set()),
    ],
)
def test_a_command_is_read_to_its_depth(tmp_path, command, needs):
    assert needs_of(task_in(tmp_path, command), tmp_path) == needs


def test_only_the_scripts_that_a_task_runs_are_read(tmp_path):
    config = [
        script_step(tmp_path, "eval.sh", "expect -c x; python3 check.py; sh eval.sh"),
        script_step(tmp_path, "check.py", "import fitz"),
        script_step(tmp_path, "material.py", "import scipy"),
    ]
    found = needs_of(task_in(tmp_path, "./eval.sh", config=config), tmp_path)
    assert found == {"expect", "python3", "sh", "the module fitz"}


@pytest.mark.parametrize(
    ("instruction", "program", "needed"),
    [
        ("Write a tool named sum-up.", "sum_up", False),
        ("Install jq.", "jq", False),
        ("Push it with git.", "git", True),
        ("Learn your abc.", "bc", True),
    ],
)
def test_scoring_may_call_what_the_agent_is_to_provide(tmp_path, instruction, program, needed):
    assert (program in needs_of(task_in(tmp_path, program, instruction), tmp_path)) == needed
    in_set_up = task_in(tmp_path, "true", instruction, config=[step("launch", command=program)])
    assert program in needs_of(in_set_up, tmp_path)


def test_a_task_class_is_read_for_the_commands_that_it_writes_out(tmp_path):
    (file := tmp_path / "task_1.py").write_text("""
class Task:
    def setup(self, setup_controller):
        setup_controller.launch(["gimp", "a.png"])
        setup_controller._execute_setup(command="echo 1 | bc", shell=True)
        setup_controller.execute([self.computed])
        sqlite3.connect("a").execute("select 1")

    def evaluate(self, env):
        return get_vm_command_line(env, {"command": "xsel -b"})
""")
    assert needs_of(load_task(file), tmp_path) == {"gimp", "echo", "bc", "xsel"}


def test_osworlds_tasks_get_its_profile_and_order_and_a_zone_to_leave(tmp_path):
    suite, settings = TaskFiles(), JobSettings(options={}, cache=tmp_path)
    ours, theirs = (suite.needs(task_in(tmp_path, "ls", **it), settings) for it in ({}, OSWORLDS))
    assert (ours.profile, ours.programs) == ("", {"ls"})
    assert (theirs.profile, theirs.programs) == ("osworld", {"ls", "the sort order of en_US"})
    zones = [suite.options(task_in(tmp_path, it, **OSWORLDS)) for it in ("ls", "timedatectl")]
    assert [options["timezone"] == "UTC" for options in zones] == [True, False]


def test_a_guest_is_asked_for_each_kind_of_need(computer):
    has = {"sh", "python", "the module lxml", "the package curl", "/usr/bin", "a working true"}
    has |= {"the schema org.gtk.Settings.FileChooser", "the Chrome flag smooth-scrolling"}
    lacks = {"no'; such", "the module nosuch", "the package nosuch", "/nosuch", "a working false"}
    lacks |= {"the schema org.nosuch", "pip's package nosuch", "the sort order of en_US"}
    lacks.add("the Chrome flag no-such-flag-at-all")
    assert lacking(computer, has | lacks) == lacks


def score(computer, folder, task):
    evaluator = BuiltinEvaluator(TaskInputs(task, folder, folder))
    evaluator.set_up(computer)
    return evaluator.score(computer, gave_up=False).value


@pytest.mark.parametrize(
    ("scoring", "lacked"),
    [
        ("echo 1 | nosuch 2>/dev/null || echo 0", "nosuch"),
        (["nosuch"], "nosuch"),
        ("p=nosuch; $p", "nosuch"),
        ("gsettings get org.nosuch key 2>/dev/null", "the schema org.nosuch"),
        (["python", "-c", "import nosuch.part"], "the module nosuch"),
        ("sh eval.sh", "hidden"),
    ],
)
def test_what_scoring_lacks_is_no_zero(computer, tmp_path, scoring, lacked):
    config = [script_step(tmp_path, "eval.sh", "hidden 2>&-")]
    with pytest.raises(GuestLacks, match=f"needs {lacked},"):
        score(computer, tmp_path, task_in(tmp_path, scoring, config=config))


def test_what_the_agent_failed_to_provide_is_a_zero(computer, tmp_path):
    computer.files.write("~/agents.sh", b"misspelt; python3 -c 'import misspelt'")
    task = task_in(tmp_path, "nosuch; sh agents.sh", "Install nosuch.")
    assert score(computer, tmp_path, task) == 0


def test_a_launch_outlasts_an_app_that_is_slow_to_open(computer, monkeypatch):
    monkeypatch.setattr("longdesk.agent.jobs.osworld.actions.REST_S", 0.1)
    computer.files.write("~/gimp", b"#!/bin/sh\nsleep 1; exec xterm -T opened")
    guest = GuestActions(computer)
    guest.execute("chmod +x gimp")
    guest.launch(["~/gimp"])
    assert guest.find_window("opened")


def test_a_sleep_between_key_presses_lasts_until_the_guest_rests(computer):
    busy = "import time\nend = time.time() + 1.5\nwhile time.time() < end: open('busy', 'w')"
    snippet = (
        "import pyautogui, subprocess, time; "
        f"app = subprocess.Popen(['python3', '-c', {busy!r}]); time.sleep(0.01); print(app.poll())"
    )
    assert GuestActions(computer).execute(["python", "-c", snippet]).stdout == "0\n"
