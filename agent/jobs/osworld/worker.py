"""Drives upstream's `DesktopEnv`. Runs confined, on the evaluators' Python, without longdesk.

Standard input is a socket to the host. Over it go the ports of the guest and the judge model,
listened on in this process's private network, and then a line of JSON for each request and reply.
"""

import dataclasses
import importlib.util
import inspect
import json
import logging
import os
import queue
import socket
import sys
import threading
import time
import traceback
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

USER = 1000
GUEST_PORTS = (5000, 9222, 8080)
MODEL_PORT = 5001
PORTS = (*GUEST_PORTS, MODEL_PORT)
MODEL_URL = f"http://127.0.0.1:{MODEL_PORT}"
NO_KEY = "kept-outside"
UNSURE = "I am not sure."
AS_THE_USER = (
    "You gave a computer agent this task: {instruction}\n{persona}\nYou know this: {knowledge}\n"
    "Answer its questions in a sentence or two, from that alone. Say so if you do not know."
)


class Attached:
    """A provider for a machine that longdesk has started and will stop."""

    def get_ip_address(self, path: str) -> str:
        return "127.0.0.1"

    def __getattr__(self, name: str) -> Any:
        return lambda *arguments, **keywords: None


def import_upstream() -> Any:
    if importlib.util.find_spec("easyocr") is None:
        # One metric uses it, and it would bring torch along.
        sys.modules["easyocr"] = types.ModuleType("easyocr")
    upstream: Any = importlib.import_module("desktop_env.desktop_env")
    upstream.create_vm_manager_and_provider = lambda *_, **__: (Attached(), Attached())
    upstream.MAX_RETRIES = 1  # It would try a failed set-up again, on a machine that is now used.
    return upstream


def ask_only_the_host() -> None:
    """Whichever provider and address a task names."""
    os.environ.update(OPENAI_BASE_URL=f"{MODEL_URL}/v1", OPENAI_API_KEY=NO_KEY)
    os.environ["OSWORLD_EVAL_MODEL_API_KEY"] = NO_KEY
    if client := sys.modules.get("desktop_env.evaluators.model_client"):
        backend = importlib.import_module("desktop_env.evaluators.backends").OpenAIBackend
        client.__dict__["create_backend"] = lambda config: backend(
            dataclasses.replace(config, base_url=f"{MODEL_URL}/v1", api_key=NO_KEY)
        )


class PlainUser:
    """The simulated user, where the evaluators are older than OSWorld 2.0 and have none."""

    def __init__(self, config: dict[str, Any], instruction: str) -> None:
        self._config = config
        told = {"persona": "", "knowledge": ""} | config | {"instruction": instruction}
        self._talk = [{"role": "system", "content": AS_THE_USER.format_map(told)}]

    def respond(self, question: str) -> Any:
        config, kind = self._config, self._config.get("type", "scripted")
        if kind == "fixed":
            return config.get("response", UNSURE)
        if kind == "scripted":
            known = config.get("knowledge", {})
            fitting = (known[key] for key in known if key.lower() in question.lower())
            return next(fitting, config.get("default_response", UNSURE))
        if kind != "llm":
            raise ValueError(f"there is no simulated user of the type {kind}")
        self._talk.append({"role": "user", "content": question})
        chat = importlib.import_module("openai").OpenAI().chat.completions
        answer = chat.create(model="any", messages=self._talk).choices[0].message.content
        self._talk.append({"role": "assistant", "content": answer})
        return answer


def wait_for_the_guest(session: Any) -> None:
    """Upstream scores 0 when a slow guest outlasts its time-outs. The host has its own limits."""
    request = session.request

    def patient(self: Any, method: str, url: str, **options: Any) -> Any:
        if str(url).startswith(f"http://127.0.0.1:{GUEST_PORTS[0]}/"):
            options["timeout"] = None
        return request(self, method, url, **options)

    session.request = patient


def load_task_class(path: str) -> Any:
    """It has `instruction`, `setup(setup_controller, use_proxy)`, and `evaluate(env)` or phases.

    `evaluate` gives a number, or `score` with `partial_scores`. See `tests/papers/classes.py`.
    """
    sys.path.append(str(Path(path).parent))
    module = importlib.import_module(Path(path).stem)
    if hasattr(module, "get_task"):
        return module.get_task()
    if hasattr(module, "TASK_CLASS"):
        return module.TASK_CLASS()
    if hasattr(module, "Task"):
        return module.Task()
    found = [
        kind
        for _, kind in inspect.getmembers(module, inspect.isclass)
        if kind.__module__ == module.__name__
        and (hasattr(kind, "evaluate") or hasattr(kind, "get_phases"))
    ]
    leaves = [kind for kind in found if not kind.__subclasses__()]
    if len(leaves) != 1:
        raise ValueError(f"it has {len(leaves)} classes with `evaluate`; name one as TASK_CLASS")
    return leaves[0]()


