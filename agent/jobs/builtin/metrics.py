"""Those of OSWorld's metrics that compare plain text, under the same names and rules."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

Rules = dict[str, Any]


def _text(value: Path | str) -> str:
    return value.read_text("utf-8-sig", "replace") if isinstance(value, Path) else value


def _strings(rules: Rules, *keys: str) -> list[list[str]]:
    """Rules that ask nothing would pass any state, and a bare string would be read by letter."""
    lists = [rules.get(key, []) for key in keys]
    if set(rules) - set(keys) or not any(lists) or not all(isinstance(x, list) for x in lists):
        raise ValueError(f"its rules take a list under {' or '.join(keys)}, and nothing else")
    return lists


def exact_match(result: Path | str, rules: Rules) -> bool:
    """The text equals the rule `expected`, with its final newline."""
    if not isinstance(expected := rules["expected"], str):
        raise ValueError("its rule expected takes text, in quotes")
    return _text(result) == expected


def match_in_list(result: Path | str, rules: Rules) -> bool:
    """The text is one of the list `expected`."""
    (allowed,) = _strings(rules, "expected")
    return _text(result) in allowed


def is_in_list(result: Path | str, rules: Rules) -> bool:
    """The text contains `expected`."""
    return rules["expected"] in _text(result)


def check_include_exclude(result: Path | str, rules: Rules) -> bool:
    """The text contains each of `include`, and none of `exclude`."""
    include, exclude = _strings(rules, "include", "exclude")
    text = _text(result)
    return all(part in text for part in include) and not any(part in text for part in exclude)


def check_list(result: Path | str, rules: Rules) -> bool:
    """Some line matches each pattern of `expect`, and none matches one of `unexpect`."""
    expect, unexpect = _strings(rules, "expect", "unexpect")
    lines = _text(result).splitlines(keepends=True)

    def found(pattern: str) -> bool:
        return any(re.search(pattern, line) for line in lines)

    return all(map(found, expect)) and not any(map(found, unexpect))


def check_json_settings(result: Path | str, rules: Rules) -> bool:
    """The JSON object contains each pair of `expected`."""
    wanted = rules["expected"].items()
    try:
        settings = json.loads(_text(result))
    except (ValueError, RecursionError):
        return False
    return isinstance(settings, dict) and all(pair in settings.items() for pair in wanted)


def compare_text_file(
    result: Path, expected: Path, ignore_blanks: bool = False, ignore_case: bool = False
) -> bool:
    """Two files are the same. Its options are `ignore_blanks` and `ignore_case`."""

    def plain(file: Path) -> str:
        text = " ".join(_text(file).split()) if ignore_blanks else _text(file)
        return text.lower() if ignore_case else text

    return plain(result) == plain(expected)


def compare_csv(
    result: Path, expected: Path, strict: bool = True, ignore_case: bool = False
) -> bool:
    """Two files have the same lines. Its options are `strict` and `ignore_case`."""

    def lines(file: Path) -> list[str]:
        text = _text(file).lower() if ignore_case else _text(file)
        return [line if strict else line.strip() for line in text.splitlines()]

    return lines(result) == lines(expected)


METRICS: dict[str, Callable[..., bool]] = {
    "check_include_exclude": check_include_exclude,
    "check_json_settings": check_json_settings,
    "check_list": check_list,
    "compare_csv": compare_csv,
    "compare_text_file": compare_text_file,
    "exact_match": exact_match,
    "is_in_list": is_in_list,
    "match_in_list": match_in_list,
}
