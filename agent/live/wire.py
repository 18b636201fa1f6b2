"""What passes between a page and the process that holds a run."""

import struct
from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter

SOCKET_NAME = "screen.sock"
# Whether a message is text, and its size.
HEADER = struct.Struct("!?I")
# The screen's width and height, then the left and top of the picture that follows.
PATCH = struct.Struct("!4H")
Pixel = Annotated[int, Field(ge=0, lt=2**15)]


class Command(BaseModel):
    type: Literal["next", "take_over", "hand_back"]


class Move(BaseModel):
    type: Literal["move"]
    x: Pixel
    y: Pixel


class Button(BaseModel):
    type: Literal["button"]
    button: Annotated[int, Field(ge=1, le=7)]
    down: bool


class Key(BaseModel):
    type: Literal["key"]
    key: Annotated[str, Field(min_length=1, max_length=30)]
    down: bool


class Text(BaseModel):
    type: Literal["text"]
    text: Annotated[str, Field(max_length=2000)]


Input = Move | Button | Key | Text
FROM_PAGE: TypeAdapter[Command | Input] = TypeAdapter(
    Annotated[Command | Input, Field(discriminator="type")]
)


class Control(BaseModel):
    control: Literal["none", "asked", "yours"]
    problem: str = ""


def packed(message: str | bytes) -> bytes:
    data = message.encode() if isinstance(message, str) else message
    return HEADER.pack(isinstance(message, str), len(data)) + data
