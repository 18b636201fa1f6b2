"""A role played through `longdesk play`."""

import time
from typing import Any

from longdesk.agent.backends.adapter import AgentAdapter
from longdesk.agent.backends.play.mailbox import POLL_S, Briefing, Mailbox, Move, Outcome, Result
from longdesk.agent.backends.play.recording import Turn, append_turn, paths_shown
from longdesk.agent.backends.schemas import described
from longdesk.agent.backends.tokens import estimate_request
from longdesk.agent.episode import Episode, call_text
from longdesk.core.errors import Interruption, LongdeskError
from longdesk.core.role import EXECUTORS, TITLES
from longdesk.core.tool import ToolResult, content_of

LONGEST_RECORDED_PAUSE_S = 2.0


class Manual(AgentAdapter):
    def run(self, episode: Episode[Any]) -> None:
        mailbox = Mailbox(episode.journal.folder)
        with mailbox.attended():
            _PlayedEpisode(episode, mailbox).play()


class _PlayedEpisode:
    """Shows one episode to its player, and runs their moves."""

    def __init__(self, episode: Episode[Any], mailbox: Mailbox) -> None:
        self._episode, self._mailbox = episode, mailbox
        self._briefing = Briefing(
            episode=episode.number,
            role=episode.role.name,
            prompt=episode.role.prompt,
            brief=mailbox.shown(episode.brief, f"e{episode.number}-brief"),
            tools=[described(tool) for tool in episode.tools],
            closing_tool=episode.role.closing_tool,
        )
        self._cached = 0

    def play(self) -> None:
        episode = self._episode
        command = f"longdesk play {episode.journal.folder.name}"
        episode.journal.notify(f"Waiting for the {TITLES[episode.role.name]}: {command}")
        episode.before_request()
        self._mailbox.publish(self._briefing)
        while not episode.finished:
            started = time.monotonic()
            name, move = episode.off_the_clock(self._next_move)
            outcome = Outcome(over="It broke off.")
            try:
                outcome = self._turn(move, time.monotonic() - started)
            except (Interruption, LongdeskError) as ending:
                outcome = Outcome(over=f"It was ended: {str(ending) or 'stopped'}")
                raise
            finally:
                if outcome.over:  # first, so that the player's next look finds the next episode
                    self._mailbox.withdraw()
                self._mailbox.answer(name, outcome)

    def _next_move(self) -> tuple[str, Move]:
        while True:
            self._episode.check()
            match self._mailbox.take_move():
                case None:
                    time.sleep(POLL_S)
                case name, move if move.episode == self._episode.number:
                    return name, move
                case name, _:
                    self._mailbox.answer(name, Outcome(over="Nothing was run."))

    def _turn(self, move: Move, thought: float) -> Outcome:
        episode, briefing = self._episode, self._briefing
        calls = [call.request for call in move.calls]
        episode.before_request()
        self._count_tokens([call_text(call) for call in calls])
        results: list[ToolResult] = []
        try:
            results = episode.call(calls)
        finally:
            for index, call in enumerate(move.calls):
                call.failed = not results or results[index].is_error
            self._record(move, thought)
        briefing.turns_played += 1
        label = f"e{episode.number}-t{briefing.turns_played}"
        briefing.last_results = [
            Result(
                tool=call.name,
                is_error=result.is_error,
                content=self._mailbox.shown(content_of([result]), f"{label}-c{number}"),
            )
            for number, (call, result) in enumerate(zip(calls, results, strict=True), 1)
        ]
        self._mailbox.publish(briefing)
        over = f"Your {briefing.closing_tool} was accepted." if episode.finished else ""
        return Outcome(results=briefing.last_results, over=over)

    def _count_tokens(self, calls: list[str]) -> None:
        """What a model with a prompt cache would have used, not counting its thinking."""
        usage = estimate_request(self._episode, calls)
        read, self._cached = self._cached, usage.input_tokens
        counts = {"input_tokens": usage.input_tokens - read, "cache_read_tokens": read}
        self._episode.replied(usage.model_copy(update=counts))

    def _record(self, move: Move, thought: float) -> None:
        episode = self._episode
        acts = episode.role.name in EXECUTORS
        turn = Turn(
            episode=episode.number,
            role=episode.role.name,
            pause=round(min(thought, LONGEST_RECORDED_PAUSE_S), 1) if acts else 0,
            calls=[
                call.model_copy(update={"arguments": episode.journal.cleaned(call.arguments)})
                for call in move.calls
            ],
            saw=paths_shown(episode) if episode.finished else {},
        )
        append_turn(self._mailbox.recording, turn)
