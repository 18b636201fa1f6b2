"""C libraries that a Wayland desktop has in any case."""

from __future__ import annotations

import ctypes
from functools import cache
from typing import Any

from ...operations import Refusal

TYPES = {"p": ctypes.c_void_p, "i": ctypes.c_int32, "u": ctypes.c_uint32, "v": None}


@cache
def library(file: str, package: str, functions: str) -> Any:
    """Each of `functions` is `name:` and the letters of its result and its arguments."""
    try:
        loaded = ctypes.CDLL(file)
    except OSError as error:
        raise Refusal(f"The screen needs {file}. Install the package {package}.") from error
    for name, _, letters in (word.partition(":") for word in functions.split()):
        function = getattr(loaded, name)
        function.restype, *arguments = (TYPES[letter] for letter in letters)
        function.argtypes = arguments
    return loaded
