"""The process that parses untrusted files. Its job and its answer are in its working folder."""

import json
import os
import pickle
import re
from base64 import b64encode
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from longdesk.core.errors import ToolError
from longdesk.core.processes import cap_resources
from longdesk.core.secrets import Secrets
from longdesk.documents.limits import MB

HOST_PATH = r"""(?<![\w.])(/[^\s'"]+/|[A-Z]:\\[^'"]+\\)"""


def answer(function: str, arguments: tuple[Any, ...], secrets: Secrets, memory: int) -> Any:
    try:
        return {"result": resolve_name(function)(*arguments, secrets=secrets)}
    except ToolError as error:
        return {"refusal": secrets.hide(str(error))}
    except MemoryError:
        return {"refusal": f"it needs more than the limit of {memory // MB} MB of memory"}
    except Exception as error:  # noqa: BLE001  (parsers raise anything at a damaged file)
        cause = re.sub(HOST_PATH, "", secrets.hide(str(error)))[:300]
        return {"refusal": f"it is corrupt ({type(error).__name__}: {cause})"}


def main() -> None:
    function, arguments, cpu_s, memory = pickle.loads(Path("job").read_bytes())
    secrets = Secrets(json.loads(os.environ.pop("HIDDEN")))
    cap_resources(cpu_s, memory)
    found = answer(function, arguments, secrets, memory)
    with open("answer.json", "w", encoding="ascii") as file:
        json.dump(found, file, default=lambda raw: b64encode(raw).decode())


if __name__ == "__main__":
    main()
