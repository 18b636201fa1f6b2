"""Upstream's real evaluators, confined, against a real sandbox. The first run installs them."""

import io
import json
import shutil
import socket
import textwrap
import uuid
import zipfile
from contextlib import closing

import openpyxl
import pytest

from longdesk.agent.jobs.osworld.confined import UpstreamCode
from longdesk.agent.jobs.osworld.environment import ensure_environment
from longdesk.agent.jobs.osworld.evaluator import UpstreamEvaluator, read_score
from longdesk.agent.jobs.tasks.evaluator import EvaluatorError, TaskInputs
from longdesk.agent.jobs.tasks.loading import load_task
from tests.support.jobs import longdesk, one_round

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]
NEVER_FETCHED = "http://127.0.0.1:9/stock.xlsx"


def evaluator_for(file, checkout=None):
    (scratch := file.parent / "scratch").mkdir()
    inputs = TaskInputs(load_task(file), file.parent / "cache", scratch)
    code = UpstreamCode(ensure_environment(), checkout)
    return closing(UpstreamEvaluator(inputs, code, file.parent / "log"))


def class_file(folder, source):
    (file := folder / "task_001.py").write_text(textwrap.dedent(source))
    return file


def write_book(path, value):
    book = openpyxl.Workbook()
    book.active.append([value])
    book.active.append([5])
    book.save(saved := io.BytesIO())
    # Some writers order the parts so that the first bytes do not say what the file is.
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(path, "w") as target:
        for name in sorted(source.namelist(), key=lambda name: "theme" not in name):
            target.writestr(name.replace("xl/theme", "theme"), source.read(name))


def test_scoring_saves_the_open_workbook_and_compares_it(computer, tmp_path):
    (cache := tmp_path / "cache").mkdir()
    write_book(cache / f"{uuid.uuid5(uuid.NAMESPACE_URL, NEVER_FETCHED)}_stock.xlsx", "old")
    write_book(cache / "gold.xlsx", "apples")
    path, press = "/home/user/stock.xlsx", "import pyautogui; pyautogui.hotkey('ctrl', 's')"
    window = {"window_name": "stock.xlsx - LibreOffice Calc", "strict": True}
    task = {
        "instruction": "Head the column with apples.",
        "config": [
            {"type": "download", "parameters": {"files": [{"url": NEVER_FETCHED, "path": path}]}},
            {"type": "open", "parameters": {"path": path}},
        ],
        "evaluator": {
            "postconfig": [
                {"type": "activate_window", "parameters": window},
                {"type": "execute", "parameters": {"command": ["python", "-c", press]}},
            ],
            "func": "compare_table",
            "result": {"type": "vm_file", "path": path, "dest": "stock.xlsx"},
            "expected": {"type": "cloud_file", "path": NEVER_FETCHED, "dest": "gold.xlsx"},
            "options": {"rules": [{"type": "sheet_data", "sheet_idx0": 0, "sheet_idx1": "EI0"}]},
        },
    }
    (file := tmp_path / "stock.json").write_text(json.dumps(task))
    with evaluator_for(file) as evaluator:
        evaluator.set_up(computer)
        assert evaluator.score(computer, gave_up=False).value == 0
        computer.desktop().type("apples\n")
        assert evaluator.score(computer, gave_up=False).value == 1
        assert evaluator.score(computer, gave_up=True).value == 0
        assert evaluator.version == "desktop-env 1.0.2"
    assert len(list(cache.iterdir())) == 2


def test_a_task_class_runs_with_weighted_partial_scores(server, tmp_path):
    source = """
        class Rename:
            id = "001"
            names = ("a", "b")
            instruction = f"Rename {' and '.join(names)} to end in .txt."

            def setup(self, setup_controller, use_proxy=False):
                setup_controller._execute_setup(["touch", *self.names])

            def evaluate(self, env):
                parts = {
                    name: {"score": env.controller.get_file(f"~/{name}.txt") == b"", "weight": w}
                    for name, w in zip(self.names, (0.75, 0.25))
                }
                score = sum(part["score"] * part["weight"] for part in parts.values())
                return {"score": score, "partial_scores": parts}
    """
    server.script = lambda request: one_round(request, "mv ~/a ~/a.txt")
    done = longdesk("run", class_file(tmp_path, source), "--results", tmp_path / "out", "--json")
    assert done.returncode == 0, done.stderr
    [result] = json.loads(done.stdout)["results"]
    assert (result["score"], result["evaluator"]) == (0.75, "desktop-env 1.0.2")
    parts = [(part["name"], part["score"], part["weight"]) for part in result["partial_scores"]]
    assert parts == [("a", 1, 0.75), ("b", 0, 0.25)]
    assert "Rename a and b to end in .txt." in server.requests[0].brief


