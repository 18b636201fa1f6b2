"""Two tasks of our suite as models really played them, through the manual backend."""

import json
from pathlib import Path

import pytest

from tests.loop.conftest import longdesk


@pytest.mark.slow
@pytest.mark.parametrize("task", ["live_price_list", "expense_claim"])
def test_a_model_played_run_still_ends_done_with_full_marks(task, tmp_path):
    model = f"replay:{Path(__file__).with_name(task)}.jsonl"
    done = longdesk("jobs", "run", "suite", "--id", task, "--model", model, "--results", tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    (score,) = tmp_path.rglob("result.txt")
    (run,) = json.loads(longdesk("runs", "--json").stdout)
    assert (run["status"], float(score.read_text())) == ("done", pytest.approx(1))
