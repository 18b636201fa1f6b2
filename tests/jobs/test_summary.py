import csv
import io
import json

import pytest

from longdesk.agent.jobs.results import registry
from longdesk.agent.jobs.results.folder import Manifest, Planned, ResultsFolder
from longdesk.agent.jobs.results.report import write_summaries
from longdesk.agent.jobs.results.result import JobResult
from longdesk.agent.jobs.results.statistics import paired_interval, sign_test, wilson_interval
from longdesk.agent.jobs.results.summary import Comparison, Summary
from longdesk.core.errors import UsageError
from longdesk.core.usage import Usage
from tests.support.jobs import longdesk


def manifest(ids, repeats=1, digest="d", model="anthropic:m", **settings):
    tasks = [Planned(domain="os", id=id, repeats=repeats, digest=digest) for id in ids]
    return Manifest(agent="longdesk", model=model, settings=settings, tasks=tasks)


def batch(path, scores, **fields):
    """A score that is text is an error, and None a job that has not run."""
    with ResultsFolder.hold(path, manifest(scores, len(next(iter(scores.values()))))) as results:
        for id, attempts in scores.items():
            for repeat, score in enumerate(attempts, 1):
                told = {"domain": "os", "id": id, "repeat": repeat, "status": "done", **fields}
                if isinstance(score, str):
                    results.record(JobResult(state="error", stage="scoring", error=score, **told))
                elif score is not None:
                    results.record(JobResult(state="scored", score=score, **told))
    return results


def test_an_error_counts_against_the_rate_but_is_no_false_done(tmp_path):
    scores = {"a": [1], "b": [0.5], "c": [0], "d": ["broke"], "e": [None]}
    usage = {"cli": Usage(requests=1, output_tokens=10, cost_usd=0.25)}
    total = Summary.of(batch(tmp_path, scores, usage=usage)).total
    assert (total.jobs, total.scored, total.errors, total.unfinished) == (5, 3, 1, 1)
    assert (total.success_rate, total.mean_score) == (0.25, 0.375)
    assert (total.false_done, total.said_done) == (1, 3)
    assert (total.usage["cli"].output_tokens, total.cost_usd) == (40, 1.0)
    written = {file.parent.name: file.read_text() for file in tmp_path.rglob("result.txt")}
    assert written == {"a": "1.0\n", "b": "0.5\n", "c": "0.0\n"}


def test_repeats_do_not_narrow_the_interval(tmp_path):
    once = Summary.of(batch(tmp_path / "once", {"a": [1], "b": [0]})).total
    often = Summary.of(batch(tmp_path / "often", {"a": [1] * 9, "b": [0] * 9})).total
    assert (often.jobs, often.interval) == (18, once.interval)


def test_statistics_match_known_values():
    assert wilson_interval(0.5, 100) == pytest.approx((0.4038, 0.5962), abs=1e-4)
    assert wilson_interval(0, 10) == pytest.approx((0, 0.2775), abs=1e-4)
    assert sign_test(9, 1) == pytest.approx(22 / 1024)
    assert sign_test(0, 0) == 1
    low, high = paired_interval([1, 1, 1])
    assert low < 0 < high


def test_hostile_text_stays_text(tmp_path):
    error = '=HYPERLINK("x")<script>alert(1)</script>\x1b[2J[/bold]'
    write_summaries(batch(tmp_path, {"a": [error]}))
    [row] = csv.DictReader(io.StringIO((tmp_path / "summary.csv").read_text()))
    assert (row["error"], row["score"]) == (f"'{error}", "")
    page = (tmp_path / "summary.html").read_text()
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    shown = longdesk("show", tmp_path).stdout
    assert "[/bold]" in shown
    assert "\x1b" not in shown


def test_comparing_pairs_the_tasks_that_both_finished(tmp_path):
    first = batch(tmp_path / "1", {"a": [0], "b": ["broke"], "c": [1], "d": [1], "e": [1]})
    second = batch(tmp_path / "2", {"a": [1], "b": [1], "c": [0.5], "d": [1], "e": [None]})
    compared = json.loads(longdesk("compare", first.path, second.path, "--json").stdout)
    assert [compared[key] for key in ("tasks", "wins", "losses", "difference")] == [4, 2, 1, 0.25]
    assert compared["left_out"] == ["os/e"]
    assert compared["first"]["total"]["success_rate"] == 0.5
    assert [(c["first"], c["second"]) for c in compared["changes"]] == [(0, 1), (None, 1), (1, 0.5)]
    assert "+25.0" in longdesk("compare", first.path, second.path).stdout
    with pytest.raises(UsageError, match=str(first.path)):
        Comparison.of(first, batch(tmp_path / "3", {"z": [1]}))


@pytest.mark.parametrize(
    ("other", "said"),
    [(manifest("a", model="openai:m"), "anthropic:m"), (manifest("a", digest="x"), "os/a")],
)
def test_unlike_results_are_never_mixed(tmp_path, other, said):
    batch(tmp_path, {"a": [1]})
    with pytest.raises(UsageError, match=said), ResultsFolder.hold(tmp_path, other):
        pass
    assert Summary.of(ResultsFolder.open(tmp_path)).total.passed == 1


def test_a_folder_takes_more_tasks_but_only_one_writer(tmp_path):
    batch(tmp_path, {"a": [1]})
    with ResultsFolder.hold(tmp_path, manifest("b")) as results:
        assert [result.state for result in results.results()] == ["scored", "unfinished"]
        second = ResultsFolder.hold(tmp_path, manifest("b"))
        with pytest.raises(UsageError, match=str(tmp_path)), second:
            pass


def test_other_files_are_not_overwritten(tmp_path):
    (tmp_path / "summary.csv").write_text("mine")
    with pytest.raises(UsageError, match=r"summary\.csv"):
        batch(tmp_path, {"a": [1]})


def test_the_registry_lists_batches_that_still_exist(tmp_path):
    for name in ("kept", "gone"):
        registry.remember(batch(tmp_path / name, {"a": [1]}).path)
    (tmp_path / "gone/batch.json").unlink()
    assert [known.folder.name for known in registry.known_batches()] == ["kept"]
