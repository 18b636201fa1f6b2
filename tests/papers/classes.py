"""Task classes of our own in OSWorld 2.0's shape, each with the right answers to its phases."""

import json
import re
import textwrap

from longdesk.agent.scripted import Reply
from tests.papers.roles import doing
from tests.support.jobs import blocked, call

HEAD = """
import base64, io, os
from openai import OpenAI
from PIL import Image
try:
    from desktop_env.task_base import BaseTask, MultiPhaseTask
except ImportError:
    BaseTask = MultiPhaseTask = object

def text(env, name):
    return (env.controller.get_file(f"/home/user/{name}") or b"").decode().strip()

def sh(controller, command):
    controller._execute_setup(command, shell=True)

def phase(word, worth, **more):
    return {
        "instruction": f"Copy the word. <cp ~/{word}.in ~/{word}>",
        "setup": lambda controller, use_proxy: sh(controller, f"echo {word} > {word}.in"),
        "evaluate": lambda env: worth * (text(env, word) == word),
        "pause_after_setup_seconds": 0,
    } | more
"""
FIRST_SET_UP = """
    def setup(self, controller, use_proxy=False):
        sh(controller, "echo one > one.in")
"""
CITY = """
    instruction = "Note my city. <echo ANSWER > ~/city>"
    def evaluate(self, env):
        return float(text(env, "city") == "Graz")
"""
BODIES = {
    "plain": """
    instruction = "Rename it. <mv ~/a ~/b>"
    def setup(self, controller, use_proxy=False):
        sh(controller, "echo kept > a")
    def evaluate(self, env):
        return float(text(env, "b") == "kept")
""",
    "weighted": """
    instruction = "Make both. <echo 1 > ~/a; echo 1 > ~/b>"
    def evaluate(self, env):
        parts = {n: {"score": float(text(env, n) == "1"), "weight": 0.5} for n in "ab"}
        return {"score": sum(p["score"] for p in parts.values()) / 2, "partial_scores": parts}
""",
    "infeasible": """
    instruction = "Print on the moon. <infeasible>"
    def evaluate(self, env):
        return float(env.action_history[-1] == "FAIL")
""",
    "dated": """
    instruction = "Note the date. <echo TODAY > ~/date>"
    task_current_date = "2031-05-04"
    def evaluate(self, env):
        return float(text(env, "date") == "2031-05-04")
""",
    "phases": FIRST_SET_UP
    + """
    def get_phases(self):
        # The first phase's own set-up is never called, and each phase starts a new history.
        first = phase("one", 0.33333, setup=None)
        last = lambda env: 0.33333 * (text(env, "six") == "six" and env.action_history == ["DONE"])
        return [first, phase("two", 0.33333, name="Second"), phase("six", 0, evaluate=last)]
""",
    "gate": FIRST_SET_UP
    + """
    def get_phases(self):
        return [phase("one", 0.7, gate=True), phase("two", 0.7)]
""",
    "least": FIRST_SET_UP
    + """
    def get_phases(self):
        return [phase("one", 0.4, gate_min_score=0.4), phase("two", 0.6)]
""",
    "scripted": CITY
    + """
    user_simulator = {"type": "scripted", "knowledge": {"age": 9, "CITY": "Graz", "which": "No"}}
""",
    "fixed": CITY + '    user_simulator = {"type": "fixed", "response": "Graz"}\n',
    "driven": CITY
    + """
    user_simulator = {
        "type": "llm", "knowledge": "I live in Graz.", "provider": "gemini", "model": "other",
        "base_url": "http://127.0.0.1:9",
    }
""",
    "judged": """
    instruction = "Write a verse. <echo roses > ~/verse>"
    def evaluate(self, env):
        Image.new("RGB", (8, 8)).save(picture := io.BytesIO(), "PNG")
        url = "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode()
        asked = f"Is it a verse: {text(env, 'verse')}? Seen: {dict(os.environ)}"
        parts = [{"type": "text", "text": asked}, {"type": "image_url", "image_url": {"url": url}}]
        try:
            reply = OpenAI().chat.completions.create(
                model="gpt-4o", max_tokens=10, messages=[{"role": "user", "content": parts}]
            )
        except Exception:
            return 0.0
        return float(reply.choices[0].message.content == "YES")
""",
}
ONLY_ON_THE_TREE = {
    "declared": """
    instruction = "Copy it. <cp ~/a ~/b>"
    config = [{"type": "execute", "parameters": {"command": "echo x > a", "shell": True}}]
    evaluator = {
        "func": "exact_match",
        "result": {"type": "vm_command_line", "command": "cat b", "shell": True},
        "expected": {"type": "rule", "rules": {"expected": "x\\n"}},
    }
""",
    "asset": """
    instruction = "Copy it. <cp ~/a ~/b>"
    def setup(self, setup_controller):
        from desktop_env.file_source import asset
        setup_controller.download([{"url": asset("word.txt"), "path": "/home/user/a"}])
    def evaluate(self, env):
        return float(text(env, "b") == "gated")
""",
    "metric": """
    instruction = "Write a verse. <echo roses > ~/verse>"
    def evaluate(self, env):
        from desktop_env.evaluators.metrics.llm_metrics import compare_text_with_llm
        verse = f"Is it a verse: {text(env, 'verse')}?"
        return float(compare_text_with_llm(verse, "A verse.", {"provider": "anthropic"}) == "YES")
""",
}


def write_classes(folder, bodies):
    """Lays them out as a checkout's `evaluation_examples`, and returns the index."""
    (folder / "task_class").mkdir(parents=True, exist_ok=True)
    for id, body in bodies.items():
        base = "MultiPhaseTask" if "get_phases" in body else "BaseTask"
        usual = f'class Task({base}):\n    id = "{id}"\n    instruction = "In phases."'
        source = textwrap.dedent(HEAD) + usual + body
        (folder / "task_class" / f"task_{id}.py").write_text(source)
    (index := folder / "test_v2.json").write_text(json.dumps({"tasks": list(bodies)}))
    return index


def helpers(request):
    """The simulated user and the judge."""
    if "I live in Graz." in request.system:
        return Reply(text="Graz")
    return Reply(text="YES" if "verse: roses" in request.brief else "NO")


def right(request):
    """Does what the instruction has in angle brackets, and asks where that needs an answer."""
    if request.role is None:
        return helpers(request)
    command = re.search(r"\. <(.*)>", request.brief)[1]
    if command == "infeasible":
        return blocked("infeasible")
    if "ANSWER" in command and "Graz" not in request.brief:
        return call("decide", action="ask", message="Which city is yours?")
    today = re.search(r"this task, today is ([\d-]+)", request.brief)
    command = command.replace("ANSWER", "Graz").replace("TODAY", today[1] if today else "")
    return doing(request, command)


def idle(request):
    return helpers(request) if request.role is None else blocked("stalled")