class Session:
    def __init__(self) -> None:
        self._upstream = import_upstream()
        self._task_class: Any = None
        self._phases: list[dict[str, Any]] = []
        self._phase_results: list[dict[str, Any]] = []
        ask_only_the_host()

    def vocabulary(self) -> dict[str, list[str]]:
        steps = [name for name in dir(self._upstream.SetupController) if name.endswith("_setup")]
        return {
            "step": [name.removesuffix("_setup")[1:] for name in steps],
            "getter": [name.removeprefix("get_") for name in dir(self._upstream.getters)],
            "metric": dir(self._upstream.metrics),
        }

    def set_up(
        self,
        task: dict[str, Any],
        class_file: str | None,
        screen: list[int],
        password: str,
        slowness: float,
    ) -> str:
        """Returns the instruction."""
        self._env = env = self._upstream.DesktopEnv(
            provider_name="docker",
            path_to_vm="attached",
            cache_dir=os.path.abspath("cache"),
            screen_size=tuple(screen),
            headless=True,
            require_a11y_tree=False,
            client_password=password,
        )
        env.controller.retry_interval = 0  # Our server's 404 is final.
        env.setup_controller._sleep_setup = lambda seconds: time.sleep(float(seconds) * slowness)
        env._get_obs = dict  # Observations are for upstream's agents, and cost a screenshot each.
        wait_for_the_guest(importlib.import_module("requests").Session)
        self._slowness = slowness
        if class_file:
            self._task_class = load_task_class(class_file)
            self._phases = getattr(self._task_class, "get_phases", list)() or []
        if class_file is None or isinstance(self._task_class, dict):  # as 2.0's `BaseTask` is
            env.reset(task_config=self._task_class or task)
        else:
            env.reset(task_config={**task, "evaluator": {"func": "infeasible"}})
            env.instruction = self._task_class.instruction
            if hasattr(self._task_class, "setup"):
                self._task_class.setup(env.setup_controller, False)
        user = getattr(self._task_class, "user_simulator", task.get("user_simulator"))
        if user and not getattr(env, "user_simulator", None):
            env.user_simulator = PlainUser(user, env.instruction)
        return self._begin(self._phases[0]["instruction"] if self._phases else env.instruction)

    def answer(self, question: str) -> str | None:
        user = getattr(self._env, "user_simulator", None)
        return str(user.respond(question)) if user else None

    def next_phase(self, gave_up: bool) -> str | None:
        """Scores the phase that has ended. The first one's set-up was the task's own."""
        if not self._phases:
            return None
        env, results = self._env, self._phase_results
        phase, number = self._phases[len(results)], len(results) + 1
        env.step("FAIL" if gave_up else "DONE", 0)
        score, least = float(phase["evaluate"](env)), phase.get("gate_min_score")
        named = {"phase_index": number, "phase_name": phase.get("name", f"Phase {number}")}
        results.append(named | {"instruction": phase["instruction"], "score": score})
        barred = (least is not None and score < float(least)) or (phase.get("gate") and score <= 0)
        if barred or number == len(self._phases):
            return None
        phase = self._phases[number]
        env.action_history.clear()
        env._step_no, env._traj_no = 0, env._traj_no + 1
        phase["setup"](env.setup_controller, use_proxy=False)
        time.sleep((phase.get("pause_after_setup_seconds", 5) or 0) * self._slowness)
        return self._begin(phase["instruction"])

    def score(self, gave_up: bool) -> Any:
        if results := self._phase_results:
            total = sum(result["score"] for result in results)
            parts = [{"name": it["phase_name"], "score": it["score"]} for it in results]
            score = round(min(max(total, 0.0), 1.0), 4)
            return {"score": score, "partial_scores": parts, "phase_results": results}
        self._env.step("FAIL" if gave_up else "DONE", 0)
        if self._task_class is None or isinstance(self._task_class, dict):
            return self._env.evaluate()
        return self._task_class.evaluate(self._env)

    def _begin(self, instruction: str) -> str:
        self._env.instruction, task = instruction, self._task_class
        today = task.get("task_current_date") if isinstance(task, dict) else None
        today = today or getattr(task, "task_current_date", None)
        return f"{instruction}\n\nFor this task, today is {today}." if today else str(instruction)


def read_requests(control: socket.socket, requests: "queue.Queue[Any]") -> None:
    """This is the first process of its namespace, so all of it goes when the host does."""
    try:
        for line in control.makefile("rb"):
            requests.put(json.loads(line))
    finally:
        os._exit(0)


def plain(value: Any) -> Any:
    return value.item() if hasattr(value, "item") else str(value)  # Metrics return NumPy numbers.


def main(kind: Callable[[], Any] = Session) -> None:
    """Each request calls a method of the one `kind`."""
    if os.getuid() != USER:
        os.setgroups([])
        os.setgid(USER)
        os.setuid(USER)
    control = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    listeners = [socket.create_server(("127.0.0.1", port)) for port in PORTS]
    socket.send_fds(control, [b"."], [listener.fileno() for listener in listeners])
    requests: queue.Queue[Any] = queue.Queue()
    threading.Thread(target=read_requests, args=(control, requests), daemon=True).start()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(name)s: %(message)s")
    sys.path.insert(0, os.getcwd())  # A checkout's packages are mounted here.
    try:
        session = kind()
    except Exception as error:  # noqa: BLE001  (told in reply to the first request)
        session = error
    while request := requests.get():
        try:
            if isinstance(session, Exception):
                raise session
            reply = {"value": getattr(session, request.pop("call"))(**request)}
        except (Exception, SystemExit) as error:  # noqa: BLE001  (the process's boundary)
            traceback.print_exc()
            reply = {"error": f"{type(error).__name__}: {error}"[:2000]}
        control.sendall(json.dumps(reply, default=plain).encode() + b"\n")


if __name__ == "__main__":
    import_upstream() if sys.argv[1:] == ["--import-only"] else main()
