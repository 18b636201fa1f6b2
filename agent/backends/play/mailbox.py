"""The files through which `longdesk play` and a run's waiting episode talk to each other."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel

from longdesk.agent.backends.play.recording import Call
from longdesk.agent.backends.schemas import Json
from longdesk.core.errors import LongdeskError
from longdesk.core.files import unlink, write_whole
from longdesk.core.role import RoleName
from longdesk.core.tool import Content, Image

POLL_S = 0.02


class Picture(BaseModel):
    image: Path
    width: int
    height: int


class Result(BaseModel):
    tool: str
    is_error: bool
    content: list[str | Picture]


class Outcome(BaseModel):
    results: list[Result] = []
    over: str = ""
    """Why the episode takes no more calls, if so."""


class Briefing(BaseModel):
    episode: int
    role: RoleName
    prompt: str
    brief: list[str | Picture]
    tools: list[Json]
    closing_tool: str
    turns_played: int = 0
    last_results: list[Result] = []


class Move(BaseModel):
    episode: int
    calls: list[Call]


class Mailbox:
    def __init__(self, run_folder: Path) -> None:
        self.folder = run_folder.absolute() / "play"
        self.recording = self.folder / "recording.jsonl"
        self._briefing, self._lock = self.folder / "briefing.json", self.folder / "lock"
        self._moves, self._outcomes = self.folder / "moves", self.folder / "outcomes"

    # The run's side.

    @contextmanager
    def attended(self) -> Iterator[None]:
        """The lock tells a waiting episode from one that a killed process left behind."""
        self.withdraw()
        shutil.rmtree(self._moves, ignore_errors=True)
        for folder in (self._moves, self._outcomes, self.folder / "images"):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(self._lock):
            try:
                yield
            finally:
                self.withdraw()

    def publish(self, briefing: Briefing) -> None:
        write_whole(self._briefing, briefing.model_dump_json())

    def withdraw(self) -> None:
        with suppress(FileNotFoundError):
            unlink(self._briefing)

    def take_move(self) -> tuple[str, Move] | None:
        """The oldest move, and the name under which to answer it."""
        path = min(self._moves.glob("*.json"), default=None)
        if path is None:
            return None
        data = path.read_bytes()
        path.unlink()
        return path.name, Move.model_validate_json(data)

    def answer(self, name: str, outcome: Outcome) -> None:
        write_whole(self._outcomes / name, outcome.model_dump_json())

    def shown(self, content: Content, label: str) -> list[str | Picture]:
        """With each image saved as a file whose name starts with `label`."""
        return [
            self._save(part, f"{label}-{number}") if isinstance(part, Image) else part
            for number, part in enumerate(content)
            if part
        ]

    def _save(self, image: Image, name: str) -> Picture:
        path = self.folder / "images" / f"{name}.{image.media_type.removeprefix('image/')}"
        path.write_bytes(image.data)
        return Picture(image=path, width=image.width, height=image.height)

    # The player's side.

    def waiting(self) -> Briefing | None:
        try:
            data = self._briefing.read_bytes()
        except FileNotFoundError:
            return None
        return Briefing.model_validate_json(data) if self._is_attended() else None

    def play(self, move: Move) -> Outcome:
        name = f"{time.time_ns()}.json"
        write_whole(self._moves / name, move.model_dump_json())
        answer = self._outcomes / name
        while not answer.exists():
            if not self._is_attended() and not answer.exists():
                raise LongdeskError("The episode ended before it answered. See `longdesk show`.")
            time.sleep(POLL_S)
        outcome = Outcome.model_validate_json(answer.read_bytes())
        answer.unlink()
        return outcome

    def _is_attended(self) -> bool:
        try:
            with FileLock(self._lock, timeout=0):
                return False
        except Timeout:
            return True
