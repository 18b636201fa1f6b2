"""One run as a single HTML file, with no script and nothing to fetch."""

import base64
import io
import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

from PIL import Image

from longdesk.agent.daemon.following import Follower, RunView
from longdesk.agent.daemon.outputs import output_files
from longdesk.agent.runs import Run
from longdesk.agent.views.pages import page_template
from longdesk.agent.views.report import cost_text
from longdesk.agent.views.steps import Step
from longdesk.agent.views.timeline import Round

STYLE_SHEETS = ("static/base.css", "static/story.css", "report/report.css")
#: A report holds this many of the executors' screenshots, so that it stays small enough to send.
MOST_SCREENSHOTS = 120
#: A report holds this many of the executors' commands.
MOST_COMMANDS = 600
COMMANDS = ("bash", "powershell", "edit_file", "office")
EVIDENCE_WIDTH, STEP_WIDTH = 1400, 960
ENCODERS = 4


def render_report(run: Run) -> str:
    follower = Follower(run)
    view, chapters = follower.view(), follower.chapters()
    rounds = [chapter for chapter in chapters if isinstance(chapter, Round)]
    steps = {
        each.number: _shown_steps(each, follower.steps(each.number), len(rounds))
        for each in rounds
        if each.number
    }
    evidence = {id: follower.observation(id) for id in _cited(view, rounds)}
    wanted = {(step.image, False) for _, shown, _ in steps.values() for step in shown if step.image}
    wanted |= {(digest, True) for seen in evidence.values() for digest in seen.images}
    with ThreadPoolExecutor(ENCODERS) as pool:  # Nearly all of a report's time goes here.
        pictures = {picture: pool.submit(_embedded, run, *picture) for picture in wanted}
    template = page_template(
        "daemon/report/report.html",
        STYLE_SHEETS,
        money=lambda usd: cost_text(usd, "unpriced"),
        json=lambda data: json.dumps(data, indent=2, ensure_ascii=False),
        moment=lambda time: f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M} UTC",
        duration=lambda seconds: str(timedelta(seconds=round(seconds))),
        embedded=lambda digest, whole: pictures[digest, whole].result(),
    )
    return template.render(
        run=view, chapters=chapters, steps=steps, evidence=evidence, outputs=output_files(run)
    )


def _cited(view: RunView, rounds: Sequence[Round]) -> list[str]:
    """The observations that a record or a finding rests on, in order."""
    audits = [each.audit for each in rounds if each.audit]
    findings = (found for audit in audits if audit.verdict for found in audit.verdict.findings)
    cited = {id for found in findings for id in found.evidence}
    cited.update(id for record in view.records for id in record.evidence)
    return [seen.id for audit in audits for seen in audit.observations if seen.id in cited]


def _shown_steps(
    chapter: Round, steps: list[Step], rounds: int
) -> tuple[list[Step], list[Step], int]:
    """Even samples of its commands and screenshots, and its count of steps. A replay has both."""
    commands = [step for step in steps if not chapter.on_screen or step.tool in COMMANDS]
    pictures = [step for step in steps if chapter.on_screen and step.image]
    return (
        _sample(commands, max(1, MOST_COMMANDS // rounds)),
        _sample(pictures, max(1, MOST_SCREENSHOTS // rounds)),
        len(steps),
    )


def _sample(items: list[Step], count: int) -> list[Step]:
    """It always holds the last item."""
    if len(items) <= count:
        return items
    return [items[(index + 1) * len(items) // count - 1] for index in range(count)]


def _embedded(run: Run, digest: str, whole: bool) -> str:
    width = EVIDENCE_WIDTH if whole else STEP_WIDTH
    try:
        with Image.open(run.journal.blobs.path(digest), formats=("PNG", "JPEG")) as stored:
            picture = stored.convert("RGB")
    except OSError:
        return ""
    picture.thumbnail((width, 2 * width))
    picture.save(encoded := io.BytesIO(), "WEBP", quality=80, method=2)
    return f"data:image/webp;base64,{base64.b64encode(encoded.getvalue()).decode()}"
