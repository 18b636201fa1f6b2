"""The engine's volumes and containers that belong to one of our folders, and go when it does."""

import secrets
from contextlib import suppress
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from longdesk.core.errors import MachineError
from longdesk.core.waiting import wait_until
from longdesk.vm.machines.container.engine import Engine

RECORD, REGISTER = "container.json", "containers/.owners"
REMOVAL_S = 10


class Owner(BaseModel):
    """Written in its folder, and again in a register that outlives the folder."""

    engine: str
    name: str
    folders: list[str] = []
    """Where it may be. Relative to the state's home if in there, so that the home can be moved."""
    has_disk: bool = False

    @classmethod
    def of(cls, folder: Path) -> Self | None:
        with suppress(FileNotFoundError):
            return cls.model_validate_json((folder / RECORD).read_bytes())
        return None

    @classmethod
    def claim(cls, folder: Path, state_home: Path, engine: Engine) -> Self:
        if owner := cls.of(folder):
            return owner
        owner = cls(engine=engine.program, name=f"longdesk-{secrets.token_hex(6)}")
        owner.save(folder / RECORD)
        owner.register(state_home, folder)
        return owner

    def register(self, state_home: Path, *folders: Path) -> None:
        home, places = state_home.absolute(), map(Path.absolute, folders)
        ways = [str(it.relative_to(home) if it.is_relative_to(home) else it) for it in places]
        (home / REGISTER).mkdir(mode=0o700, parents=True, exist_ok=True)
        self.model_copy(update={"folders": ways}).save(home / REGISTER / f"{self.name}.json")

    def save(self, file: Path) -> None:
        (draft := file.with_suffix(".part")).write_text(self.model_dump_json(), encoding="utf-8")
        draft.replace(file)

    def volume(self, place: str) -> str:
        return f"{self.name}-{place.replace('/', '-')}"

    def volumes(self) -> list[str]:
        return Engine(self.engine).run("volume", "ls", "-q", f"--filter=name={self.name}").split()

    def containers(self, *options: str) -> list[str]:
        return Engine(self.engine).run("ps", "-q", *options, f"--filter=label={self.name}").split()

    def end_containers(self) -> None:
        """Those of an owner that was killed end by themselves, but may not have yet."""

        def ended() -> bool:
            if running := self.containers():
                Engine(self.engine).attempt("kill", *running)
            return not running

        if not wait_until(ended, REMOVAL_S, 0.05):
            raise MachineError(f"The containers with the label {self.name} do not end.")

    def free(self) -> bool:
        """False while the engine is itself still removing one."""
        if containers := self.containers("--all"):
            Engine(self.engine).attempt("rm", "--force", "--volumes", *containers)
        volumes = self.volumes()
        return not volumes or bool(Engine(self.engine).attempt("volume", "rm", *volumes))


def sweep(state_home: Path) -> None:
    """Frees what deleted folders had. If the engine is down, a later sweep does."""
    for file in (state_home / REGISTER).glob("*.json"):
        with suppress(MachineError, OSError, ValueError):
            owner = Owner.model_validate_json(file.read_bytes())
            there = (Owner.of(state_home / folder) for folder in owner.folders)
            if any(each and each.name == owner.name for each in there):
                continue
            # It may have been moved since it was read.
            is_current = owner == Owner.model_validate_json(file.read_bytes())
            if is_current and wait_until(owner.free, REMOVAL_S, 0.1):
                file.unlink()
