"""Reads the manual."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def blocks(page, *languages):
    """The language and the text of each block of code."""
    return [it for it in FENCE.findall((ROOT / page).read_text()) if it[0] in languages]


def commands(page):
    """Those that start longdesk, each with its further lines but without a here-document."""
    text = "".join(code for _, code in blocks(page, "sh", "console")).replace("\\\n", " ")
    word = r"""'[^']*'|"[^"]*"|[^'"\n<>|&;#]"""
    return re.findall(rf"(?m)^(?:\$ )?(?:scripts/)?(longdesk (?:{word})*)", text)
