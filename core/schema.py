"""The JSON Schema that a user gives for a run's answer. Nothing that it names is ever fetched."""

import json
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jsonschema_rs import ValidationError, Validator

Schema = dict[str, Any]
#: Characters in an output schema. The closing audit is shown all of it.
MAX_SCHEMA = 20_000
MOST_FAULTS = 5
SHAPING = set(
    "type properties required items prefixItems enum const $ref anyOf oneOf allOf".split()
)


def checked_schema(schema: Schema) -> Schema:
    """Raises `ValueError` for one that no answer could be checked against."""
    from jsonschema_rs import ValidationError

    try:
        text = json.dumps(schema, allow_nan=False, ensure_ascii=False)
        if len(text) > MAX_SCHEMA:
            raise ValueError(f"it is over {MAX_SCHEMA:,} characters")
        _validator(text)
    except (TypeError, RecursionError) as error:
        raise ValueError(f"it is not JSON: {error}") from error
    except ValidationError as error:
        raise ValueError(f"it is no whole JSON Schema: at {_in_words(error)}") from error
    if schema and not SHAPING & schema.keys():  # An example, or an API's wrapper around a schema.
        raise ValueError(
            'any answer would fit it. Give the schema itself, with a "type" at its top'
        )
    return schema


def faults(data: Any, schema: Schema) -> list[str]:
    """The first few ways in which `data` does not fit."""
    try:
        json.dumps(data, allow_nan=False)
        errors = _validator(json.dumps(schema, ensure_ascii=False)).iter_errors(data)
        return [_in_words(error) for error in islice(errors, MOST_FAULTS)]
    except (ValueError, RecursionError) as error:
        return [str(error)]


def unquoted(data: Any, schema: Schema) -> Any:
    """Some servers and agent programs pass on an argument with no one type only as a string."""
    if isinstance(data, str) and faults(data, schema):
        with suppress(ValueError, RecursionError):
            return json.loads(data)
    return data


@lru_cache
def _validator(text: str) -> "Validator":
    """A run's options are read again for each look at it."""
    from jsonschema_rs import validator_for

    schema = json.loads(text, object_hook=_with_null)
    return validator_for(schema, validate_formats=True, offline=True)


def _with_null(part: Schema) -> Schema:
    """OpenAPI's `nullable`, which JSON Schema would pass over."""
    if part.get("nullable") is not True:
        return part
    if isinstance(part.get("type"), str) and "enum" not in part:
        return part | {"type": [part["type"], "null"]}
    return {"anyOf": [part, {"type": "null"}]}


def _in_words(error: "ValidationError") -> str:
    place = "".join(f"[{it}]" if isinstance(it, int) else f".{it}" for it in error.instance_path)
    # The reason why no alternative fits is what the writer needs.
    branches = getattr(error.kind, "context", None) or []
    reasons = [_in_words(branch[0]) for branch in branches[:3] if branch]
    return " or ".join(reasons) or f"${place}: {error.message[-300:]}"
