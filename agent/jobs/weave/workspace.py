"""A task's folder on the machine: filled and warmed up before the run, and archived after it."""

import io
import re
import shlex
import tarfile
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from longdesk.agent.jobs.tasks.evaluator import EvaluatorError
from longdesk.agent.jobs.weave.tasks import WeaveTask
from longdesk.core.errors import ToolError
from longdesk.core.text import one_line
from longdesk.vm.computer import Computer

FOLDER = "/tmp_workspace"
VARIABLES = "/tmp/task_variables.sh"
SUDO = "sudo -S -p ''"
#: The time for a WeaveBench task's warm-up.
LIMIT_S = 1800
OLD_PYTHON = re.compile(r"(?:~|/root)/miniconda3/envs/eval/bin/(pip|python)")
# What upstream's archive leaves out, and its limits.
CLUTTER = ("node_modules", "__pycache__", ".git", ".venv", "venv")
NOT_DELIVERED = {"gt", "input", "staging", "_eval", "tmp", "logs"}
NOT_DELIVERED |= {".ipynb_checkpoints", ".openclaw", ".cache"}
NOT_DELIVERED_FILES = {".env", ".bashrc", ".profile", "AGENTS.md", "SOUL.md", "IDENTITY.md"}
NOT_DELIVERED_FILES |= {"HEARTBEAT.md", "BOOTSTRAP.md", "USER.md", "TOOLS.md", "CLAUDE.md"}
NOT_DELIVERED_FILES |= {"README.md"}
MOST_IN_A_FOLDER, MOST_FILES, MOST_BYTES = 500, 2000, 2**30


@dataclass(frozen=True)
class Workspace:
    computer: Computer
    password: str

    def prepare(self, task: WeaveTask) -> None:
        files, upload = self.computer.files, "/tmp/workspace.tar"
        with tempfile.TemporaryFile() as packed:
            with tarfile.open(fileobj=packed, mode="w") as archive:
                for name, place in (("exec", "."), ("tmp", "tmp")) if task.workspace else ():
                    if (source := Path(task.workspace or "", name)).is_dir():
                        archive.add(source.resolve(), place)
            packed.seek(0)
            files.write(upload, iter(lambda: packed.read(2**22), b""))
        self._as_root(
            "Unpacking the workspace",
            f"owner=$(stat -c %u:%g {upload}); mkdir -p {FOLDER}/tmp; cd {FOLDER}\n"
            f"tar --no-same-owner -xf {upload}; rm {upload}; chown -R $owner .; chmod -R u+w .",
        )
        files.write(VARIABLES, "".join(f"export {line}\n" for line in task.variables).encode())
        if task.warmup:
            script = OLD_PYTHON.sub(r"\g<1>3", task.warmup)
            # To a file, since the servers that it leaves running keep their output open.
            files.write("/tmp/warmup.sh", f"set -e\n{script}\n".encode())
            self._as_root(
                "The task's warm-up",
                f"cd {FOLDER}; . {VARIABLES}; export HOME=/root DEBIAN_FRONTEND=noninteractive\n"
                "setsid -w bash /tmp/warmup.sh </dev/null >/tmp/warmup.log 2>&1 ||\n"
                '{ code=$?; tail -n 5 /tmp/warmup.log >&2; echo "(exit code $code)" >&2; false; }\n'
                "rm /tmp/warmup.sh /tmp/warmup.log",
            )

    def archive(self, target: Path) -> str:
        """Made here, so that no name comes from a guest's archive. Says why, if there is none."""
        skipped = " -o ".join(f"-name {name}" for name in CLUTTER)
        said = self._as_root(
            "Listing the workspace",
            f"mkdir -p {FOLDER}; cd {FOLDER}; chmod -R a+rX .\n"
            f"find . -type d \\( {skipped} \\) -prune -o -type f -printf '%s/%P\\0'",
        )
        sizes = {path: int(size) for size, path in re.findall(r"(\d+)/([^\0\ufffd]+)\0", said)}
        chosen = delivered(list(sizes))
        if len(chosen) > MOST_FILES or sum(map(sizes.__getitem__, chosen.values())) > MOST_BYTES:
            return f"The deliverables pass the limit of {MOST_FILES:,} files or 1 GiB."
        files, left = self.computer.files, MOST_BYTES
        with tarfile.open(target, "w:gz", compresslevel=1) as archive:
            for name, path in sorted(chosen.items()):
                try:
                    left -= len(data := files.read(f"{FOLDER}/{path}", left))
                except ToolError:
                    if files.missing([f"{FOLDER}/{path}"]):  # as an open app's lock file may be
                        continue
                    raise
                (member := tarfile.TarInfo(f"results/{name}")).size = len(data)
                archive.addfile(member, io.BytesIO(data))
        return ""

    def _as_root(self, doing: str, script: str) -> str:
        command = f'{SUDO} env "PATH=$PATH" bash -ec {shlex.quote(script)}'
        stdin = f"{self.password}\n".encode()
        done = self.computer.shell.run(command, timeout=LIMIT_S, stdin=stdin)
        if done.exit_code:
            cause = "it ran out of time" if done.timed_out else one_line(done.stderr[-400:], 400)
            raise EvaluatorError(f"{doing} failed: {cause}")
        return done.stdout


def delivered(paths: list[str]) -> dict[str, str]:
    """By its name in the archive, each file of `results` and what else the workspace offers."""
    parts = {path: PurePosixPath(path).parts for path in paths}
    parts = {path: each for path, each in parts.items() if not {"..", "/"} & set(each)}
    inside = {"/".join(it[1:]): path for path, it in parts.items() if it[0] == "results" and it[1:]}
    taken = {name.partition("/")[0] for name in inside} | {"results"}
    counts = Counter(each[0] for each in parts.values())
    return inside | {
        path: path
        for path, (top, *below) in parts.items()
        if top not in taken
        and top not in (NOT_DELIVERED if below else NOT_DELIVERED_FILES)
        and counts[top] <= MOST_IN_A_FOLDER
    }
