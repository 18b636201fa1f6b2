"""A small episode with no machine behind it, for trying backends."""

import io
import random

import PIL.Image

from longdesk.agent.episode import Budget, Episode
from longdesk.agent.journal import Journal
from longdesk.agent.scripted import ToolCall
from longdesk.core.contract import Report
from longdesk.core.errors import ToolError
from longdesk.core.role import Role
from longdesk.core.tool import Image, Params, Tool, Toolbox, ToolResult

PROMPT = "You operate a test bench. " * 100
BRIEF = "Löse die Aufgabe: 合計 the sales."
REPORT = ToolCall("report", {"summary": "All done."})
SCREEN = (1280, 800)


def picture(shade=0, size=SCREEN, noise_bytes=0):
    """A PNG whose first pixel tells which one it is. Noise makes it large."""
    canvas = PIL.Image.new("L", size, shade % 256)
    if rows := noise_bytes // size[0]:
        noise = random.Random(shade).randbytes(rows * size[0])
        canvas.paste(PIL.Image.frombytes("L", (size[0], rows), noise), (0, 1))
    data = io.BytesIO()
    canvas.save(data, "PNG", compress_level=1)
    return Image(data.getvalue(), "image/png", *size)


def shade_of(image):
    return PIL.Image.open(io.BytesIO(image.data)).convert("L").getpixel((0, 0))


class Command(Params):
    command: str
    """What to run."""


class Click(Params):
    coordinate: tuple[int, int]
    text: str = ""


class Zoom(Params):
    region: tuple[int, int, int, int]


class Shell(Toolbox):
    """`bash` repeats its command, and fails on `false`."""

    def __init__(self):
        super().__init__([Tool("bash", "Run a command.", Command, self.bash)])
        self.done = []

    def bash(self, params):
        self.done.append(params.command)
        if params.command == "false":
            raise ToolError("exit code 1")
        return ToolResult(f"ran {params.command}")


class Screen(Toolbox):
    """Each turn ends with a screenshot whose shade is the number of clicks so far."""

    def __init__(self, size=SCREEN, noise_bytes=0):
        super().__init__(
            [
                Tool("left_click", "Click.", Click, self.click, "computer"),
                Tool("zoom", "Look closer.", Zoom, self.zoom, "computer"),
                Tool("list_windows", "List windows.", Params, lambda _: ToolResult("Calc")),
            ]
        )
        self.screen_size, self.noise_bytes, self.done = size, noise_bytes, []

    def click(self, params):
        if min(params.coordinate) < 0:
            raise ToolError("That point is off the screen.")
        self.done.append((*params.coordinate, params.text) if params.text else params.coordinate)
        return ToolResult()

    def zoom(self, params):
        return ToolResult(images=(picture(200, (300, 200)),))

    def opening(self):
        return [picture(len(self.done), self.screen_size, self.noise_bytes)]

    def after_turn(self):
        return ToolResult(images=tuple(self.opening()))


def make_episode(folder, toolbox, budget=None, **options):
    role = Role("gui" if toolbox.screen_size else "cli", PROMPT, "report", Report)
    folder.mkdir(parents=True, exist_ok=True)
    brief = [BRIEF, *toolbox.opening()]
    return Episode(role, brief, toolbox, budget or Budget(300), Journal(folder), **options)


def bash(command):
    return ToolCall("bash", {"command": command})


def click(x=10, y=20):
    return ToolCall("left_click", {"coordinate": [x, y]})


def recorded(episode, kind):
    return [entry.event for entry in episode.journal.entries(kinds=[kind])]
