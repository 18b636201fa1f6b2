"""Drives upstream's `DesktopEnv`. Runs confined, on the evaluators' Python, without longdesk.

Standard input is a socket to the host. Over it go the guest's ports, which are listened on in this
process's private network, and then one line of JSON for each request and each reply.
"""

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
from pathlib import Path
from typing import Any

USER = 1000
PORTS = (5000, 9222, 8080)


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
    return upstream


def wait_for_the_guest(session: Any) -> None:
    """Upstream scores 0 when a slow guest outlasts its time-outs. The host has its own limits."""
    request = session.request

    def patient(self: Any, method: str, url: str, **options: Any) -> Any:
        if str(url).startswith(f"http://127.0.0.1:{PORTS[0]}/"):
            options["timeout"] = None
        return request(self, method, url, **options)

    session.request = patient


def load_task_class(path: str) -> Any:
    sys.path.append(str(Path(path).parent))
    module = importlib.import_module(Path(path).stem)
    if hasattr(module, "get_task"):
        return module.get_task()
    if hasattr(module, "TASK_CLASS"):
        return module.TASK_CLASS()
    found = [
        kind
        for _, kind in inspect.getmembers(module, inspect.isclass)
        if kind.__module__ == module.__name__ and hasattr(kind, "evaluate")
    ]
    leaves = [kind for kind in found if not kind.__subclasses__()]
    if len(leaves) != 1:
        raise ValueError(f"it has {len(leaves)} classes with `evaluate`; name one as TASK_CLASS")
    return leaves[0]()


class Session:
    def __init__(self) -> None:
        self._upstream = import_upstream()
        self._task_class: Any = None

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
        if class_file is None:
            env.reset(task_config=task)
            return str(task["instruction"])
        self._task_class = load_task_class(class_file)
        if hasattr(self._task_class, "get_phases"):
            raise NotImplementedError("tasks with phases are not supported")
        env.reset(task_config={**task, "evaluator": {"func": "infeasible"}})
        if hasattr(self._task_class, "setup"):
            self._task_class.setup(env.setup_controller, False)
        return str(self._task_class.instruction)

    def score(self, gave_up: bool) -> Any:
        self._env.step("FAIL" if gave_up else "DONE", 0)
        if self._task_class is None:
            return self._env.evaluate()
        return self._task_class.evaluate(self._env)


def read_requests(control: socket.socket, requests: "queue.Queue[Any]") -> None:
    """This is the first process of its namespace, so all of it goes when the host does."""
    try:
        for line in control.makefile("rb"):
            requests.put(json.loads(line))
    finally:
        os._exit(0)


def plain(value: Any) -> Any:
    return value.item() if hasattr(value, "item") else str(value)  # Metrics return NumPy numbers.


def main() -> None:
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
        session: Session | Exception = Session()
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
