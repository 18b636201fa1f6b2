"""One role, once: its brief, its tools, its budget and its record. Every backend drives one."""

import json
import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, replace
from inspect import cleandoc
from typing import Any, Generic, TypeVar

from pydantic import ValidationError

from longdesk.agent.journal import Journal, events
from longdesk.core.errors import Interruption, ToolError
from longdesk.core.role import EXECUTORS, R, Role
from longdesk.core.tool import (
    Attempt,
    Content,
    Image,
    Tool,
    Toolbox,
    ToolCall,
    ToolResult,
    content_of,
    explain,
)
from longdesk.core.usage import Usage
from longdesk.core.vision import image_tokens
from longdesk.core.waiting import wait_until

T = TypeVar("T")
POLL_S = 0.05
BYTES_PER_TOKEN = 4
CLOSING_CHANCES = 4
"""Refused closing calls that end an episode."""
WARN_AT, GIVE_UP_AT = 3, 6
"""Tries of the same thing to no effect."""


class EpisodeEnded(Interruption):
    """The episode is over without its closing call. The run goes on."""

    def __init__(self, ending: events.Ending, detail: str) -> None:
        super().__init__(detail)
        self.ending = ending


@dataclass(frozen=True)
class Budget:
    seconds: float
    check_stop: Callable[[], None] = lambda: None
    """Raises `Stopped` once the user has asked."""
    before_request: Callable[[], None] = lambda: None
    """Raises `BudgetExhausted` once the run's caps are reached."""
    while_paused: Callable[[], None] = lambda: None
    """Blocks while the user has the run paused. Raises `EpisodeEnded` if they took over."""
    billed: Callable[["Episode[Any]", Usage, str], Usage] = lambda episode, usage, text: usage
    """Completes what a backend reports of a reply."""


class Repeats:
    def __init__(self) -> None:
        self._failures: Counter[int] = Counter()
        self._successes: set[int] = set()

    def count(self, attempt: Attempt | None) -> int:
        """How often this attempt has failed since something new last worked."""
        if attempt is None:
            return 0
        key = hash(attempt.key)
        if not attempt.worked:
            self._failures[key] += 1
            return self._failures[key]
        if key not in self._successes:
            self._successes.add(key)
            self._failures.clear()
        return 0


