"""llama.cpp and Ollama, with models that can make a call but could never finish a task.

The large model is asked only where its answer matters. Whether a request is accepted, or cut,
depends on the server and the chat template, so the long prompts go to the small one.
"""

import os
import subprocess
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import httpx2
import pytest

from longdesk.agent.backends import conversation
from longdesk.agent.backends.adapter import ModelChoice
from longdesk.agent.backends.claude import adapter as claude
from longdesk.agent.backends.claude.traits import Traits
from longdesk.agent.backends.registry import load_adapter
from longdesk.agent.cli.doctor.model_trial import Answer, ModelTrial
from longdesk.agent.episode import Budget, Episode, EpisodeEnded
from longdesk.agent.journal import Journal
from longdesk.agent.settings import load_options
from longdesk.core.errors import BudgetExhausted, ProviderError
from longdesk.core.role import Role
from longdesk.core.tool import Toolbox
from longdesk.executors import cli
from longdesk.executors.context import ExecutorContext
from tests.servers.installing import HERE
from tests.servers.rounds import play_every_role
from tests.servers.serving import free_port, serving
from tests.support.episodes import Shell, make_episode, recorded

PATIENCE_S = 1800
NO_GRAMMAR = "failed to parse grammar"
"""llama.cpp only logs this, and then answers with nothing to keep its calls well formed."""
both = pytest.mark.parametrize("backend", ["llamacpp", "ollama"])


@pytest.fixture
def serve(backend, tmp_path):
    """Starts the server with one of the models, and gives the choice that names it."""

    def serve(model, context=8192, reply_tokens=80, stop="<|im_end|>"):
        file = Path(os.environ["LONGDESK_TEST_PROGRAMS"]).with_name(f"{model}.gguf")
        url = f"http://127.0.0.1:{(port := free_port())}"
        if backend == "llamacpp":
            options = {"model": file, "alias": model, "port": port, "ctx-size": context}
            options |= {"n-predict": reply_tokens, "temp": 0, "parallel": 1, "threads": 1}
            options["chat-template-file"] = HERE / "chat.jinja"
            words = [word for name, value in options.items() for word in (f"--{name}", str(value))]
            running.enter_context(serving(["llama-server", *words], f"{url}/health"))
        else:
            settings = {"OLLAMA_HOST": url, "OLLAMA_CONTEXT_LENGTH": str(context)}
            settings |= {"OLLAMA_NO_CLOUD": "1", "HOME": str(tmp_path)}
            running.enter_context(serving(["ollama", "serve"], url, **settings))
            template = (HERE / "chat.gotmpl").read_text()
            (tmp_path / "Modelfile").write_text(
                f'FROM {file}\nTEMPLATE """{template}"""\nPARAMETER num_thread 1\n'
                f"PARAMETER num_predict {reply_tokens}\nPARAMETER top_k 1\n"
                f'PARAMETER stop "{stop}"\n'
            )
            create = ["ollama", "create", model]  # from the file: nothing is pulled
            subprocess.run(create, cwd=tmp_path, env=os.environ | settings, check=True)
        waits = {"silence_seconds": PATIENCE_S, "outage_seconds": 1}
        return ModelChoice(f"{backend}:{model}", base_url=url, **waits)

    with ExitStack() as running:
        yield serve


def play(choice, role, brief, tools, folder, requests):
    """The episode, after it has ended or has had its requests."""

    def count():
        if episode.usage.requests >= requests:
            raise BudgetExhausted

    folder.mkdir()
    episode = Episode(
        role, brief, Toolbox(tools), Budget(PATIENCE_S, before_request=count), Journal(folder)
    )
    adapter = load_adapter(choice)
    adapter.check()
    try:
        adapter.run(episode)
    except BudgetExhausted:
        pass
    except EpisodeEnded as ended:
        assert ended.ending == "truncated"
    return episode


@both
def test_every_roles_real_prompt_and_schemas_are_accepted(
    serve, server, tmp_path, monkeypatch, capfd
):
    episodes, begin = {}, Episode.__init__

    def noted(episode, role, *arguments, **options):
        begin(episode, role, *arguments, **options)
        episodes.setdefault(role.name, episode)

    with monkeypatch.context() as patch:
        patch.setattr(Episode, "__init__", noted)
        play_every_role(server, model="openai:qwen3-vl")
    assert episodes.keys() == {"manager", "gui", "cli", "auditor"}
    choice = serve("small", reply_tokens=4)
    for name, real in episodes.items():
        episode = play(choice, real.role, real.brief, real.tools[:-1], tmp_path / name, 1)
        assert episode.usage.output_tokens > 0 and episode.usage.cost_usd == 0
        assert episode.usage.prompt_tokens > len(real.role.prompt) / 4 + 30 * len(real.tools)
    assert NO_GRAMMAR not in capfd.readouterr().err


