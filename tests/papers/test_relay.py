"""What confined code may ask of the judge's model, through the providers' own clients."""

import socket
from contextlib import closing

import anthropic
import openai
import pytest

from longdesk.agent.jobs.judging.model import JudgeModel
from longdesk.agent.jobs.judging.relay import Relay
from longdesk.agent.jobs.tasks.evaluator import EvaluatorError
from longdesk.agent.scripted import Reply, in_order
from longdesk.agent.settings import RunOptions

CLAUDE, ASKED = "anthropic:claude-opus-5-6", [{"role": "user", "content": "Is it plum-4471?"}]


@pytest.fixture
def relayed(server, request, monkeypatch):
    monkeypatch.setenv("PIN", "plum-4471")
    options, paid = RunOptions(max_cost=1, secrets=("PIN",)), []
    model = JudgeModel(getattr(request, "param", CLAUDE), options)
    model.billing(lambda cost, usage: paid.append(cost.usd))
    with socket.create_server(("127.0.0.1", 0)) as port, closing(Relay(port, model)) as relay:
        yield relay, f"http://127.0.0.1:{port.getsockname()[1]}", paid


def chat(url, **more):
    client = openai.OpenAI(base_url=f"{url}/v1", api_key="none")
    reply = client.chat.completions.create(model="other", messages=ASKED, max_tokens=10, **more)
    return reply.choices[0].message.content


@pytest.mark.parametrize("relayed", [CLAUDE, "openai:gpt-5.5"], indirect=True)
def test_any_model_answers_a_chat_and_is_paid_for(server, relayed):
    relay, url, paid = relayed
    refusal = Reply(status=400, text="This model takes no temperature.")
    server.script = lambda request: refusal if "temperature" in request.body else Reply(text="YES")
    assert chat(url, temperature=0) == "YES"
    relay.check()
    assert len(paid) == 1 and paid[0] > 0 and server.requests[-1].model != "other"
    assert server.requests[-1].brief == "Is it ${PIN}?"


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply(status=401, text="Bad key."), "Bad key"),
        (Reply(text=" "), "empty"),
        (Reply(text="YES", output_tokens=100_000), "cap"),
    ],
)
def test_a_failure_is_kept_for_the_job(server, relayed, reply, cause):
    relay, url, _ = relayed
    server.script = lambda request: reply
    with pytest.raises(openai.BadRequestError) as refused:
        [chat(url), chat(url)]
    assert cause not in str(refused.value)
    with pytest.raises(EvaluatorError, match=cause):
        relay.check()


def test_a_broken_stream_is_asked_for_again_without_the_providers_own_tools(server, relayed):
    relay, url, paid = relayed
    server.script = in_order(Reply(text="No", fault="overloaded"), Reply(text="Yes"))
    tools = [{"type": "web_search_20250305", "name": "web_search"}]
    tools += [{"name": "look", "input_schema": {"type": "object"}}]
    client = anthropic.Anthropic(base_url=url, api_key="none")
    with client.messages.stream(model="other", max_tokens=9, messages=ASKED, tools=tools) as stream:
        assert stream.get_final_text() == "Yes"
    relay.check()
    assert (len(paid), server.requests[-1].tool_names) == (2, ("look",))
