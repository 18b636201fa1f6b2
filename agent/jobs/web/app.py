"""A web app in WebArena-Infinity's shape. Its server and verifiers run confined, on the host."""

import http.client
import json
import os
import shutil
import socket
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from longdesk.agent.jobs.osworld.confined import ENVIRONMENT, WORK, UpstreamCode, confinement
from longdesk.agent.jobs.tasks.evaluator import EvaluatorError
from longdesk.agent.jobs.web import worker
from longdesk.agent.jobs.web.site import STREAM, Site
from longdesk.core.processes import last_words
from longdesk.core.text import one_line
from longdesk.vm.computer.kept_browser import Request, Response
from longdesk.vm.isolation.jail import GUEST_ID, Jail, host_id, require_linux

LIMIT_S = 60
STATE = "/api/state"
AS_USER = (
    "setpriv",
    f"--reuid={GUEST_ID}",
    f"--regid={GUEST_ID}",
    "--clear-groups",
    "--inh-caps=-all",
)


class App(Site):
    def __init__(self, folder: Path, scratch: Path, log: Path, python: Path | None = None) -> None:
        require_linux("a task's web app")
        super().__init__(folder)
        self._log, work = log, scratch / "web"
        shutil.copytree(folder, work / "app", symlinks=True, copy_function=shutil.copyfile)
        shutil.copyfile(worker.__file__, work / "worker.py")
        for path in (work, *work.rglob("*")):
            if path.is_dir() and not path.is_symlink():
                path.chmod(0o755)
            if owner := host_id():
                os.chown(path, owner, owner, follow_symlinks=False)
        code = UpstreamCode(python or Path(sys.executable))
        command = [
            *(AS_USER if host_id() else ()),
            str(code.python),
            "-I",
            "-u",
            f"{WORK}/worker.py",
        ]
        self._jail = Jail(confinement(code, work), command, ENVIRONMENT, log)
        self._jail.control.settimeout(LIMIT_S)
        self._has_state = False

    def is_ready(self) -> bool:
        return self._has_state

    def respond(self, request: Request, path: str) -> Response:
        response = self._ask(request.method, path, request.body, request.headers)
        self._has_state |= (request.method, path) == ("PUT", STATE) and response.status < 300
        return response

    def state(self) -> bytes:
        self.finish()
        return self._ask("GET", STATE, b"", {}).body

    def verdict(self, verifier: str) -> tuple[bool, str]:
        with self._talking() as control, control.makefile("rb") as replies:
            control.sendall(verifier.encode())
            passed, message = json.loads(replies.readline(2**20))
        return passed is True, one_line(str(message), 400)

    def close(self) -> None:
        self._jail.end()
        super().close()

    def _ask(self, method: str, path: str, body: bytes, headers: dict[str, str]) -> Response:
        with self._talking() as control:
            control.sendall(worker.CONNECT)
            [descriptor] = socket.recv_fds(control, 1, 1)[1]
        with closing(http.client.HTTPConnection("localhost", worker.PORT)) as connection:
            connection.sock = socket.socket(fileno=descriptor)
            connection.sock.settimeout(LIMIT_S)
            try:
                connection.request(method, path, body or None, headers)
                got = connection.getresponse()
                told = {name.lower(): value for name, value in got.getheaders()}
                told.pop("content-length", None)
                endless = STREAM in told.get("content-type", "")
                return Response(got.status, b"" if endless else got.read(), told)
            except (ConnectionError, http.client.HTTPException, ValueError):
                return Response(502)  # It has dropped this one request, as it would for anybody.

    @contextmanager
    def _talking(self) -> Iterator[socket.socket]:
        try:
            yield self._jail.control
        except TimeoutError as error:
            raise EvaluatorError(f"The app or its verifier took over {LIMIT_S} s.") from error
        except (OSError, ValueError) as error:
            last = last_words(self._log.read_bytes())
            raise EvaluatorError(f"The app or its verifier broke off: {last}") from error
