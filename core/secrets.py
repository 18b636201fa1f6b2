"""Values that executors may use by name but that no model or record may hold."""

import base64
import json
import re
from collections.abc import Mapping
from urllib.parse import quote, quote_plus


def placeholder(name: str) -> str:
    """The shell's own syntax, so that there the value is a variable and never command text."""
    return "${" + name + "}"


def _spellings(value: str) -> set[str]:
    encoded = [base64.b64encode(text.encode()).decode() for text in (value, value + "\n")]
    return {value, quote(value, safe=""), quote_plus(value), json.dumps(value)[1:-1], *encoded}


def _replace_all(text: str, replacements: Mapping[str, str]) -> str:
    if not replacements:
        return text
    pattern = "|".join(map(re.escape, sorted(replacements, key=len, reverse=True)))
    return re.sub(pattern, lambda match: replacements[match[0]], text)


class Secrets:
    def __init__(self, values: Mapping[str, str] | None = None) -> None:
        self.values = dict(values or {})
        self._revealed = {placeholder(name): value for name, value in self.values.items()}
        self.hidden = {
            spelling: mark
            for mark, value in self._revealed.items()
            for spelling in (mark, *_spellings(value))
        }

    def reveal(self, text: str) -> str:
        return _replace_all(text, self._revealed)

    def hide(self, text: str) -> str:
        return _replace_all(text, self.hidden)
