"""The manual is short, and its links, commands and flags are real."""

import re
import shlex
from collections import Counter

import pytest

from tests.docs.pages import FENCE, PAGES, ROOT, commands
from tests.support.commands import every_command

MOST_WORDS = 20_000
PARSERS = dict(every_command())
FLAGS = {
    flag
    for command in PARSERS.values()
    for each in command.params
    for flag in (*each.opts, *each.secondary_opts)
} | {"--help"}
OF_OTHER_PROGRAMS = {
    "--enable-auto-tool-choice",
    "--tool-call-parser",
    "--jinja",
    "--ak",
    "--agent-env",
}
WRITTEN = [page for page in PAGES if page.parent.name != "reference"]
MANUAL = [page for page in WRITTEN if page.name != "CHANGELOG.md"]


def each_of(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda it: str(it.relative_to(ROOT)))


def prose(page):
    return FENCE.sub("", page.read_text())


def links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", prose(page)):
        yield (page.parent / target).resolve() if target else page, anchor


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    slugs = Counter(re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings)
    return {f"{slug}-{n}" if n else slug for slug, count in slugs.items() for n in range(count)}


@each_of(PAGES)
def test_its_links_lead_somewhere(page):
    broken = [
        f"{file.name}#{anchor}"
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert not broken


def test_the_readme_leads_to_every_page():
    linked = {file for file, _ in links(ROOT / "README.md")} | {ROOT / "README.md"}
    assert not set(WRITTEN) - linked


@each_of(WRITTEN)
def test_its_commands_are_understood(page):
    for line in commands(page):
        command, words = PARSERS[""], shlex.split(line)[1:]
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context("longdesk", words)


@each_of(WRITTEN)
def test_the_commands_and_flags_in_its_sentences_exist(page):
    for quoted in re.findall(r"`([^`]+)`", prose(page)):
        words = quoted.removeprefix("longdesk ").split()
        if quoted.startswith("longdesk ") and words[0][0].islower():
            group = hasattr(PARSERS[words[0]], "commands")
            assert not (group and words[1:]) or " ".join(words[:2]) in PARSERS, quoted
        if words[0] in PARSERS or words[0].startswith("--"):
            named = set(re.findall(r"(?<!\S)--[a-z-]+(?![\w-])", quoted))
            assert named <= FLAGS | OF_OTHER_PROGRAMS, quoted


def test_the_code_names_no_page_that_is_gone():
    folders = "agent auditors benchmarks core documents executors scripts tests vm .github"
    files = (file for name in folders.split() for file in (ROOT / name).rglob("*"))
    texts = (file.read_text() for file in files if file.suffix in (".py", ".yml", ".js"))
    named = {name for text in texts for name in re.findall(r"(?<![\w/])docs/[\w/-]+\.md", text)}
    assert named and not [name for name in named if not (ROOT / name).exists()]


def test_it_stays_short():
    assert sum(len(page.read_text().split()) for page in MANUAL) <= MOST_WORDS
