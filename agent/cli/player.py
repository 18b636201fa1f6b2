"""The player's side of `longdesk play`: reading calls from a command line, and showing results."""

import json
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from longdesk.agent.backends.play.mailbox import Briefing, Mailbox, Outcome, Picture, Result
from longdesk.agent.backends.play.recording import Call
from longdesk.agent.runs import Run
from longdesk.core.errors import LongdeskError, UsageError

POLL_S = 0.1
STARTING_S = 5.0  # a run that was only just made or resumed may not hold its lock yet


def read_calls(words: Sequence[str]) -> list[Call]:
    """Tool names, each followed by its arguments if it has any."""
    calls: list[Call] = []
    expects_arguments = False
    for word in words:
        if word.replace("-", "_").isidentifier() and word != "-":
            calls.append(Call(tool=word))
        elif expects_arguments:
            calls[-1].arguments = _read_arguments(calls[-1].tool, word)
        else:
            raise UsageError(f"Expected a tool's name, not {word[:60]!r}. Put its JSON in quotes.")
        expects_arguments = calls[-1].tool == word
    return calls


def _read_arguments(tool: str, word: str) -> dict[str, object]:
    source: str | bytes = word
    try:
        if word == "-":
            source = sys.stdin.buffer.read()
        elif word.startswith("@"):
            source = Path(word[1:]).expanduser().read_bytes()
        arguments = json.loads(source, strict=False)
        json.dumps(arguments, ensure_ascii=False).encode()  # refuses half a surrogate pair
    except (ValueError, OSError) as error:
        raise UsageError(f"Nothing was run: cannot read the JSON for {tool}: {error}") from error
    if not isinstance(arguments, dict):
        raise UsageError(f"Nothing was run: the arguments of {tool} must be a JSON object.")
    return arguments


def await_episode(run: Run, seconds: float) -> Briefing:
    mailbox, started = Mailbox(run.folder), time.monotonic()
    while (briefing := mailbox.waiting()) is None:
        waited = time.monotonic() - started
        if not run.live:
            status = run.summary().status
            if status not in ("queued", "interrupted") or waited > min(seconds, STARTING_S):
                raise LongdeskError(f"Run {run.id} is {status}: there is no episode to play.")
        elif waited > seconds:
            raise LongdeskError(
                f"No episode of run {run.id} came up in {seconds:g} s; it is "
                f"{run.summary().status}. Only roles whose model is `manual` can be played."
            )
        time.sleep(POLL_S)
    return briefing


def describe_briefing(briefing: Briefing, run_id: str) -> str:
    command = f"longdesk play {run_id} --episode {briefing.episode}"
    tools = (
        f"- {tool['name']}: {tool['description']}\n  "
        + json.dumps(tool["parameters"], ensure_ascii=False)
        for tool in briefing.tools
    )
    sections = {
        f"Episode {briefing.episode}: you are the {briefing.role} role": briefing.prompt.strip(),
        "Tools": "\n".join(tools),
        "Brief": _content(briefing.brief),
        f"Results of turn {briefing.turns_played}": _results(briefing.last_results),
        "How to play": (
            f"{command} TOOL 'JSON' [TOOL 'JSON' ...]\n"
            "The calls of one command are one turn, and run in order. In place of 'JSON', - reads "
            f"it from stdin and @FILE from a file. Calling {briefing.closing_tool} ends the "
            "episode. The time that you take to think is not counted."
        ),
    }
    return "\n\n".join(f"===== {title} =====\n{body}" for title, body in sections.items() if body)


def describe_outcome(outcome: Outcome, episode: int) -> str:
    ending = f"===== Episode {episode} is over. {outcome.over} =====" if outcome.over else ""
    return "\n\n".join(filter(None, (_results(outcome.results), ending)))


def _results(results: Sequence[Result]) -> str:
    return "\n\n".join(
        f"--- {result.tool}{' (error)' * result.is_error} ---\n{_content(result.content)}"
        for result in results
    )


def _content(content: Sequence[str | Picture]) -> str:
    return "\n".join(
        part if isinstance(part, str) else f"[image {part.width}x{part.height}: {part.image}]"
        for part in content
    )
