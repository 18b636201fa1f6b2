"""The places that serve the Messages API, and how to sign in to each."""

import os
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import anthropic

from longdesk.agent.backends import endpoint
from longdesk.agent.backends.adapter import ModelChoice
from longdesk.core.errors import UsageError

Client = anthropic.Anthropic | anthropic.AnthropicBedrock | anthropic.AnthropicVertex
SILENCE_S = 90  # the API sends pings while a model thinks


@dataclass(frozen=True)
class Host:
    client: Client
    model: str
    seller: str
    """Its id in the price list."""
    credentials: str
    """What to put right when it refuses them."""


def connect(choice: ModelChoice) -> Host:
    if not choice.model:
        raise UsageError("Name the model too, as in anthropic:claude-opus-5-6.")
    options: dict[str, Any] = {
        "max_retries": 0,  # ours are shown, and can be interrupted
        "timeout": endpoint.timeouts(choice.silence_seconds or SILENCE_S),
        "http_client": anthropic.DefaultHttpxClient(limits=endpoint.KEEP_ALIVE),
    }
    cloud, _, model = choice.model.partition("/")
    try:
        if cloud == "bedrock" and model:
            return _bedrock(choice, model, options)
        if cloud == "vertex" and model:
            return _vertex(choice, model, options)
        return _direct(choice, options)
    except (anthropic.CredentialsError, ValueError) as error:
        raise UsageError(f"{choice.spec} cannot sign in: {error}") from error


def _direct(choice: ModelChoice, options: dict[str, Any]) -> Host:
    url = endpoint.read_base_url(choice, "ANTHROPIC_BASE_URL")
    key = endpoint.read_key(choice, "ANTHROPIC_API_KEY")
    client = anthropic.Anthropic(api_key=key, base_url=url, **options)
    if not (client.api_key or client.auth_token or client.credentials):
        if url is None or "claude" in choice.model:
            raise UsageError(
                f"There is no key for {choice.spec}. Set ANTHROPIC_API_KEY, or try "
                "`longdesk demo`, which needs none."
            )
        client = anthropic.Anthropic(api_key=endpoint.PLACEHOLDER_KEY, base_url=url, **options)
    return Host(client, choice.model, "anthropic", choice.key_variable or "ANTHROPIC_API_KEY")


def _bedrock(choice: ModelChoice, model: str, options: dict[str, Any]) -> Host:
    _require_extra("bedrock", "botocore")
    client = anthropic.AnthropicBedrock(
        api_key=endpoint.read_key(choice, "AWS_BEARER_TOKEN_BEDROCK"),
        base_url=endpoint.read_base_url(choice, "ANTHROPIC_BEDROCK_BASE_URL"),
        **options,
    )
    return Host(client, model, "aws", "your AWS credentials")


def _vertex(choice: ModelChoice, model: str, options: dict[str, Any]) -> Host:
    token = endpoint.read_key(choice, "ANTHROPIC_VERTEX_ACCESS_TOKEN")
    if token is None:
        _require_extra("vertex", "google", "google.auth")
    if not os.environ.get("ANTHROPIC_VERTEX_PROJECT_ID"):
        raise UsageError(f"{choice.spec} needs a project. Set ANTHROPIC_VERTEX_PROJECT_ID.")
    client = anthropic.AnthropicVertex(
        region=os.environ.get("CLOUD_ML_REGION") or "global",
        access_token=token,
        base_url=endpoint.read_base_url(choice, "ANTHROPIC_VERTEX_BASE_URL"),
        **options,
    )
    return Host(client, model, "google", "your Google Cloud credentials")


def _require_extra(extra: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise UsageError(f"Install the {extra} extra: pip install '.[{extra}]' in the checkout.")
