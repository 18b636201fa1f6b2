"""The process that parses one untrusted file. Its job and its answer are in its working folder."""

import base64
import json
import os
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from longdesk.auditors.documents.document import Source
from longdesk.auditors.documents.excerpt import excerpt
from longdesk.auditors.documents.hiding import read_without_secrets
from longdesk.auditors.documents.limits import MB
from longdesk.auditors.documents.request import ReadRequest
from longdesk.core.errors import ToolError
from longdesk.core.secrets import Secrets
from longdesk.core.vision import Vision


def answer(job: dict[str, Any]) -> dict[str, Any]:
    request = ReadRequest(**job["request"])
    wal = Path(job["path"] + "-wal") if job["wal"] else None
    vision, secrets = Vision(**job["vision"]), Secrets(json.loads(os.environ["HIDDEN"]))
    source = Source(Path(job["path"]), job["name"], request, vision, wal, secrets=secrets)
    try:
        return asdict(excerpt(read_without_secrets(source), request, job["limit"]))
    except ToolError as error:
        return {"refusal": str(error)}
    except MemoryError:
        return {"refusal": f"it needs more than the limit of {job['memory'] // MB} MB of memory"}
    except Exception as error:  # noqa: BLE001  (parsers raise anything at a damaged file)
        cause = str(error).replace(job["path"], job["name"])[:300]
        return {"refusal": f"it is corrupt ({type(error).__name__}: {cause})"}


def cap_resources(job: dict[str, Any]) -> None:
    import resource

    for kind, caps in (
        (resource.RLIMIT_CPU, (job["cpu_s"], job["cpu_s"] + 2)),
        (resource.RLIMIT_AS, (job["memory"], job["memory"])),
        (resource.RLIMIT_CORE, (0, 0)),
    ):
        with suppress(ValueError):  # the host's own cap is lower
            resource.setrlimit(kind, caps)


def main() -> None:
    job = json.loads(Path("job.json").read_bytes())
    if sys.platform != "win32":
        cap_resources(job)
    text = json.dumps(answer(job), default=lambda data: base64.b64encode(data).decode())
    Path("answer.json").write_text(text)


if __name__ == "__main__":
    main()
