"""The harness's own record of an executor's steps, since an auditor can neither run nor click."""

from collections.abc import Iterator

import PIL.Image

from longdesk.agent import briefs, events
from longdesk.agent.journal import Journal
from longdesk.agent.ledger import Round
from longdesk.auditors.notebook import Notebook
from longdesk.auditors.paths import quoted
from longdesk.core.tool import Image, ToolResult

MAX_STEP = 3000


def recorded_steps(
    notebook: Notebook, journal: Journal, round: Round, changes: list[events.FileChange]
) -> Iterator[ToolResult]:
    """Those that the report points at, or that were cut short."""
    if round.report and not round.report.steps:
        return
    calls: dict[int, events.ToolCalled] = {}
    returns: dict[int, tuple[float, events.ToolReturned]] = {}
    began = journal.query("SELECT max(seq) FROM events WHERE kind = 'execution_started'")[0][0]
    for entry in journal.entries(began, ("tool_called", "tool_returned")):
        event = entry.event
        if isinstance(event, events.ToolCalled) and event.episode == round.episode:
            calls[event.step] = event
        elif isinstance(event, events.ToolReturned) and event.episode == round.episode:
            returns[event.step] = entry.time, event
    steps = sorted(set(round.report.steps)) if round.report else sorted(calls)[-2:]
    for step in steps:
        if step not in calls or calls[step].tool == "report":
            continue
        text = f"{calls[step].tool} {briefs.clip(str(calls[step].arguments), MAX_STEP)}\n"
        images: list[Image] = []
        if step in returns:
            when, returned = returns[step]
            later = [quoted(change.path) for change in changes if change.time > when][:10]
            text += _quoted_output(returned.text)
            text += f"\nSteps that followed: {max(calls) - step - bool(round.report)}. "
            text += f"Files changed after it: {', '.join(later) or 'none'}."
            images = [_stored_image(journal, name) for name in returned.images[-1:]]
        else:
            text += "It was cut short, so it may or may not have taken effect."
        yield notebook.note("step", f"The executor's step {step}, as recorded", text, images)


def _quoted_output(text: str) -> str:
    if len(text) > MAX_STEP:
        text = f"{text[: MAX_STEP // 3]}\n[…]\n{text[-2 * MAX_STEP // 3 :]}"
    return "\n".join(f"| {line}" for line in text.splitlines())


def _stored_image(journal: Journal, name: str) -> Image:
    path = journal.blobs.path(name)
    with PIL.Image.open(path) as picture:
        png = picture.format == "PNG"
        return Image(path.read_bytes(), "image/png" if png else "image/jpeg", *picture.size)
