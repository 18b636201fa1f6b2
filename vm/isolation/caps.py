"""The caps that the user has chosen. `guest/warden/caps.py` has the defaults."""

from typing import Annotated

from pydantic import ByteSize, Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from longdesk.core.errors import UsageError

Size = Annotated[ByteSize, Field(ge=16 * 2**20)]


class CapSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="LONGDESK_SANDBOX_", env_ignore_empty=True)

    processes: Annotated[int, Field(ge=64)] | None = None
    """Processes and threads. By default 128 for each core, from 2,048 up to 8,192."""
    memory: Size | None = None
    """By default 8 GiB or a quarter of the host's if that is more, but at most half of it."""
    disk: Size | None = None
    """Growth of the disk, such as `40GiB`. By default a quarter of the free room, up to 16 GiB."""
    file: Size | None = None
    """The size of one file. By default half of the free room."""
    reserve: Size | None = None
    """What stays free on the host's disk. By default 2 GiB, or less on a nearly full one."""


def read_settings() -> dict[str, int]:
    try:
        return CapSettings().model_dump(exclude_none=True)
    except ValidationError as error:
        fault = error.errors()[0]
        name = f"LONGDESK_SANDBOX_{str(fault['loc'][0]).upper()}"
        raise UsageError(f"{name} cannot be {fault['input']!r}: {fault['msg']}.") from error
