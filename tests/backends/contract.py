"""What every backend must do.

To join, subclass `BackendContract` as `TestSomething` and give it an `adapter` fixture whose model
is `server`. A backend that gets its moves in another way overrides the `play` fixture.
"""

import threading

import pytest

from longdesk.agent.episode import Budget, EpisodeEnded
from longdesk.agent.scripted import Reply, ToolCall
from longdesk.core.errors import BudgetExhausted, Stopped, ToolError
from tests.support.episodes import (
    BRIEF,
    PROMPT,
    REPORT,
    Screen,
    Shell,
    bash,
    click,
    make_episode,
    recorded,
    shade_of,
)


def by_turn(turns):
    """A script that plays each list of calls as one turn, and then only talks."""

    def script(request):
        if request.role is None or request.turn >= len(turns):
            return Reply(text="Nothing more to do.")
        return Reply(turns[request.turn])

    return script


class EpisodeContract:
    """Holds for a backend however it gets its moves."""

    @pytest.fixture
    def play(self, adapter, server):
        def play(episode, *turns):
            server.script = by_turn(turns)
            adapter.run(episode)

        return play

    def test_the_closing_call_is_the_result(self, play, tmp_path):
        episode = make_episode(tmp_path / "run", shell := Shell())
        play(episode, [bash("écho 'a' \"b\"\n合計")], [REPORT])
        assert shell.done == ["écho 'a' \"b\"\n合計"]
        assert episode.result.summary == "All done."

    def test_the_calls_of_a_turn_run_in_order(self, play, tmp_path):
        episode = make_episode(tmp_path / "run", screen := Screen())
        play(episode, [click(x, 5) for x in range(6)], [REPORT])
        assert screen.done == [(x, 5) for x in range(6)]

    def test_a_failed_call_does_not_end_the_episode(self, play, tmp_path):
        episode = make_episode(tmp_path / "run", shell := Shell())
        play(episode, [bash("false")], [bash("true")], [REPORT])
        assert shell.done == ["false", "true"]
        assert episode.finished

    def test_a_refused_closing_call_can_be_corrected(self, play, tmp_path):
        def vet(report):
            if report.summary == "Lies.":
                raise ToolError("Be honest.")

        episode = make_episode(tmp_path / "run", Shell(), vet=vet)
        play(episode, [ToolCall("report", {"summary": "Lies."})], [REPORT])
        assert episode.result.summary == "All done."

    def test_only_the_roles_own_tools_run(self, play, tmp_path):
        episode = make_episode(tmp_path / "run", screen := Screen())
        play(episode, [bash(f"touch {tmp_path}/escaped")], [click()], [REPORT])
        assert screen.done == [(10, 20)]
        assert not (tmp_path / "escaped").exists()

    def test_nothing_runs_after_the_closing_call(self, play, tmp_path):
        episode = make_episode(tmp_path / "run", shell := Shell())
        play(episode, [REPORT, bash("late")], [bash("later")])
        assert episode.finished
        assert shell.done == []

    def test_a_stop_ends_it_before_the_next_call(self, play, tmp_path):
        shell = Shell()

        def check_stop():
            if shell.done:
                raise Stopped

        episode = make_episode(tmp_path / "run", shell, Budget(300, check_stop))
        with pytest.raises(Stopped):
            play(episode, [bash("first")], [bash("second")], [REPORT])
        assert shell.done == ["first"]

    def test_a_spent_budget_buys_nothing(self, play, server, tmp_path):
        def spent():
            raise BudgetExhausted("The cap is reached.")

        episode = make_episode(
            tmp_path / "run", shell := Shell(), Budget(300, before_request=spent)
        )
        with pytest.raises(BudgetExhausted):
            play(episode, [bash("true")], [REPORT])
        assert (shell.done, server.requests) == ([], [])

    def test_what_it_used_is_in_the_journal(self, play, tmp_path):
        episode = make_episode(tmp_path / "run", Shell())
        play(episode, [bash("true")], [REPORT])
        replies = recorded(episode, "model_replied")
        assert sum(reply.usage.requests for reply in replies) == episode.usage.requests > 0


class BackendContract(EpisodeContract):
    """Holds too for a backend that talks to a model."""

    @pytest.fixture(autouse=True)
    def keeps_the_apis_rules(self, server):
        yield
        assert [why for why in server.refusals if "/v1/responses" not in why] == []

    def test_checking_asks_the_model_nothing(self, adapter, server):
        adapter.check()
        assert server.requests == []

    def test_the_model_gets_the_prompt_the_brief_and_the_tools(self, play, server, tmp_path):
        play(make_episode(tmp_path / "run", Shell()), [REPORT])
        first = next(request for request in server.requests if request.role)
        assert PROMPT.strip() in first.system
        assert BRIEF in first.brief
        assert {"bash", "report"} <= set(first.tool_names)

    def test_the_model_gets_results_and_errors(self, play, server, tmp_path):
        play(make_episode(tmp_path / "run", Shell()), [bash("ls")], [bash("false")], [REPORT])
        worked, failed = (
            request.results[0]
            for request in server.requests
            if request.results[:1] and request.turn < 3
        )
        assert "ran ls" in worked.text
        assert "exit code 1" in failed.text

    def test_the_model_sees_each_screenshot_at_its_true_size(self, play, server, tmp_path):
        play(make_episode(tmp_path / "run", Screen()), [click(1, 1)], [click(2, 2)], [REPORT])
        requests = {request.turn: request for request in server.requests if request.role}
        shots = [
            requests[0].brief_images[-1],
            *(requests[n].results[-1].images[-1] for n in (1, 2)),
        ]
        assert [(shade_of(it), it.width, it.height) for it in shots] == [
            (shade, 1280, 800) for shade in range(3)
        ]

    def test_each_episode_starts_afresh(self, play, server, tmp_path):
        play(make_episode(tmp_path / "one", Shell()), [bash("a-private-word")], [REPORT])
        server.requests.clear()
        play(make_episode(tmp_path / "two", Shell()), [REPORT])
        assert server.requests
        assert not any("a-private-word" in str(request.body) for request in server.requests)

    def test_tokens_are_counted(self, play, tmp_path):
        episode = make_episode(tmp_path / "run", Shell())
        play(episode, [bash("true")], [REPORT])
        assert episode.usage.tokens > len(PROMPT) / 4
        assert episode.usage.output_tokens > 0
        assert episode.usage.cost_usd != 0

    def test_talk_without_the_closing_call_is_no_result(self, play, tmp_path):
        episode = make_episode(tmp_path / "run", Shell())
        with pytest.raises(EpisodeEnded):
            play(episode)
        assert episode.result is None

    def test_a_stop_does_not_wait_for_the_model(self, adapter, server, tmp_path):
        asked = threading.Event()

        def script(request):
            asked.set()
            return Reply([REPORT], delay=3600)

        def check_stop():
            if asked.is_set():
                raise Stopped

        server.script = script
        with pytest.raises(Stopped):
            adapter.run(make_episode(tmp_path / "run", Shell(), Budget(3600, check_stop)))

    def test_a_slow_model_runs_out_of_time(self, adapter, server, tmp_path):
        server.script = lambda request: Reply([REPORT], delay=3600)
        with pytest.raises(EpisodeEnded) as ended:
            adapter.run(make_episode(tmp_path / "run", Shell(), Budget(0.3)))
        assert ended.value.ending == "timeout"
