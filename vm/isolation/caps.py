"""The caps that the user has chosen. `guest/warden/caps.py` has the defaults."""

from typing import Annotated

from pydantic import ByteSize, Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from longdesk.core.errors import UsageError

Size = Annotated[ByteSize, Field(ge=16 * 2**20)]


class CapSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="LONGDESK_SANDBOX_", env_ignore_empty=True)

    processes: Annotated[int, Field(ge=64)] | None = None
    memory: Size | None = None
    disk: Size | None = None
    file: Size | None = None
    reserve: Size | None = None


def read_settings() -> dict[str, int]:
    try:
        return CapSettings().model_dump(exclude_none=True)
    except ValidationError as error:
        fault = error.errors()[0]
        name = f"LONGDESK_SANDBOX_{str(fault['loc'][0]).upper()}"
        raise UsageError(f"{name} cannot be {fault['input']!r}: {fault['msg']}.") from error
