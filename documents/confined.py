"""Runs one of our functions on untrusted files, in a process with caps on time and memory."""

import json
import os
import pickle
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from longdesk.core.errors import ToolError
from longdesk.core.processes import detached
from longdesk.core.secrets import Secrets
from longdesk.documents import limits
from longdesk.documents.limits import MB

POLL_S = 0.05
# Ended by us, by Windows for its quota, or by a signal elsewhere.
OVERRAN = (None, 0xC0000044, -getattr(signal, "SIGXCPU", 24))
SYSTEM_CAPS_MEMORY = sys.platform == "linux"


def confined(
    function: str, *arguments: Any, secrets: Secrets, check: Callable[[], None] = lambda: None
) -> Any:
    """What `module:function` returns for `(*arguments, secrets=secrets)`, passed through JSON.

    It runs in a temporary folder, so paths must be absolute. The arguments are written there, so
    they must hold no secret. Any failure is a `ToolError` that reads "it is…" or "it takes…".
    `check` is polled while waiting, and may raise.
    """
    with TemporaryDirectory(prefix="longdesk-read-", ignore_cleanup_errors=True) as folder:
        scratch, cpu_s, memory = Path(folder), limits.MAX_CPU_S, limits.MAX_MEMORY
        (scratch / "job").write_bytes(pickle.dumps((function, arguments, cpu_s, memory)))
        code = _run_worker(scratch, secrets, check)
        if code in OVERRAN:
            raise ToolError(f"it takes more than the limit of {cpu_s} s to read")
        if code != 0:
            why = f"its reader died (code {code})"
            raise ToolError(f"it is corrupt or needs over {memory // MB} MB: {why}")
        # Never a pickle: the file that it parsed may have taken the worker over.
        answer = json.loads((scratch / "answer.json").read_bytes())
    if "refusal" in answer:
        raise ToolError(answer["refusal"])
    return answer["result"]


def _run_worker(scratch: Path, secrets: Secrets, check: Callable[[], None]) -> int | None:
    """Its exit code, or None if it overran. It inherits no variables, and so no keys."""
    environment = {
        "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
        "TMPDIR": str(scratch),
        "OPENBLAS_NUM_THREADS": "1",  # openpyxl loads numpy, whose threads would use up the cap
        "SYSTEMROOT": os.environ.get("SYSTEMROOT", ""),  # without which Windows starts no Python
        "HIDDEN": json.dumps(secrets.values),  # which must not be written to the disk
    }
    deadline = time.monotonic() + limits.MAX_WALL_S
    with subprocess.Popen(
        [sys.executable, "-P", "-m", f"{__package__}.worker"],
        cwd=scratch,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        **detached(),
    ) as worker:
        try:
            while time.monotonic() < deadline:
                with suppress(subprocess.TimeoutExpired):
                    return worker.wait(POLL_S)
                check()
                if not SYSTEM_CAPS_MEMORY and _memory_of(worker.pid) > limits.MAX_MEMORY:
                    most = limits.MAX_MEMORY // MB
                    raise ToolError(f"it needs more than the limit of {most} MB of memory")
            return None
        finally:
            worker.kill()


def _memory_of(pid: int) -> int:
    """With its children, since Python on Windows may be only a launcher."""
    import psutil

    with suppress(psutil.Error):
        process = psutil.Process(pid)
        return sum(each.memory_info().rss for each in (process, *process.children()))
    return 0