def test_evaluators_reach_the_guest_and_nothing_of_the_host(computer, tmp_path, monkeypatch):
    monkeypatch.setenv("HOST_ONLY", "secret")
    (private := tmp_path / "private.txt").write_text("secret")
    with socket.create_server(("127.0.0.1", 0)) as host_service:
        source = f"""
            import os, socket, sys, requests
            from desktop_env.evaluators import metrics

            class Look:
                instruction = "Look."

                def setup(self, controller, use_proxy):
                    controller._execute_setup("echo served > page.txt", shell=True)
                    controller._launch_setup("python3 -m http.server -b 127.0.0.1 8080")
                    controller._launch_setup(["mousepad", "page.txt"])

                def evaluate(self, env):
                    guest, port = env.controller, {host_service.getsockname()[1]}
                    rule = dict(selectors=["text[st|editable=true]"], text="served\\n", exact=True)
                    tree, execute = guest.get_accessibility_tree(), guest.http_server + "/execute"
                    absent = requests.post(execute, json={{"command": "./no-app"}})
                    return {{"partial_scores": {{
                        "no variables": "HOST_ONLY" not in os.environ,
                        "no files": not os.path.exists({str(private)!r}),
                        "no writing": not os.access(sys.prefix, os.W_OK),
                        "no loopback": socket.socket().connect_ex(("127.0.0.1", port)) != 0,
                        "port": requests.get("http://127.0.0.1:8080/page.txt").text == "served\\n",
                        "tree": metrics.check_accessibility_tree(tree, [rule]),
                        "size": guest.get_vm_screen_size() == {{"width": 1280, "height": 800}},
                        "window": guest.get_vm_window_size("mousepad")["width"] > 100,
                        "listing": "page.txt" in str(guest.get_vm_directory_tree("/home/user")),
                        "script": guest.run_bash_script("pwd", 30, "/tmp")["output"] == "/tmp\\n",
                        "unstartable": absent.status_code == 500,
                    }}}}
        """
        with evaluator_for(class_file(tmp_path, source)) as evaluator:
            evaluator.set_up(computer)
            parts = evaluator.score(computer, gave_up=False).parts
    assert len(parts) == 11
    assert [part.name for part in parts if part.score != 1] == []


def test_a_checkout_scores_and_a_lost_machine_is_no_zero(sandbox, tmp_path):
    [package] = ensure_environment().parents[1].glob("lib/*/site-packages/desktop_env")
    checkout = tmp_path / "OSWorld"
    shutil.copytree(package, checkout / "desktop_env")
    with (checkout / "desktop_env/evaluators/metrics/__init__.py").open("a") as metrics:
        metrics.write("\ndef half_if_there(path):\n    return 0.5 if path else 0\n")
    result = {"type": "vm_file", "path": "/etc/passwd", "dest": "passwd"}
    task = {"instruction": "Nothing.", "evaluator": {"func": "half_if_there", "result": result}}
    (file := tmp_path / "a.json").write_text(json.dumps(task))
    with evaluator_for(file, checkout) as evaluator:
        evaluator.set_up(computer := sandbox.start())
        assert evaluator.score(computer, gave_up=False).value == 0.5
        assert evaluator.version.startswith("checkout ")
        sandbox.stop()
        with pytest.raises(EvaluatorError, match="MachineLost"):
            evaluator.score(computer, gave_up=False)


@pytest.mark.parametrize("value", [None, "high", 2, -1, float("nan"), {}, {"partial_scores": 3}])
def test_what_is_no_score_is_an_error(value):
    with pytest.raises(EvaluatorError, match="no score"):
        read_score(value)
