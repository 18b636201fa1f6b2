import pytest

from tests.agents.programs import run_isolated


@pytest.mark.slow
@pytest.mark.timeout(1200)
@pytest.mark.parametrize("program", ["claude", "codex"])
@pytest.mark.parametrize("checks", ["contract", "confinement", "failures", "rounds"])
def test_the_real_program(checks, program):
    module = f"tests/agents/isolated/check_{checks}.py"
    done = run_isolated(module, "-k", program, "-q", "--tb=short", capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
