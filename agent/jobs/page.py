"""A batch's summary as one HTML page that needs no script and no other file."""

from collections.abc import Callable
from importlib.resources import files
from pathlib import Path

import jinja2

from longdesk.agent.jobs import tables
from longdesk.agent.jobs.results import ResultsFolder
from longdesk.agent.jobs.summary import Summary

STYLE_SHEETS = ("daemon/static/base.css", "jobs/summary.css")


def render_page(
    folder: Path, run_link: Callable[[str], str] | None = None, stylesheet_url: str | None = None
) -> str:
    """From the results that are there now. With `stylesheet_url`, no style is inlined."""
    return render_summary(Summary.of(ResultsFolder.open(folder)), run_link, stylesheet_url)


def stylesheet() -> str:
    sheets = (files("longdesk.agent") / name for name in STYLE_SHEETS)
    return "\n".join(sheet.read_text(encoding="utf-8") for sheet in sheets)


def render_summary(
    summary: Summary,
    run_link: Callable[[str], str] | None = None,
    stylesheet_url: str | None = None,
) -> str:
    source = files("longdesk.agent.jobs").joinpath("summary.html").read_text(encoding="utf-8")
    template = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    ).from_string(source)
    return template.render(
        summary=summary,
        tables=tables,
        run_link=run_link,
        stylesheet=stylesheet,
        stylesheet_url=stylesheet_url,
    )
