"""The manual's commands are real, and those that need nothing from outside are run as written."""

import itertools
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main

from longdesk.agent.cli.main import build_app
from longdesk.agent.demo.playbook import Playbook
from longdesk.agent.runs import RunStore
from tests.support.parts import checks, executes, gives_up, requirements, runs

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def blocks(page, language="sh"):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def commands(page):
    lines = "".join(blocks(page)).replace("\\\n", " ").splitlines()
    return [line for line in lines if re.match(r"(scripts/)?longdesk ", line)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_its_links_lead_somewhere_and_its_commands_are_understood(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
            assert anchor in slugs, f"{target}#{anchor}"
    for line in commands(page):
        command, words = typer.main.get_command(build_app()), shlex.split(line, comments=True)[1:]
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context("longdesk", words)


@pytest.fixture
def shell(server, tmp_path):
    (tmp_path / "sales").mkdir()
    (tmp_path / "sales/january.csv").write_text("region,sales\nNorth,1\n")
    (tmp_path / "task.txt").write_text("Write the report")
    server.script = Playbook(
        manager=itertools.repeat(executes(new=requirements(r1="There is a report"), last=True)),
        cli=itertools.repeat(runs("echo total > Desktop/report.xlsx")),
        auditor=itertools.repeat(checks(r1=("Desktop/report.xlsx", ""))),
    )
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"

    def run(line):
        environment = os.environ | {"PATH": path}
        done = subprocess.run(
            line.removeprefix("scripts/"),
            shell=True,
            cwd=tmp_path,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.mark.slow
def test_running_a_task_and_exporting_it(shell, tmp_path):
    shell(next(line for line in commands("README.md") if " run " in line))
    shell(commands("docs/tasks.md")[1])
    summary = RunStore().open("last").summary()
    assert (summary.status, summary.rounds) == ("done", 1)
    for page in ("docs/dashboard.md", "docs/models.md"):
        shell(next(line for line in commands(page) if " export " in line))
    assert "There is a report" in (tmp_path / "run.html").read_text()
    assert "There is a report" in (tmp_path / "trajectory.json").read_text()


@pytest.mark.slow
def test_the_python_example(shell, tmp_path):
    (tmp_path / "example.py").write_text(blocks("docs/tasks.md", "python")[0])
    assert shell("python example.py").startswith("done ")


@pytest.mark.slow
def test_running_one_job_of_the_suite(shell, server, tmp_path):
    server.script = Playbook(manager=[gives_up()])
    shell(next(line for line in commands("docs/writing-jobs.md") if "results/one" in line))
    assert [float(path.read_text()) for path in tmp_path.rglob("result.txt")] == [0]
