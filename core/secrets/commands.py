"""Secrets in the user's own commands: stored as placeholders, and run as variables."""

import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from longdesk.core.errors import UsageError
from longdesk.core.secrets.values import MARK, Secrets, placeholder

HERE_DOCUMENT = re.compile(
    r"""(?<!<)(<<-?[ \t]*)(['"\\]?)(\w+)['"]?([^\n]*\n)(.*?^)(\t*\3$)""", re.S | re.M
)
INNER_SHELL = re.compile(r"(\b(ba|da|z)?sh\s+(-\w+\s+)*-\w*c|\beval)\s+$")
POWERSHELL_STRING = re.compile(r"""'((?:[^']|'')*)'|"(?:`.|[^"`])*"|`.""", re.S)
ESCAPABLE = {"": r".", '"': r'[$`"\\\n]', "$'": r"['\\]"}
CLOSERS = {"'": "'", '"': '"', "$'": "'", "(": ")", "`": "`"}


class Character(NamedTuple):
    start: int
    end: int
    quote: str
    """The opening quote that it stands in, if any."""
    opened: int


def _characters(command: str) -> Iterator[Character]:
    """Those that are left once bash has removed the quoting."""
    stack, at = [("", 0)], 0
    while at < len(command):
        (inside, opened), rest = stack[-1], command[at : at + 2]
        quote = "" if inside in "(`" else inside
        opener = {"": r"""\$'|['"(`]""", '"': r"\$\(|`"}.get(quote)
        if rest[0] == "\\" and quote != "'" and re.match(ESCAPABLE[quote], rest[1:], re.S):
            yield Character(at, at + 2, quote, opened)
            at += 1
        elif rest[0] == CLOSERS.get(inside):
            stack.pop()
        elif opener and (found := re.match(opener, rest)):
            stack.append(("(" if found[0] == "$(" else found[0], at))
            at += len(found[0]) - 1
        elif not quote and rest[0] == "#" and not command[at - 1 : at].strip():
            at = (command + "\n").index("\n", at)
        else:
            yield Character(at, at + 1, quote, opened)
        at += 1


def stored(command: str, secrets: Secrets) -> str:
    """With a placeholder for each value, however it was quoted."""
    for name, value in sorted(secrets.values.items(), key=lambda item: -len(item[1])):
        characters = list(_characters(command))
        plain = "".join(command[each.end - 1] for each in characters)
        for start, end, mark in reversed(secrets.spans(plain)):
            if plain[start:end] == value and mark == placeholder(name):
                first, last = characters[start], characters[end - 1]
                requote = CLOSERS.get(first.quote, "") + last.quote
                mark += requote * (first.quote != last.quote)
                command = command[: first.start] + mark + command[last.end :]
    command = secrets.hide(command)
    for found in MARK.finditer(command):
        if found["encoded"] and found["name"] in secrets.values:
            raise UsageError(
                f"The check `{command}` holds an escaped or encoded form of a secret, which cannot "
                f"be stored. Write {placeholder(found['name'])}, and let the check encode it."
            )
        if found["name"] in secrets.values.keys() - secrets.for_guest.keys():
            raise UsageError(
                f"The check `{command}` runs on the machine, where {found['name']} may not go: "
                "it is a seed, or is only for a site."
            )
    return command


def runnable(command: str, secrets: Secrets) -> str:
    """Each placeholder becomes one quoted variable, so that no value is ever read as syntax."""
    if not (values := secrets.for_guest):
        return command
    parts, done = [], 0
    for here in HERE_DOCUMENT.finditer(command):
        parts += [_quoted(command[done : here.start()], secrets), _expanding(here, secrets)]
        done = here.end()
    variables = " ".join(f"{name}={shlex.quote(value)}" for name, value in values.items())
    return "".join([f"export {variables}; ", *parts, _quoted(command[done:], secrets)])


def runnable_in_powershell(command: str, secrets: Secrets) -> str:
    """There a placeholder is a variable already, except between single quotes."""

    def escaped(found: re.Match[str]) -> str:
        return found[0] if found["name"] in secrets.for_guest else "`" + found[0]

    def expanding(string: re.Match[str]) -> str:
        text = (string[1] or "").replace("''", "'")
        if not any(placeholder(name) in text for name in secrets.for_guest):
            return string[0]
        return '"' + re.sub(MARK.pattern + '|[$`"\u201c-\u201e]', escaped, text) + '"'

    return POWERSHELL_STRING.sub(expanding, command)


def _quoted(command: str, secrets: Secrets) -> str:
    places = {each.start: each for each in _characters(command)}

    def variable(mark: re.Match[str]) -> str:
        place = places.get(mark.start())
        if mark["name"] not in secrets.values or place is None or place.quote == '"':
            return mark[0]
        if place.quote and INNER_SHELL.search(command, 0, place.opened):
            return mark[0]  # That shell finds the variable itself.
        return f'{CLOSERS.get(place.quote, "")}"{mark[0]}"{place.quote}'

    return MARK.sub(variable, command)


def _expanding(here: re.Match[str], secrets: Secrets) -> str:
    """A here-document with a quoted name expands nothing. This one expands placeholders alone."""
    start, quote, name, rest_of_line, body, end = here.groups()

    def escaped(found: re.Match[str]) -> str:
        return found[0] if found["name"] in secrets.values else "\\" + found[0]

    if quote:
        body = re.sub(MARK.pattern + r"|[$`\\]", escaped, body)
    return start + name + _quoted(rest_of_line, secrets) + body + end
