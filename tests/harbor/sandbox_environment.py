"""A Harbor environment on longdesk's sandbox, for hosts without a container engine.

Like a container, it offers only whole commands and file copies. Its root folder cannot be written
to, so Harbor's own folders are moved under /mnt.
"""

import asyncio
import re
import shlex
import tempfile
from pathlib import Path

from harbor.environments.base import BaseEnvironment, ExecResult

from longdesk.vm.machines.machine import MachineSettings
from longdesk.vm.machines.sandbox.machine import Sandbox

WORKING_FOLDER = "/srv/app"


def moved(text):
    return re.sub(r"(?<![\w+/.-])/(logs|tests|harbor|solution)\b", r"/mnt/\1", str(text))


class SandboxEnvironment(BaseEnvironment):
    @staticmethod
    def type():
        return "longdesk-sandbox"

    def _validate_definition(self):
        pass

    async def start(self, force_build):
        folder = Path(tempfile.mkdtemp())
        self.sandbox = Sandbox("", MachineSettings(folder / "machine", folder))
        self.computer = await asyncio.to_thread(self.sandbox.start)
        await self.exec(
            f"mkdir -p {WORKING_FOLDER} /logs/agent /logs/verifier /logs/artifacts", "/"
        )

    async def stop(self, delete):
        await asyncio.to_thread(self.sandbox.discard)

    async def exec(self, command, cwd=None, env=None, timeout_sec=None, user=None):
        variables = [f"{name}={value}" for name, value in (self._merge_env(env) or {}).items()]
        words = ["env", "-C", moved(cwd or WORKING_FOLDER), "-u", "DISPLAY", *variables]
        script = shlex.join([*words, "/bin/bash", "-c", moved(command)])
        done = await asyncio.to_thread(self.computer.shell.run, script, timeout=timeout_sec or 600)
        return ExecResult(stdout=done.stdout, stderr=done.stderr, return_code=done.exit_code)

    async def upload_file(self, source_path, target_path):
        data = Path(source_path).read_bytes()
        await asyncio.to_thread(self.computer.files.write, moved(target_path), data)

    async def upload_dir(self, source_dir, target_dir):
        for file in filter(Path.is_file, Path(source_dir).rglob("*")):
            await self.upload_file(file, f"{target_dir}/{file.relative_to(source_dir)}")

    async def download_file(self, source_path, target_path):
        data = await asyncio.to_thread(self.computer.files.read, moved(source_path))
        Path(target_path).parent.mkdir(parents=True, exist_ok=True)
        Path(target_path).write_bytes(data)

    async def download_dir(self, source_dir, target_dir):
        listed = await self.exec(f"find {source_dir} -type f -printf '%P\\n'")
        for name in listed.stdout.splitlines():
            await self.download_file(f"{source_dir}/{name}", Path(target_dir, name))
