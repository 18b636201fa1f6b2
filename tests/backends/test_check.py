"""Wrong settings give one line, before anything is spent."""

import pytest

from longdesk.agent.api import run_task
from longdesk.agent.cli.doctor.diagnosis import diagnose
from longdesk.agent.runs import RunStore
from longdesk.agent.scripted import in_order
from longdesk.agent.settings import load_options
from longdesk.core.errors import ProviderError, UsageError
from tests.support.episodes import REPORT, Shell

CLAUDE, GPT = "anthropic:claude-opus-5-6", "openai:gpt-4.1"
BEDROCK = "anthropic:bedrock/global.anthropic.claude-opus-5-6"
VERTEX = "anthropic:vertex/claude-opus-5-6"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spec", "variables", "expected"),
    [
        ("claude-opus-5-6", {}, "anthropic:claude-opus-5-6"),
        ("bard:pro", {}, "anthropic, openai, ollama, "),
        ("anthropic", {}, "anthropic:claude-"),
        ("openai:", {}, "openai:qwen"),
        ("replay", {}, "replay:recording"),
        ("replay:nowhere.jsonl", {}, "nowhere.jsonl"),
        (CLAUDE, {"ANTHROPIC_API_KEY": None}, "ANTHROPIC_API_KEY"),
        (CLAUDE, {"ANTHROPIC_API_KEY": " "}, "ANTHROPIC_API_KEY"),
        (CLAUDE, {"ANTHROPIC_API_KEY": "wrong-key"}, "ANTHROPIC_API_KEY"),
        (CLAUDE, {"ANTHROPIC_API_KEY": "“wrong-key”"}, "ANTHROPIC_API_KEY"),
        (CLAUDE, {"ANTHROPIC_BASE_URL": "localhost:8000"}, "http://HOST:PORT"),
        (CLAUDE, {"ANTHROPIC_BASE_URL": "http://127.0.0.1:x"}, "http://HOST:PORT"),
        (
            CLAUDE,
            {"ANTHROPIC_BASE_URL": "http://me:wrong-key@127.0.0.1:9"},
            "127.0.0.1:9",
        ),
        ("anthropic:claude-opus-9", {}, "'claude-opus-9'"),
        (GPT, {"OPENAI_API_KEY": "wrong-key"}, "OPENAI_API_KEY"),
        (GPT, {"OPENAI_BASE_URL": "http://127.0.0.1:9"}, "127.0.0.1:9"),
        ("openai:qwen3vl", {}, ": qwen3-vl, "),
        (BEDROCK, {"AWS_BEARER_TOKEN_BEDROCK": "wrong-key"}, "AWS credentials"),
        (BEDROCK, {"AWS_REGION": None}, "AWS_REGION"),
        (BEDROCK, {"AWS_PROFILE": "misspelt"}, "misspelt"),
        ("anthropic:bedrock/claude-opus-5-6", {}, "'claude-opus-5-6'"),
        (VERTEX, {"ANTHROPIC_VERTEX_ACCESS_TOKEN": "wrong-key"}, "Google Cloud"),
        (VERTEX, {"ANTHROPIC_VERTEX_PROJECT_ID": None}, "ANTHROPIC_VERTEX_PROJECT_ID"),
        # The credentials are then those of the dummy file, which does not exist.
        (VERTEX, {"ANTHROPIC_VERTEX_ACCESS_TOKEN": None}, "credentials.json"),
    ],
)
def test_a_wrong_setting_is_named(connect, server, monkeypatch, spec, variables, expected):
    if "AWS_PROFILE" in variables:
        monkeypatch.setenv("AWS_REGION", "")  # so that the profile is asked for the region
    for name, value in variables.items():
        monkeypatch.setenv(name, value) if value else monkeypatch.delenv(name)
    with pytest.raises(UsageError) as error:
        connect(spec).check()
    assert expected in str(error.value)
    assert "\n" not in str(error.value)
    assert "wrong-key" not in str(error.value)
    assert server.requests == []


def test_openai_without_a_key_or_a_server_is_refused_before_any_request(connect, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.delenv("OPENAI_BASE_URL")
    with pytest.raises(UsageError, match=r"OPENAI_API_KEY.*OPENAI_BASE_URL"):
        _ = connect(GPT).client


@pytest.mark.parametrize(("spec", "variable"), [(CLAUDE, "ANTHROPIC"), (GPT, "OPENAI")])
def test_a_key_read_from_a_windows_file_works(run, server, monkeypatch, spec, variable):
    monkeypatch.setenv(f"{variable}_API_KEY", f"\ufeff{server.key} \r\n")
    assert run(spec, Shell(), in_order(REPORT)).finished


def test_a_server_that_lists_no_models_passes_and_its_errors_come_later(connect, run, server):
    options = {"base_url": f"{server.url}/elsewhere"}
    for spec in (CLAUDE, GPT):
        connect(spec, **options).check()
        with pytest.raises(ProviderError, match=r"Not found \(HTTP 404\).*base URL"):
            run(spec, Shell(), in_order(), **options)


@pytest.mark.parametrize("spec", [CLAUDE, GPT])
def test_a_server_on_this_machine_is_not_asked_through_a_proxy(run, monkeypatch, spec):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", "http://127.0.0.1:9")
    assert run(spec, Shell(), in_order(REPORT), outage_seconds=0.1).finished


def test_a_blank_base_url_means_the_usual_one(connect, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "")
    monkeypatch.setenv("OPENAI_BASE_URL", "")
    assert (connect(CLAUDE).server, connect(GPT).server) == ("api.anthropic.com", "api.openai.com")


def test_doctor_tries_each_roles_key_and_shows_no_password(server, monkeypatch):
    monkeypatch.setenv("STALE_KEY", "wrong-key")
    monkeypatch.setenv("GOOD_KEY", server.key)
    keys = {"manager_key_variable": "STALE_KEY", "key_variable": "GOOD_KEY"}
    with_password = server.url.replace("//", "//me:hunter2@") + "/elsewhere"
    options = load_options(machine="nonsense", auditor_base_url=with_password, **keys)
    assert {name: works for name, works, _ in diagnose(options) if CLAUDE in name} == {
        f"{CLAUDE} with STALE_KEY": False,
        f"{CLAUDE} with GOOD_KEY": True,
        f"{CLAUDE} at {server.url}/elsewhere with GOOD_KEY": True,
    }


def test_a_task_that_is_refused_from_python_leaves_no_run(server):
    with pytest.raises(UsageError, match="claude-opus-9"):
        run_task("Try", model="anthropic:claude-opus-9")
    assert RunStore().all() == []
