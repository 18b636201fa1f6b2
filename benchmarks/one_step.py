"""A real run whose scripted executor runs one command, and whose auditor lists one folder."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from benchmarks.stage import scripted_home
from longdesk.agent.demo.playbook import Playbook, call, observations, saying
from longdesk.agent.runs import Run, RunStore

LONGDESK = [sys.executable, "-P", "-m", "longdesk.agent.cli"]


@contextmanager
def finished_run(folder: Path, command: str) -> Iterator[Run]:
    """The command starts in the guest's copy of the folder."""
    copy = f"/home/user/Desktop/{folder.name}"
    contract = {"executor": "cli", "goal": "Sort", "requirements": ["r"], "acceptance": []}
    contract |= {"last": True, "evidence_paths": [copy]}
    wanted = [{"id": "r", "text": "It is sorted"}]

    def audits(request):
        findings = [{"id": "r", "status": "met", "evidence": [observations(request)[copy][0]]}]
        yield call(
            "verdict", completion="complete", integrity="clean", summary="Yes.", findings=findings
        )

    work = call("bash", command=f"cd {copy}; {command}", timeout_s=1800)
    script = Playbook(
        manager=[saying(call("decide", action="execute", requirements=wanted, contract=contract))],
        cli=[saying(work, call("report", summary="Done."))],
        auditor=[audits],
    )
    with scripted_home(script):
        run = [*LONGDESK, "run", "Sort the folder", "--input", folder, "--no-dashboard"]
        ended = subprocess.run(run, capture_output=True, text=True, stdin=subprocess.DEVNULL)
        assert ended.returncode == 0, ended.stdout + ended.stderr
        with closing(RunStore().open("last")) as found:
            yield found
