import importlib.metadata

import pytest

from tests.support.engine import docker_socket
from tests.support.harbor import ROOT, build_image, docker_clients


@pytest.fixture(scope="package")
def harbor_variables(no_real_models, tmp_path_factory):
    """With these, Harbor's Python finds this longdesk, and Docker's clients a real engine."""
    library, docker = tmp_path_factory.mktemp("library"), tmp_path_factory.mktemp("docker")
    (library / "longdesk").mkdir()
    for name in ("agent", "auditors", "core", "documents", "executors", "vm"):
        (library / "longdesk" / name).symlink_to(ROOT / name)
    (library / "longdesk.dist-info").mkdir()
    metadata = f"Name: longdesk\nVersion: {importlib.metadata.version('longdesk')}\n"
    (library / "longdesk.dist-info/METADATA").write_text(metadata)
    build_image()
    with docker_socket() as engine:
        yield {
            **engine,
            **docker_clients(docker),
            "PYTHONPATH": f"{library}:{ROOT}",
            "TMPDIR": str(tmp_path_factory.mktemp("t")),
            "HARBOR_TELEMETRY": "0",
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        }
