"""What `longdesk doctor --try` asks of a model: three small episodes, with no machine."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image, ImageDraw, ImageFont

from longdesk.agent.backends.adapter import ModelChoice
from longdesk.agent.backends.registry import load_adapter
from longdesk.agent.cli.doctor import pointing
from longdesk.agent.episode import Budget, Episode, EpisodeEnded
from longdesk.agent.journal import Journal, events
from longdesk.agent.loop.metering import Meter
from longdesk.agent.settings import RunOptions, state_home
from longdesk.core.errors import BudgetExhausted, LongdeskError, ProviderError, ToolError
from longdesk.core.role import Role
from longdesk.core.tool import Content, Params, Tool, Toolbox, ToolResult
from longdesk.core.usage import Usage
from longdesk.vm.computer.viewport import Viewport, encode

PROMPT = "You are being checked. Do as the user asks by calling your tools, then call `report`."
TOLD, SHOWN = "48213", "75906"
MOST_REQUESTS = 10
"""For one episode: a model may well click one button a turn."""
MOST_USD, MOST_OUTAGE_S = 0.5, 20


class Answer(Params):
    """Give your answer, and finish."""

    summary: str


class Click(Params):
    coordinate: tuple[float, float]
    """[x, y]"""
    text: str | None = None
    """Keys to hold."""


class ModelTrial:
    def __init__(self, choice: ModelChoice, options: RunOptions) -> None:
        patience = min(choice.outage_seconds, MOST_OUTAGE_S)
        self.adapter = load_adapter(replace(choice, outage_seconds=patience))
        self._options, self._usage = options, Usage()

    def findings(self, works_screen: bool) -> Iterator[tuple[str, bool, str]]:
        """Each trial needs the one before it. Only a model that works the screen must point."""
        calls, said = _outcome(self._call)
        yield "tool call", calls, said
        if calls:
            sees, said = self._read(works_screen)
            yield "picture", sees or not works_screen, said
            if sees and works_screen:
                yield "pointing", *_outcome(self._point)
        usage = self._usage
        cost = "an unknown price" if usage.cost_usd is None else f"${usage.cost_usd:.3f}"
        yield "spent", True, f"{usage.tokens:,} tokens in {usage.requests} requests, for {cost}"

    def _call(self) -> str:
        told = ToolResult(f"Code: {TOLD}", needs_reading=True)
        tools = Toolbox([Tool("get_code", "Get the code.", Params, lambda _: told)])
        try:
            answer = self._play("manager", ["Get the code, then report it."], tools)
        except EpisodeEnded as ended:
            fix = "Use a model that is trained to call tools, on a server that reads its calls."
            raise ProviderError(f"It did not finish: {ended}. {fix}") from ended
        if TOLD not in answer:
            raise ProviderError(f"It reported {answer[:80]!r}, not the result. Use another model.")
        return "went out, ran and came back"

    def _read(self, works_screen: bool) -> tuple[bool, str]:
        """As a tool's result, which is how a run shows most pictures, and the harder way."""
        picture, font = Image.new("RGB", (336, 112), "white"), ImageFont.load_default(28)
        ImageDraw.Draw(picture).text((40, 40), f"Code: {SHOWN}", "black", font)
        shown = ToolResult("Here it is.", (encode(picture),), needs_reading=True)
        tools = Toolbox([Tool("get_picture", "Get the picture.", Params, lambda _: shown)])
        brief = ["Get the picture. Report the code in it, or that you cannot see it."]
        finished, said = _outcome(partial(self._play, "auditor", brief, tools))
        if finished and SHOWN in said:
            return True, "read"
        why = f"it reported {said[:80]!r}" if finished else said.rstrip(".")
        roles = "manager or CLI executor"
        if finished:  # the pictures that an auditor is given would not end its episode
            roles += ", and auditor of all but what only the screen shows"
        fix = " Give --gui-model one that sees." * works_screen
        return False, f"not read ({why}). If it is text-only, it can still be {roles}.{fix}"

    def _point(self) -> str:
        view = Viewport(self._options.screen_size, self.adapter.vision)
        screen, clicks = view.show(pointing.buttons(view.shown)), list[pointing.Point]()

        def click(params: Click) -> ToolResult:
            clicks.append(params.coordinate)
            return ToolResult("Clicked.")

        seen = ToolResult(images=(screen,))
        tools = Toolbox(
            [
                Tool("left_click", "Click a point.", Click, click, "computer"),
                Tool("screenshot", "Look at the screen.", Params, lambda _: seen, "computer"),
            ]
        )
        tools.screen_size = view.shown
        task = f"In one turn, click each button once: {', '.join(pointing.LABELS)}. None reacts."
        try:
            self._play("gui", [task, f"On the screen, {view.bounds}.", screen], tools)
        except EpisodeEnded:
            if len(clicks) < pointing.ENOUGH:
                raise
        return pointing.judge(view, clicks)

    def _play(self, role: str, brief: Content, tools: Toolbox) -> str:
        options = self._options

        def before_request() -> None:
            if episode.usage.requests >= MOST_REQUESTS:
                raise EpisodeEnded("stuck", f"it had not reported after {MOST_REQUESTS} requests")
            cap = min(options.max_cost, MOST_USD)
            if ((self._usage + episode.usage).cost_usd or 0) >= cap:
                raise BudgetExhausted(f"The trial was ended at its cap of ${cap:g}.")

        def vet(answer: Answer) -> None:
            called = {event.tool for event in journal.of_type(events.ToolCalled)}
            if (first := tools.tools[0].name) not in called:
                raise ToolError(f"Call {first} first.")

        billed = partial(Meter(options).billed, self.adapter.choice.spec)
        budget = Budget(options.manager_timeout, before_request=before_request, billed=billed)
        with TemporaryDirectory(dir=state_home(), prefix=".doctor-") as folder:
            journal = Journal(Path(folder))
            played = Role(role, PROMPT, "report", Answer)
            episode = Episode(played, brief, tools, budget, journal, vet=vet)
            try:
                self.adapter.run(episode)
            finally:
                self._usage += episode.usage
                journal.close()
        return episode.result.summary if episode.result else ""


def _outcome(trial: Callable[[], str]) -> tuple[bool, str]:
    try:
        return True, trial()
    except (LongdeskError, EpisodeEnded, BudgetExhausted) as error:
        return False, str(error)
