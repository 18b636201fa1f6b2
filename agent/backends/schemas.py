"""Tool schemas in the plain form that every provider and chat template can read."""

import json
from contextlib import suppress
from typing import Any

from pydantic import BaseModel

from longdesk.core.tool import Tool

Json = dict[str, Any]
LEFT_OUT = (
    "title $ref $defs prefixItems discriminator minLength maxLength pattern "
    "exclusiveMinimum exclusiveMaximum"
).split()
LEFT_OUT_IF_EMPTY = ("default", "additionalProperties")
"""Every request pays for a schema. A call that breaks a rule left out here is told that rule."""
_KNOWN: dict[type[BaseModel], Json] = {}


def json_object(text: str | bytes) -> Json | None:
    with suppress(ValueError):
        if isinstance(value := json.loads(text), dict):
            return value
    return None


def described(tool: Tool[Any], schema_key: str = "parameters") -> Json:
    schema = plain_schema(tool.params)
    return {"name": tool.name, "description": tool.description, schema_key: schema}


def plain_schema(params: type[BaseModel]) -> Json:
    """References written out, tuples as arrays, no nulls, no titles. Callers must not change it."""
    if params not in _KNOWN:
        schema = params.model_json_schema()
        schema.pop("description", None)  # it is the tool's own description
        _KNOWN[params] = _simplified(schema, schema.get("$defs", {}))
    return _KNOWN[params]


def _simplified(schema: Json, definitions: Json) -> Json:
    schema = _without_null(schema)
    if reference := schema.get("$ref"):
        schema = {**definitions[reference.rpartition("/")[2]], **schema}
    plain = {
        key: value
        for key, value in schema.items()
        if key not in LEFT_OUT and (value or key not in LEFT_OUT_IF_EMPTY)
    }
    # In words, since llama.cpp's grammars refuse large bounds, which multiply.
    if "maxItems" in plain and plain["maxItems"] != plain.get("minItems"):
        bound = f"At most {plain.pop('maxItems')}."
        plain["description"] = f"{plain.get('description', '')} {bound}".lstrip()
    if "const" in plain:
        plain["enum"] = [plain.pop("const")]  # Ollama would drop it
    if members := schema.get("prefixItems"):
        alike = all(member == members[0] for member in members)
        plain["items"] = members[0] if alike else {"anyOf": members}
    for key, value in plain.items():
        if key == "properties":
            plain[key] = {name: _simplified(part, definitions) for name, part in value.items()}
        elif key in ("anyOf", "oneOf", "allOf"):
            plain[key] = [_simplified(part, definitions) for part in value]
        elif key in ("items", "additionalProperties") and isinstance(value, dict):
            plain[key] = _simplified(value, definitions)
    return plain


def _without_null(schema: Json) -> Json:
    """Leaving an optional argument out says the same, and some call parsers need one `type`."""
    if "anyOf" not in schema or schema.get("default", ...) is not None:
        return schema
    kinds = [kind for kind in schema["anyOf"] if kind != {"type": "null"}]
    rest = {key: value for key, value in schema.items() if key not in ("anyOf", "default")}
    return (kinds[0] if len(kinds) == 1 else {"anyOf": kinds}) | rest