@pytest.mark.parametrize("backend", ["llamacpp"])
def test_the_server_would_complain_of_a_schema_that_it_cannot_use(serve, capfd):
    """Or the check above could not fail."""
    choice = serve("small", reply_tokens=1)
    schema = {"type": "object", "properties": {"id": {"type": "string", "pattern": r"^[\w.-]+$"}}}
    tool = {"type": "function", "function": {"name": "f", "description": "", "parameters": schema}}
    body = {"messages": [{"role": "user", "content": "Hi"}], "tools": [tool]}
    httpx2.post(f"{choice.base_url}/v1/chat/completions", json=body, timeout=PATIENCE_S)
    assert NO_GRAMMAR in capfd.readouterr().err


@pytest.mark.parametrize(
    ("backend", "api"), [("llamacpp", "chat"), ("llamacpp", "messages"), ("ollama", "chat")]
)
def test_a_call_goes_out_runs_in_the_sandbox_and_comes_back(
    serve, api, computer, tmp_path, monkeypatch
):
    choice = serve("large")
    if api == "messages":  # each of its requests has a limit, which wins over the server's own
        monkeypatch.setattr(claude, "traits_of", lambda *_, **__: Traits(max_output=80))
        choice = replace(choice, spec="anthropic:large")
    tools = cli.TOOLS(ExecutorContext(computer, "trial")).tools
    prompt = (
        "Do as the user asks by calling your tools. When a function has returned, report its "
        "output word for word."
    )
    role, brief = (
        Role("cli", prompt, "report", Answer),
        ["Run this command with bash: cat note.txt"],
    )
    shell = [tool for tool in tools if tool.name == "bash"]
    shell[0].run(shell[0].params(command="echo The parcel is in locker 7234. > note.txt"))
    episode = play(choice, role, brief, shell, tmp_path / "run", 2)
    (call, *later), replies = recorded(episode, "tool_called"), recorded(episode, "model_replied")
    print(call, later, replies)
    assert call.tool == "bash" and "7234" not in str(call.arguments)
    assert "7234" in recorded(episode, "tool_returned")[0].text
    assert "7234" in replies[1].text + str([each.arguments for each in later])


@pytest.mark.parametrize("backend", ["ollama"])
def test_doctor_tries_it(serve):
    trial = ModelTrial(serve("large"), load_options(manager_timeout=PATIENCE_S))
    found = list(trial.findings(works_screen=True))
    print(*found, sep="\n")
    *_, (_, works, advice), (_, _, spent) = found
    assert not works and "model" in advice.rpartition(". ")[2]  # it cannot see, if it gets so far
    assert "$0.000" in spent


@both
def test_a_prompt_past_the_context_is_our_error(serve, backend, tmp_path):
    adapter = load_adapter(serve("small", context=2048, reply_tokens=4))
    adapter.check()
    episode = make_episode(tmp_path / "run", Shell(), Budget(PATIENCE_S))
    episode.brief = ["many words " * 1500]
    with pytest.raises((ProviderError, EpisodeEnded)) as raised:
        adapter.run(episode)
    print(repr(raised.value))
    assert {"ollama": "OLLAMA_CONTEXT_LENGTH", "llamacpp": "--ctx-size"}[backend] in str(
        raised.value
    )


@pytest.mark.parametrize("backend", ["ollama"])
def test_so_is_an_earlier_message_that_is_dropped_to_make_room(serve, tmp_path, monkeypatch):
    choice = serve("small", context=2048, stop=" ")  # so that it says a word, and is reminded
    # Under its own name its size is learnt, and the conversation is handed over in time.
    unaware = replace(choice, spec="openai:small", base_url=f"{choice.base_url}/v1")
    monkeypatch.setattr(conversation, "NUDGE", "more words " * 300)
    episode = make_episode(tmp_path / "run", Shell(), Budget(PATIENCE_S))
    episode.brief = ["many words " * 350]
    with pytest.raises(ProviderError, match="OLLAMA_CONTEXT_LENGTH") as raised:
        load_adapter(unaware).run(episode)
    print(raised.value)
    assert episode.usage.requests == 2
