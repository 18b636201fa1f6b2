"""A JSON Schema as tables: one for its fields, and one for each type that those name."""

import json
from collections.abc import Collection
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode

from scripts.reference.markdown import Blocks, code, joined, prose, table
from scripts.reference.notes import field_notes

Schema = dict[str, Any]
WORDS = {"string": "text", "integer": "whole number", "boolean": "true or false"}
UNBOUNDED = 2**53
BOUNDS = {
    "minimum": "from {:,}",
    "exclusiveMinimum": "above {:,}",
    "maximum": "up to {:,}",
    "maxLength": "up to {:,} characters",
    "maxItems": "at most {:,}",
}


class _WithNotes(GenerateJsonSchema):
    def model_schema(self, schema: Any) -> Schema:
        return self._noted(super().model_schema(schema), schema["cls"])

    def dataclass_schema(self, schema: Any) -> Schema:
        return self._noted(super().dataclass_schema(schema), schema["cls"])

    def _noted(self, made: Schema, kind: type) -> Schema:
        fields = made.get("properties", {})
        for name, note in field_notes(kind).items():
            fields.get(name, {}).setdefault("description", note)
        return made


def schema_of(kind: type, mode: JsonSchemaMode = "validation") -> Schema:
    return TypeAdapter(kind).json_schema(schema_generator=_WithNotes, mode=mode)


class Tables:
    """For one page. It remembers the types that were named, to show each of them once."""

    def __init__(self, *, defaults: bool = True) -> None:
        self._defaults = defaults
        self._known: dict[str, Schema] = {}
        self._named: list[str] = []

    def learn(self, definitions: dict[str, Schema]) -> None:
        self._known |= definitions

    def fields(self, schema: Schema, without: Collection[str] = ()) -> str:
        self.learn(schema.get("$defs", {}))
        rows = [
            [
                code(name),
                self.kind(field),
                _default(field, name in schema.get("required", ())) * self._defaults,
                prose(field.get("description")),
            ]
            for name, field in schema.get("properties", {}).items()
            if name not in without
        ]
        return table(["Field", "Type", "Default", "Meaning"], rows)

    def described(self, schema: Schema, without: Collection[str] = ()) -> str:
        return joined([prose(schema.get("description")), self.fields(schema, without)])

    def named_types(self) -> Blocks:
        yield "## Types" if self._named else ""
        for name in self._named:  # It grows, as one type names another.
            yield f"### Type {_short(name)}"
            yield self.described(self._known[name])

    def kind(self, schema: Schema) -> str:
        if name := schema.get("$ref", "").rpartition("/")[2]:
            if "properties" not in self._known[name]:
                return self.kind(self._known[name])
            self._named += [name] * (name not in self._named)
            return f"[{_short(name)}](#type-{_short(name).lower()})"
        if choices := schema.get("anyOf") or schema.get("oneOf"):
            return " or ".join(dict.fromkeys(map(self.kind, choices)))
        if "enum" in schema or "const" in schema:
            return code(*map(json.dumps, schema.get("enum") or [schema["const"]]))
        if "prefixItems" in schema:
            return f"[{', '.join(map(self.kind, schema['prefixItems']))}]"
        word = WORDS.get(schema.get("type", ""), schema.get("type", "anything"))
        if schema.get("items"):
            item = self.kind(schema["items"])
            word = f"list of ({item})" if "anyOf" in schema["items"] else f"list of {item}"
        for values in (
            schema.get("additionalProperties"),
            *schema.get("patternProperties", {}).values(),
        ):
            if values and isinstance(values, dict):
                word = f"{self.kind(values)}, by name"
        bounds = [
            text.format(_whole(schema[key]))
            for key, text in BOUNDS.items()
            if schema.get(key, UNBOUNDED) < UNBOUNDED
        ]
        return f"{word} ({', '.join(bounds)})" if bounds else str(word)


def _short(name: str) -> str:
    """Pydantic puts the module before a name that two types share."""
    return "-".join(name.split("__")[-2:])


def _whole(number: float) -> float:
    return int(number) if number == int(number) else number


def _default(field: Schema, required: bool) -> str:
    if required:
        return "required"
    default = field.get("default")
    if default in (None, "", []) or isinstance(default, dict):
        return ""
    return code(json.dumps(default, ensure_ascii=False))
