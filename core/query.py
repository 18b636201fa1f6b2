"""A question put to files in SQL. The harness can put it again with no model."""

from typing import Annotated

from pydantic import BeforeValidator, Field
from pydantic.json_schema import SkipJsonSchema

from longdesk.core.tool import Params

ORIGINAL = "original"
#: Characters in one SQL query over files.
MAX_SQL = 8000
#: Further files that one query may join to its first.
MAX_ALSO = 200
Version = Annotated[str, BeforeValidator(lambda given: str(given) if type(given) is int else given)]
"""`ORIGINAL`, or the number of the round that left it. Empty for the present."""


class Query(Params):
    path: str
    sql: str = Field(max_length=MAX_SQL)
    also: list[str] = Field(default_factory=list, max_length=MAX_ALSO)
    version: Version = ""
    encoding: SkipJsonSchema[str | None] = None


def when(version: str) -> str:
    return "at first" if version == ORIGINAL else f"after round {version}"
