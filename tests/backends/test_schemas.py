from typing import Annotated, Literal

from pydantic import Field

from longdesk.agent.backends.schemas import plain_schema
from longdesk.core.tool import Params


class Note(Params):
    title: str


class Everything(Params):
    """Said once, as the tool's description."""

    point: tuple[int, int] | None = None
    """Where."""
    note: Note | None = None
    window: int | str | None = None
    required_null: int | None


class Bounded(Params):
    kind: Literal["only"]
    names: list[Annotated[str, Field(pattern=r"^[\w.-]+$", max_length=100_000)]] = Field(
        max_length=5000
    )


def test_nothing_is_sent_that_a_grammar_refuses_or_ollama_drops():
    assert plain_schema(Bounded)["properties"] == {
        "kind": {"type": "string", "enum": ["only"]},
        "names": {"type": "array", "items": {"type": "string"}, "description": "At most 5000."},
    }


def test_a_schema_is_written_out_plainly():
    note = {"properties": {"title": {"type": "string"}}, "required": ["title"]}
    pair = {"type": "array", "items": {"type": "integer"}, "minItems": 2, "maxItems": 2}
    assert plain_schema(Everything) == {
        "type": "object",
        "required": ["required_null"],
        "properties": {
            "point": pair | {"description": "Where."},
            "note": note | {"type": "object"},
            "window": {"anyOf": [{"type": "integer"}, {"type": "string"}]},
            "required_null": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
        },
    }
