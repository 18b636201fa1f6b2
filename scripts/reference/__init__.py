"""Makes the pages of docs/reference from the code, so that they cannot say anything else."""

from pathlib import Path

from scripts.reference import (
    commands,
    formats,
    kinds,
    limits,
    providers,
    python,
    servers,
    settings,
    tools,
)
from scripts.reference.markdown import joined, table

FOLDER = Path(__file__).parents[2] / "docs/reference"
COMMAND = ".venv/bin/python -m scripts.reference"
PAGES = {
    "commands.md": ("Commands and flags", commands.page),
    "settings.md": ("Settings and variables", settings.page),
    "results.md": ("Exit codes and JSON results", formats.results),
    "providers.md": ("Model providers", providers.page),
    "machines.md": ("Kinds of machine", kinds.machines),
    "python.md": ("The Python API", python.page),
    "http-api.md": ("The HTTP API", servers.http),
    "mcp.md": ("MCP tools", servers.mcp),
    "routine-files.md": ("Routine files", formats.routines),
    "job-files.md": ("Job files", formats.jobs),
    "suites.md": ("Suites of jobs", kinds.suites),
    "limits.md": ("Limits", limits.page),
    "tools.md": ("The roles' tools", tools.page),
    "events.md": ("The journal's events", formats.events),
}


def pages() -> dict[str, str]:
    """The text of each file, by its name."""
    index = table(["Page"], ([f"[{title}]({name})"] for name, (title, _) in PAGES.items()))
    bodies = {name: (title, joined(page())) for name, (title, page) in PAGES.items()}
    bodies["README.md"] = ("Reference", index)
    notice = f"<!-- Made from the code by `{COMMAND}`. Do not edit. -->"
    return {
        name: joined([notice, f"# {title}", body]) + "\n" for name, (title, body) in bodies.items()
    }
