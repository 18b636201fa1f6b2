"""Office XML in few words. A setting with no plain name here is still shown, under its own."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import groupby
from typing import Any, NamedTuple

from lxml import etree

from longdesk.core.text import without_middle
from longdesk.documents.document import Line, joined, listed, quoted
from longdesk.documents.looks import ON, Look, Span

Element = Any
OFF = ("0", "false", "off")
CONTENT = re.compile(
    "tracked |hidden$|link to |display=none|strikethrough|superscript|text-position=super"
)
"""Settings that change what a text says."""
HEAD = re.compile(r"\[[^]]*\]")

# Editing history, proofing, and the twins of settings that other scripts use.
NOISE = re.compile(
    r"rsid.*|.*-rsid|lang|altLang|noProof|dirty|err|smt.*|extLst|uid|webHidden|.*Cs|kern|snapToGrid"
    r"|.*-(asian|complex)|language|country|panose|pitchFamily|charset|hint|uFillTx"
)
EMU_PER_CM = 360_000
SPAN_QUOTE = 40


class Run(NamedTuple):
    text: str
    settings: tuple[str, ...]
    """What is set on it directly."""
    spans: Sequence[Span] = ()


def parse(data: bytes) -> Element:
    return etree.fromstring(data, etree.XMLParser(resolve_entities=False, remove_comments=True))


def local(name: object) -> str:
    return name.rpartition("}")[2] if isinstance(name, str) else ""


def attributes(element: Element | None) -> dict[str, str]:
    """By name, without namespaces."""
    return {} if element is None else {local(key): text for key, text in element.attrib.items()}


def child(element: Element | None, path: str) -> Element | None:
    """The first element at a path of local names, such as "pPr/sectPr"."""
    return next(iter(children(element, path)), None)


def children(element: Element | None, path: str) -> list[Element]:
    return [] if element is None else element.findall(_anywhere(path))


@cache
def _anywhere(path: str) -> str:
    return re.sub(r"([\w-]+)", r"{*}\1", path)


def first_with(elements: Iterable[Element], **wanted: str | None) -> Element | None:
    """The first that has these attributes."""
    fitting = (x for x in elements if all(attributes(x).get(k) == wanted[k] for k in wanted))
    return next(fitting, None)


def outermost(element: Element, tag: str) -> list[Element]:
    """In order, through whatever wraps them: a table's rows, but not those of a table in it."""
    return [
        found
        for inner in element
        for found in ([inner] if local(inner.tag) == tag else outermost(inner, tag))
    ]


def value(element: Element | None, path: str) -> str:
    return attributes(child(element, path)).get("val", "")


def texts(element: Element | None, *tags: str) -> str:
    found = () if element is None else element.iter(*(f"{{*}}{tag}" for tag in tags))
    return "".join(each.text or "" for each in found)


def settings(pairs: Mapping[str, str], without: Iterable[str] = ()) -> list[str]:
    return [
        text if key == "val" else f"{key}={text}"
        for key, text in pairs.items()
        if key not in without and not NOISE.fullmatch(key)
    ]


def described(element: Element) -> str:
    """`<spacing line="480"/>` as `spacing(line=480)`, children and all."""
    name = local(element.tag)
    if not name or NOISE.fullmatch(name):
        return ""
    inner = listed(
        *settings(attributes(element)),
        (element.text or "").strip(),
        *map(described, element),
        separator=" ",
    )
    return f"{name}({inner})" if inner else name


def centimetres(*lengths: float | str | None, separator: str = "×") -> str:
    return separator.join(f"{round(float(emu or 0) / EMU_PER_CM, 2):g}" for emu in lengths) + " cm"


def is_on(element: Element | None, key: str = "val") -> bool:
    """Of a switch, which is on unless it says otherwise."""
    return element is not None and attributes(element).get(key) not in OFF


def as_look(items: Iterable[str], prefix: str = "") -> dict[str, str]:
    """Settings such as "bold" and "color=red", by name."""
    pairs = (item.partition("(" if item.endswith(")") else "=") for item in items if item)
    return {prefix + name: value.removesuffix(")") or ON for name, _, value in pairs}


def paragraph(label: Iterable[str], runs: Iterable[Run], look: Look) -> Line:
    """`[style; what all its text shares] text {"part": what only that part has}`.

    The text stays whole, so that a pattern finds words whose formatting changes midway.
    """
    runs = list(runs)
    marked = (Run(run.text, tuple(filter(CONTENT.match, run.settings))) for run in runs)
    spans = [span for run in runs for span in run.spans if span.text]
    return Line(None, _labelled((), marked), _labelled(label, runs), spans or [Span("", look)])


def _labelled(label: Iterable[str], runs: Iterable[Run]) -> str:
    merged = [
        Run("".join(run.text for run in group), look)
        for look, group in groupby((run for run in runs if run.text), key=lambda run: run.settings)
    ]
    looks = [run.settings for run in merged]
    shared = [item for item in looks[0] if all(item in look for look in looks)] if looks else []
    head = listed(listed(*label), listed(*shared), separator="; ")
    text = "".join(run.text for run in merged)
    return listed(head and f"[{head}]", text, *_stretches(text, merged, shared), separator=" ")


def _stretches(whole: str, runs: list[Run], shared: list[str]) -> Iterator[str]:
    position = 0
    for text, look, _ in runs:
        if own := [item for item in look if item not in shared]:
            short = without_middle(text, SPAN_QUOTE // 2, SPAN_QUOTE // 2, "…")
            before = whole[max(0, position - 12) : position]
            where = f" after {quoted(before)}" if before else " at the start"
            yield f"{{{quoted(short)}{where * (whole.count(text) > 1)}: {listed(*own)}}}"
        position += len(text)


def _cell(line: Line) -> Line:
    """Looks are compared letter by letter, so an empty cell is given some."""
    if any(span.text for span in line.compared):
        return line
    look = {key: each for span in line.compared for key, each in span.look.items() if "cell" in key}
    return line._replace(spans=[Span("(empty)", look)])


def table_row(label: str, cells: Iterable[Iterable[Line]]) -> Line:
    """`(label) [all: what its cells share] [what only this one has] cell | cell`."""
    parts = [_cell(joined(lines, " ¶ ")) for lines in cells]
    settings = [_head(each) for each in parts if each.text] or [[]]
    if not (shared := [item for item in settings[0] if all(item in own for own in settings)]):
        return joined(parts, " | ").after(f"({label}) ")

    def bare(cell: Line) -> Line:
        own = listed(*(item for item in _head(cell) if item not in shared))
        rest = HEAD.sub("", cell.styled, count=1).strip()
        return cell._replace(
            styled=listed(own and f"[{own}]", rest, separator=" ") * bool(cell.text)
        )

    row = joined(map(bare, parts), " | ")
    return row._replace(styled=f"[all: {listed(*shared)}] {row.styled}").after(f"({label}) ")


def _head(cell: Line) -> list[str]:
    """Its settings. None if it has several paragraphs, or text that could pass for settings."""
    found = HEAD.match(cell.styled)
    if not found or cell.text.startswith("[") or " ¶ " in cell.text:
        return []
    return re.split("[,;] ", found[0].strip()[1:-1])
