"""How much of a GUI episode's input the prompt cache's rules would let be read from the cache.

The desktop, tools, prompt and requests are real. The model is scripted, and its server applies
Anthropic's published cache rules. The baseline bills the same requests with all but the newest
three screenshots dropped, which is how most desktop agents keep a request small. The prices are
those of `MODEL`, and the figures do not depend on the hardware.
"""

import argparse
import copy
import os

from benchmarks.stage import new_machine
from longdesk.agent.backends.adapter import ModelChoice
from longdesk.agent.backends.registry import load_adapter
from longdesk.agent.backends.tokens import priced
from longdesk.agent.episode import Budget, Episode
from longdesk.agent.journal import Journal
from longdesk.agent.scripted import Reply, ScriptedRequest, ScriptedServer, ToolCall
from longdesk.agent.scripted.catalog import MODELS
from longdesk.agent.scripted.prompt import Prompt, PromptCache
from longdesk.agent.scripted.wire import Json
from longdesk.core.usage import Usage
from longdesk.executors import gui
from longdesk.executors.context import ExecutorContext

MODEL = "claude-opus-5-6"
BASELINE_SCREENSHOTS = 3


class Typist:
    """Opens an editor and types a line a turn, while billing the baseline on the side."""

    def __init__(self, steps: int) -> None:
        self.steps, self.taken = steps, 0
        self.baseline = Usage()
        self.conversations = self.most_images = self.most_bytes = 0
        self._baseline_cache = PromptCache()

    def __call__(self, request: ScriptedRequest) -> Reply:
        self.conversations += request.turn == 0
        self.most_images = max(self.most_images, len(Prompt(request.body).images))
        self.most_bytes = max(self.most_bytes, int(request.headers["content-length"]))
        call = self._next_call()
        reply = Reply([call, *[ToolCall("screenshot", {})] * (call.name == "type")])
        self._bill_baseline(request.body, reply.tokens)
        return reply

    def _next_call(self) -> ToolCall:
        self.taken += 1
        if self.taken == 1:
            return ToolCall("open", {"target": "mousepad"})
        if self.taken <= self.steps:
            return ToolCall("type", {"text": f"This is the line of step {self.taken}.\n"})
        return ToolCall("report", {"summary": "Typed."})

    def _bill_baseline(self, body: Json, output_tokens: int) -> None:
        prompt = Prompt(with_newest_screenshots(body))
        bill = self._baseline_cache.bill(prompt, MODELS[MODEL].min_cached)
        usage = Usage(
            input_tokens=bill["input_tokens"],
            cache_read_tokens=bill["cache_read_input_tokens"],
            cache_write_tokens=bill["cache_creation_input_tokens"],
            output_tokens=output_tokens,
        )
        self.baseline += priced(usage, MODEL, "anthropic")


def with_newest_screenshots(body: Json) -> Json:
    body = copy.deepcopy(body)
    outer = [block for message in body["messages"] for block in message["content"]]
    blocks = [part for block in outer for part in block.get("content", [block])]
    for image in [block for block in blocks if block["type"] == "image"][:-BASELINE_SCREENSHOTS]:
        del image["source"]
        image.update(type="text", text="(screenshot)")
    return body


def play(typist: Typist) -> Usage:
    with ScriptedServer(typist, keep_requests=False) as server, new_machine() as machine:
        os.environ.update(server.environment())
        adapter = load_adapter(ModelChoice(f"anthropic:{MODEL}"))
        tools = gui.GuiTools(ExecutorContext(machine.start(), "benchmark", adapter.vision))
        brief = [f"Type {typist.steps} lines into a text editor.", *tools.opening()]
        journal = Journal(machine.settings.folder.parent)
        adapter.run(episode := Episode(gui.ROLE, brief, tools, Budget(3600), journal))
    return episode.usage


def row(name: str, usage: Usage) -> str:
    sent = usage.tokens - usage.output_tokens
    share = usage.cache_read_tokens / sent
    return f"{name:<28}{sent:>14,}{share:>12.1%}{f'${usage.cost_usd:.2f}':>12}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=40)
    typist = Typist(parser.parse_args().steps)
    usage = play(typist)
    print(
        f"{f'{typist.steps} steps, {MODEL}':<28}{'input tokens':>14}{'from cache':>12}{'price':>12}"
    )
    print(row("longdesk", usage))
    print(row(f"newest {BASELINE_SCREENSHOTS} screenshots only", typist.baseline))
    print(
        f"Conversations: {typist.conversations}. At most {typist.most_images} images and "
        f"{typist.most_bytes / 1e6:.1f} MB in a request."
    )


if __name__ == "__main__":
    main()
