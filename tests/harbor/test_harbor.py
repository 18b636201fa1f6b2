import os

import pytest

from longdesk.agent.harbor.settings import run_options
from tests.support.harbor import harbor_python
from tests.support.isolation import findings_of


@pytest.fixture(scope="module")
def found(harbor_variables, tmp_path_factory):
    command = [harbor_python(), "-m", "tests.harbor.trials"]
    return findings_of(command, tmp_path_factory.mktemp("harbor"), os.environ | harbor_variables)


@pytest.mark.optional
def test_trials_under_the_real_harbor(found):
    """One test, so that the trials are not run once more by each worker of pytest."""
    whole = found["whole"]
    result, used = whole["result"], whole["result"]["agent_result"]
    assert result["exception_info"] is None
    assert result["verifier_result"]["rewards"] == {"reward": 1}, whole["verifier"]
    assert (result["agent_info"]["name"], used["metadata"]["status"]) == ("longdesk", "done")
    assert sum(each["requests"] for each in used["metadata"]["usage"].values()) == whole["requests"]
    assert used["n_input_tokens"] == whole["totals"]["total_prompt_tokens"] > used["n_cache_tokens"]
    assert used["n_output_tokens"] == whole["totals"]["total_completion_tokens"] > 0
    assert used["cost_usd"] == pytest.approx(whole["totals"]["total_cost_usd"])
    assert used["cost_usd"] > 0

    cut = found["cut short"]
    assert (cut["cancelled"], cut["context"]["metadata"]["status"]) == (True, "stopped")
    assert cut["context"]["n_output_tokens"] > 0 and cut["steps"] > 1
    assert (cut["left running"], cut["followed the link"]) == ("", False)

    assert "Python 3.9" in found["without python"]
    misspelt, misplaced, right = found["refusals"]
    assert "'max_round'" in misspelt and "machine" in misplaced and not right


@pytest.mark.parametrize(
    ("harbors", "ours"),
    [
        ("anthropic/claude-opus-5-6", "anthropic:claude-opus-5-6"),
        ("openai/Qwen/Qwen3-32B", "openai:Qwen/Qwen3-32B"),
        ("openai:Qwen/Qwen3-32B", "openai:Qwen/Qwen3-32B"),
        ("claude-code", "claude-code"),
    ],
)
def test_a_model_may_be_named_either_way(harbors, ours):
    options = run_options(harbors, {"auditor_model": harbors})
    assert (options.model, options.auditor_model) == (ours, ours)


def test_a_machine_in_the_users_own_settings_is_not_used(monkeypatch):
    monkeypatch.setenv("LONGDESK_MACHINE", "local")
    assert run_options(None, {}).machine == "harbor"
