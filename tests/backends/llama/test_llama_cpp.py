"""A server that is not ours, with a model far too weak for the job: the run must end cleanly."""

import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx2
import platformdirs
import pytest

from longdesk.agent.api import run_task
from longdesk.agent.backends.claude import adapter as claude
from longdesk.agent.backends.claude.traits import Traits
from longdesk.agent.backends.faults import PendingRequest
from longdesk.agent.backends.gpt.chat import Chat
from longdesk.agent.backends.gpt.dialect import Answer
from longdesk.agent.episode import EpisodeEnded
from longdesk.agent.runs import RunStore
from longdesk.agent.scripted import Reply, ToolCall, in_order
from longdesk.core.tool import ToolResult
from tests.support.episodes import Shell, bash, make_episode, picture

pytestmark = [pytest.mark.optional, pytest.mark.slow, pytest.mark.timeout(3600)]
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
REPLY_TOKENS = 6
HERE = Path(__file__).parent


def server_program(cache):
    program = Path(shutil.which("llama-server") or cache / "conda" / "bin" / "llama-server")
    if not program.exists():
        installer = shutil.which("micromamba") or shutil.which("conda")
        assert installer, "This test needs llama-server, or micromamba or conda to install it."
        source = ["--override-channels", "-c", "conda-forge", "llama.cpp=*=cpu*"]
        subprocess.run([installer, "create", "-qy", "-p", cache / "conda", *source], check=True)
    return program


def model_file(cache):
    model, python = cache / "smollm2-135m.gguf", cache / "converter" / "bin" / "python"
    if not model.exists():
        subprocess.run([sys.executable, "-m", "venv", cache / "converter"], check=True)
        install = [python, "-m", "pip", "install", "-qr", HERE / "requirements.txt"]
        subprocess.run(install, check=True)
        subprocess.run([python, HERE / "to_gguf.py", MODEL, model], check=True)
    return model


def answers(url):
    try:
        return httpx2.get(f"{url}/health").is_success
    except httpx2.TransportError:
        return False


@pytest.fixture(scope="module")
def url(no_real_models):
    cache = platformdirs.user_cache_path("longdesk") / "llama"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", os.environ["LONGDESK_TEST_REAL_HOME"])  # for the installers' settings
        command = [server_program(cache), "--model", model_file(cache), "--alias", "smollm2"]
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command += ["--host", "127.0.0.1", "--port", str(port), "--parallel", "1", "--threads", "1"]
    command += ["--ctx-size", "8192", "--n-predict", str(REPLY_TOKENS), "--seed", "1"]
    with subprocess.Popen(command) as process:
        try:
            while not answers(f"http://127.0.0.1:{port}"):
                assert process.poll() is None
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


@pytest.mark.parametrize(("backend", "path"), [("openai", "/v1"), ("anthropic", "")])
def test_requests_are_accepted_and_the_run_is_not_done(url, backend, path, monkeypatch):
    # The Messages API needs a limit in each request, which wins over the server's own.
    monkeypatch.setattr(claude, "traits_of", lambda *_, **__: Traits(max_output=REPLY_TOKENS))
    options = {"model": f"{backend}:smollm2", "base_url": url + path, "manager_timeout": 1200}
    summary = run_task("Save hello in hello.txt.", max_rounds=2, silence_seconds=1200, **options)
    assert summary.status in ("blocked", "exhausted", "failed", "waiting")
    assert summary.reply
    assert summary.usage["manager"].output_tokens > 0
    assert summary.cost_usd is None
    journal = RunStore().open(summary.id).journal
    endings = {entry.event.ending for entry in journal.entries(kinds=["episode_finished"])}
    assert endings <= {"finished", "invalid", "truncated"}


def test_a_history_of_calls_and_results_is_accepted(url, connect, server, tmp_path):
    """This model never calls a tool, so the first turn is the scripted server's."""
    real = connect("openai:smollm2", base_url=f"{url}/v1", silence_seconds=1200)
    scripted = connect("openai:qwen3-vl")
    chat = Chat(scripted.choice, make_episode(tmp_path, Shell()))
    chat.tell((), ["List the files."])
    server.script = in_order(Reply([bash("ls"), ToolCall("bash", '{"comm')]))
    chat.stream(scripted.client, Answer(), PendingRequest())
    chat.tell([ToolResult("a.txt"), ToolResult("Bad arguments", is_error=True)], ())
    chat.choice = real.choice
    chat.stream(real.client, answer := Answer(), PendingRequest())
    assert answer.ending in ("finished", "truncated")
    assert answer.usage.output_tokens > 0


def test_its_limits_are_learnt(url, connect, tmp_path):
    adapter = connect("openai:smollm2", base_url=f"{url}/v1")
    adapter.check()
    episode = make_episode(tmp_path, Shell())
    episode.brief = ["many words " * 9000, picture()]
    with pytest.raises(EpisodeEnded) as ended:
        adapter.run(episode)
    assert (ended.value.ending, adapter.max_images, adapter.context) == ("context_full", 0, 8192)
