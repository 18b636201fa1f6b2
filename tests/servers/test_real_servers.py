"""Runs the checks in `isolated/` against others' servers, where they can reach nothing.

They show that the two sides understand each other, and are no score. Each takes some minutes.
"""

import pytest

from tests.agents.programs import run_isolated
from tests.servers.installing import gateway, local_servers

pytestmark = [pytest.mark.optional, pytest.mark.slow, pytest.mark.timeout(7200)]


@pytest.mark.parametrize("name", ["llamacpp", "ollama", "litellm"])
def test_the_real_server(name):
    programs = (gateway if name == "litellm" else local_servers)() / "bin"
    chosen = ("tests/servers/isolated", "-k", name, "--timeout=3600")
    assert (
        run_isolated(
            programs, *chosen, "-v", "-rP", "--show-capture=stdout", "--tb=short"
        ).returncode
        == 0
    )
