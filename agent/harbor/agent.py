"""The class that Harbor calls. The loop and its keys stay on the host."""

import asyncio
import shutil
import tempfile
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

from harbor.agents.base import BaseAgent
from harbor.agents.capabilities import AgentCapabilities
from harbor.agents.options import AgentOptions
from harbor.environments.base import BaseEnvironment
from harbor.models.agent.context import AgentContext
from pydantic import ConfigDict

from longdesk.agent import api
from longdesk.agent.harbor.container import Container
from longdesk.agent.harbor.installation import Installation, install
from longdesk.agent.harbor.machine import ContainerMachine
from longdesk.agent.harbor.settings import run_options
from longdesk.agent.journal import Journal, events
from longdesk.agent.loop.control import Operator
from longdesk.agent.loop.episodes import load_adapters
from longdesk.agent.runner import machine_settings, run_to_end
from longdesk.agent.runs import Run
from longdesk.agent.runs.unattended import NO_ANSWER, limited
from longdesk.agent.views.atif import write_atif
from longdesk.agent.views.summary import RunSummary
from longdesk.core.errors import LongdeskError, UsageError
from longdesk.core.usage import Usage

Result = TypeVar("Result")
STOP_S = 60


class Options(AgentOptions):  # type: ignore[misc,unused-ignore]
    """Any setting of longdesk.toml, such as max_rounds, max_cost or auditor_model."""

    model_config = ConfigDict(extra="allow")

    def settings(self) -> dict[str, Any]:
        return {"effort": self.reasoning_effort, "base_url": self.base_url, **self.model_extra}


class Longdesk(BaseAgent):  # type: ignore[misc,unused-ignore]
    capabilities = AgentCapabilities(atif=True, base_url=True, reasoning_effort=True)
    options_model = Options

    def __init__(self, *arguments: Any, base_url: str | None = None, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        settings = self.options.settings() | {"base_url": base_url}
        self.run_options = run_options(self.model_name, settings)
        self._installation: Installation | None = None
        self.out_of_time = False

    @staticmethod
    def name() -> str:
        return "longdesk"

    def version(self) -> str:
        return version("longdesk")

    @classmethod
    def preflight(
        cls, kwargs: dict[str, Any] | None = None, env: Mapping[str, str] | None = None
    ) -> None:
        try:
            run_options(None, cls.parse_options(kwargs, env).settings())
        except UsageError as error:
            raise ValueError(str(error)) from error

    async def setup(self, environment: BaseEnvironment) -> None:
        if self.mcp_servers:
            raise UsageError("This task needs MCP servers, which longdesk's roles cannot use.")
        await _on_a_thread(load_adapters, self.run_options)
        self._installation = await _on_a_thread(install, Container(environment))

    async def run(
        self, instruction: str, environment: BaseEnvironment, context: AgentContext
    ) -> None:
        operator = self._operator()
        work = _on_a_thread(self._work, instruction, Container(environment), operator, context)
        try:
            await asyncio.shield(work)
        except asyncio.CancelledError:
            # Harbor's time is up. Nothing may go on changing what its verifier is about to see.
            self.out_of_time = True
            operator.stop.set()
            await asyncio.wait([work], timeout=STOP_S)
            raise

    def _operator(self) -> Operator:
        return Operator(ask=limited(_answer))

    def _work(
        self, instruction: str, container: Container, operator: Operator, context: AgentContext
    ) -> None:
        installation, self._installation = self._installation or install(container), None
        with api.new_run(instruction, self.run_options) as run:
            settings = machine_settings(self.run_options, run.folder / "machine", operator)
            machine = ContainerMachine(container, installation, settings)
            try:
                run_to_end(run, machine, operator=operator)
            finally:
                machine.discard()
                summary = self._report(run, context)
        if summary.status == "failed":
            raise LongdeskError(summary.reply)

    def _report(self, run: Run, context: AgentContext) -> RunSummary:
        _fill_in(summary := run.summary(), context)
        _put_trajectory(run.journal, summary, self.logs_dir)
        return summary


def _on_a_thread(function: Callable[..., Result], *arguments: Any) -> "asyncio.Future[Result]":
    """Its own, because the loop's shared threads are fewer than the trials that may run at once."""
    return asyncio.get_running_loop().run_in_executor(ThreadPoolExecutor(1), function, *arguments)


def _answer(asked: events.Asked) -> str:
    return "yes" if asked.approval else NO_ANSWER


def _fill_in(summary: RunSummary, context: AgentContext) -> None:
    usage = sum(summary.usage.values(), Usage())
    context.n_input_tokens = usage.prompt_tokens
    context.n_cache_tokens = usage.cache_read_tokens
    context.n_output_tokens = usage.output_tokens
    context.cost_usd = usage.cost_usd
    context.metadata = summary.model_dump(
        mode="json", include={"id", "status", "reason", "reply", "rounds", "usage"}
    )


def _put_trajectory(journal: Journal, summary: RunSummary, logs: Path) -> None:
    """The container can write to `logs`, so a link that it left there is replaced, not followed."""
    logs.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=logs.parent) as folder:
        write_atif(journal, summary, Path(folder, "trajectory.json"))
        for made in Path(folder).iterdir():
            target = logs / made.name
            if target.is_dir() and not target.is_symlink():
                shutil.rmtree(target)
            target.unlink(missing_ok=True)
            made.replace(target)
