"""A temporary home and a scripted provider, so that no benchmark reaches a real model."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp
from unittest.mock import patch

from longdesk.agent.scripted import Script, ScriptedServer
from longdesk.vm.isolation.disks import remove_tree


@contextmanager
def scripted_home(script: Script) -> Iterator[Path]:
    home = Path(mkdtemp(prefix="longdesk-"))
    try:
        with ScriptedServer(script, keep_requests=False) as server:
            own = {"PATH": os.environ["PATH"], "HOME": str(home), "LONGDESK_HOME": str(home)}
            with patch.dict(os.environ, own | server.environment(), clear=True):
                yield home
    finally:
        remove_tree(home)
