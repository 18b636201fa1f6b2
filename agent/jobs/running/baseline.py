"""What the loop is measured against: one conversation, both executors' tools, and no checks."""

from collections.abc import Callable
from typing import Literal

from longdesk.agent.journal import events
from longdesk.agent.loop import Loop
from longdesk.core.contract import Sentence
from longdesk.core.errors import ToolError
from longdesk.core.role import Role, read_prompt
from longdesk.core.tool import Content, Params, Tool, Toolbox, ToolResult
from longdesk.executors.cli import CliTools
from longdesk.executors.context import ExecutorContext
from longdesk.executors.gui import GuiTools


class Finish(Params):
    """End the task, and say how it went."""

    outcome: Literal["done", "infeasible", "gave_up"]
    """infeasible: nobody could do it as asked. gave_up: it may be possible, but you failed."""
    answer: str
    """Your reply to the user."""


class Question(Params):
    question: Sentence


ROLE = Role("gui", read_prompt("longdesk.agent.jobs.running", "baseline.md"), "finish", Finish)


class AllTools(Toolbox):
    def __init__(self, context: ExecutorContext, ask: Callable[[Question], ToolResult]) -> None:
        self._screen = GuiTools(context) if context.computer.has_screen else Toolbox()
        self._shell = CliTools(context)
        self.screen_size = self._screen.screen_size
        asking = Tool("ask_user", "Ask what only the user can know.", Question, ask)
        tools = {tool.name: tool for tool in (*self._screen.tools, *self._shell.tools, asking)}
        super().__init__(list(tools.values()))
        self._screen.before_action = lambda: self.before_action()

    def opening(self) -> Content:
        return list(dict.fromkeys((*self._shell.opening(), *self._screen.opening())))

    def after_call(self) -> ToolResult | None:
        return self._screen.after_call()

    def after_turn(self) -> ToolResult | None:
        return self._screen.after_turn()

    def close(self, *, finished: bool) -> None:
        try:
            self._screen.close(finished=finished)
        finally:
            self._shell.close(finished=finished)


class Baseline(Loop):
    def step(self) -> events.RunEnded:
        # It may take as long as all of the loop's executions together.
        options, computer, episodes = self.options, self.session.computer, self.episodes
        seconds = options.executor_timeout * options.max_rounds
        vision = episodes.adapter(ROLE.name).vision
        tag, writing = self.journal.folder.name, options.conventions.writing
        tools = AllTools(ExecutorContext(computer, tag, vision, writing=writing), self._ask)
        assert self.ledger.machine
        told = [options.instructions, self.ledger.task, options.conventions.in_words()]
        told.append(f"The machine: {self.ledger.machine.description}")
        told += [f"The hosts that it can reach: {', '.join(options.allow)}"] * bool(options.allow)
        brief = "\n\n".join(filter(None, told))
        self.prepare()
        outcome = episodes.play(ROLE, brief, tools, computer, seconds=seconds)
        match outcome.result:
            case Finish(outcome="done", answer=answer):
                return events.RunEnded(status="done", reply=answer)
            case Finish(outcome="infeasible", answer=answer):
                return events.RunEnded(status="blocked", reason="infeasible", reply=answer)
            case Finish(answer=answer):
                return events.RunEnded(status="blocked", reason="stalled", reply=answer)
        reply = f"The conversation ended: {outcome.detail}"
        if outcome.ending == "crashed":
            return events.RunEnded(status="failed", reply=reply)
        if outcome.ending in ("timeout", "context_full"):
            return events.RunEnded(status="exhausted", reply=reply)
        return events.RunEnded(status="blocked", reason="stalled", reply=reply)

    def _ask(self, params: Question) -> ToolResult:
        self.journal.append(asked := events.Asked(question=params.question))
        if not self.await_answer(asked):
            raise ToolError("The user answers no more questions.")
        return ToolResult(self.ledger.messages[-1].text)