class Episode(Generic[R]):
    def __init__(
        self,
        role: Role[R],
        brief: Content,
        toolbox: Toolbox,
        budget: Budget,
        journal: Journal,
        *,
        number: int = 1,
        steps: int = 0,
        vet: Callable[[R], None] = lambda result: None,
    ) -> None:
        """`vet` raises `ToolError` for a closing call that breaks a rule.

        `steps` is how many its round has had already.
        """
        self.role, self.journal, self.number = role, journal, number
        # A model is given this and what `_step` returns, both as the journal would store them.
        self.brief: Content = journal.cleaned(list(brief))
        self.screen_size = toolbox.screen_size
        description = cleandoc(role.result.__doc__ or "")
        closing = Tool(role.closing_tool, description, role.result, self._close)
        self.tools: tuple[Tool[Any], ...] = (*toolbox.tools, closing)
        self.result: R | None = None
        self.usage = Usage()
        self.history_tokens = estimate(self.brief)
        """An estimate of the brief, and of all that has been said since."""
        self.last_calls: list[str] = []
        """Those that were made since the last reply, as text."""
        self._toolbox, self._budget, self._vet = toolbox, budget, vet
        self._deadline = time.monotonic() + budget.seconds
        self.steps, self._refused_closings = steps, 0
        self._repeats = Repeats()
        self._one_turn_at_a_time = threading.Lock()
        toolbox.before_action = self.before_action

    @property
    def finished(self) -> bool:
        return self.result is not None

    def check(self) -> None:
        """Raise if the run was stopped or this episode's time is up."""
        self._budget.check_stop()
        if time.monotonic() > self._deadline:
            raise EpisodeEnded("timeout", f"it ran out of its {self._budget.seconds:g} s")

    def before_request(self) -> None:
        """Call before anything that costs tokens."""
        self.before_action()
        self._budget.before_request()

    def wait_for(self, blocking: Callable[[], T]) -> T:
        """Run a blocking call on another thread, and leave it behind if the episode must end."""
        future: Future[T] = Future()

        def work() -> None:
            try:
                future.set_result(blocking())
            except BaseException as error:  # noqa: BLE001  (raised again by the waiter)
                future.set_exception(error)

        threading.Thread(target=work, daemon=True).start()
        while not wait([future], POLL_S).done:
            self.check()
        return future.result()

    def back_off(self, seconds: float, why: str, *, lost: float = 0) -> None:
        """Wait out a provider's fault. Neither that nor the time `lost` to it is charged."""
        self._deadline += lost
        self.journal.notify(f"{why}; trying again in {seconds:.0f} s")
        self.off_the_clock(lambda: self.sleep(seconds))

    def sleep(self, seconds: float) -> None:
        wait_until(self.check, seconds, POLL_S)

    def replied(self, usage: Usage, text: str = "") -> None:
        """Record what a request cost, and what the model said beside its calls."""
        usage, self.last_calls = self._budget.billed(self, usage, text), []
        self.usage += usage
        self.history_tokens += estimate([text])
        self.journal.append(
            events.ModelReplied(episode=self.number, role=self.role.name, usage=usage, text=text)
        )

    def call(self, calls: Sequence[ToolCall], *, ends_turn: bool = True) -> list[ToolResult]:
        """Run one turn's calls in order and answer each. After a failed action none is run."""
        with self._one_turn_at_a_time:
            results: list[ToolResult] = []
            for index, call in enumerate(calls):
                if self.finished:
                    results.append(ToolResult("Not run: the episode is over.", is_error=True))
                elif any(result.is_error for result in results) and self._depends_on_earlier(call):
                    text = "Not run: an earlier call in this turn failed."
                    results.append(ToolResult(text, is_error=True))
                elif call.name == self.role.closing_tool and any(r.needs_reading for r in results):
                    text = "Not run: read what this turn led to, and then decide."
                    results.append(ToolResult(text, is_error=True))
                else:
                    following = [later.name for later in calls[index + 1 : index + 2]]
                    ends_batch = ends_turn and following in ([], [self.role.closing_tool])
                    results.append(self._step(call, ends_batch=ends_batch))
            self.last_calls += (made := [call_text(call) for call in calls])
            self.history_tokens += estimate([*made, *content_of(results)])
            return results

    @property
    def _acts(self) -> bool:
        return self.role.name in EXECUTORS

    def _depends_on_earlier(self, call: ToolCall) -> bool:
        return self._acts or call.name == self.role.closing_tool

    def _step(self, call: ToolCall, *, ends_batch: bool) -> ToolResult:
        self.before_action()
        self.steps += 1
        tool = next((tool for tool in self.tools if tool.name == call.name), None)
        if tool:
            call = replace(call, arguments=tool.unquoted(call.arguments))
        self.journal.append(
            events.ToolCalled(
                episode=self.number, step=self.steps, tool=call.name, arguments=call.arguments
            )
        )
        result = self._run(tool, call)
        closing = call.name == self.role.closing_tool
        if not closing:
            last = ends_batch or result.is_error
            result = _joined(
                result, (self._toolbox.after_turn if last else self._toolbox.after_call)()
            )
        tries = self._repeats.count(result.attempt)
        lines = [f"[step {self.steps}]" if self._acts and not closing else "", result.text]
        if tries >= WARN_AT:
            lines.append(
                f"\nYou are stuck: this is try {tries} of the same thing with the same outcome. "
                f"Do something different, or report what blocks you. Try {GIVE_UP_AT} ends the "
                "episode."
            )
        text = self.journal.cleaned(" ".join(filter(None, lines)))
        result = replace(result, text=text)
        self.journal.append(
            events.ToolReturned(
                episode=self.number,
                step=self.steps,
                text=text,
                images=self.journal.store_images(result.images),
                recorded=self.journal.store_images(result.record),
                is_error=result.is_error,
                bearings=result.bearings,
            )
        )
        if tries >= GIVE_UP_AT:
            raise EpisodeEnded("stuck", f"it tried the same {call.name} {tries} times to no effect")
        if closing and result.is_error:
            self._refused_closings += 1
            if self._refused_closings >= CLOSING_CHANCES:
                raise EpisodeEnded("invalid", f"its {call.name} was refused: {text}")
        return result

    def before_action(self) -> None:
        self.check()
        self.off_the_clock(self._budget.while_paused)

    def _run(self, tool: Tool[Any] | None, call: ToolCall) -> ToolResult:
        if tool is None:
            names = ", ".join(tool.name for tool in self.tools)
            return ToolResult(f"There is no tool {call.name!r}. You have: {names}.", is_error=True)
        try:
            arguments = call.arguments
            if isinstance(arguments, str):
                arguments = events.ARGUMENTS.validate_json(arguments or "{}")
            # A role's result must agree with its stored copy.
            closing = tool.name == self.role.closing_tool
            clean = self.journal.cleaned if closing else self.journal.for_action
            params = tool.params.model_validate(clean(arguments))
        except ValidationError as error:
            return ToolResult(f"Bad arguments: {explain(error)}", is_error=True)
        try:
            return tool.run(params)
        except ToolError as error:
            return ToolResult(str(error), is_error=True)

    def _close(self, result: R) -> ToolResult:
        self._vet(result)
        self.result = result
        return ToolResult("Accepted. Your episode is over.")

    def off_the_clock(self, waiting: Callable[[], T]) -> T:
        """Wait without charging the role's time."""
        remaining = self._deadline - time.monotonic()
        self._deadline = float("inf")
        try:
            return waiting()
        finally:
            self._deadline = time.monotonic() + remaining


def estimate(content: Content) -> int:
    return sum(
        image_tokens(part.width, part.height)
        if isinstance(part, Image)
        else math.ceil(len(part.encode(errors="replace")) / BYTES_PER_TOKEN)
        for part in content
    )


def call_text(call: ToolCall) -> str:
    if isinstance(call.arguments, str):
        return f"{call.name} {call.arguments}"
    return f"{call.name} {json.dumps(call.arguments, ensure_ascii=False)}"


def _joined(result: ToolResult, addition: ToolResult | None) -> ToolResult:
    if addition is None:
        return result
    return ToolResult(
        "\n".join(filter(None, (result.text, addition.text))),
        result.images + addition.images,
        result.is_error,
        addition.attempt or result.attempt,
        addition.record or result.record,
        addition.needs_reading or result.needs_reading,
        result.bearings or addition.bearings,
    )
