"""The places that serve the Messages API, and how to sign in to each."""

import os
import re
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

import anthropic

from longdesk.agent.backends import connection
from longdesk.agent.backends.adapter import ModelChoice
from longdesk.agent.backends.providers import CLAUDE_HOSTS
from longdesk.core.errors import UsageError

Client = anthropic.Anthropic | anthropic.AnthropicBedrock | anthropic.AnthropicVertex
SILENCE_S = 300  # the SDK's own limit: a model may think for minutes with nothing sent


@dataclass(frozen=True)
class Host:
    client: Client
    model: str
    seller: str
    """Its id in the price list."""
    key_advice: str
    """What to do when it refuses the credentials."""
    sign_in_errors: tuple[type[Exception], ...] = (anthropic.CredentialsError,)
    """What its libraries raise when they find no usable credentials."""


def connect(choice: ModelChoice) -> Host:
    if not choice.model:
        raise UsageError("Name the model too, as in anthropic:claude-opus-5-6.")
    options = connection.time_limits(choice.silence_seconds or SILENCE_S)
    options["http_client"] = anthropic.DefaultHttpxClient(**connection.HTTP_OPTIONS)
    cloud, _, model = choice.model.partition("/")
    try:
        if cloud == "bedrock" and model:
            return _bedrock(choice, model, options)
        if cloud == "vertex" and model:
            return _vertex(choice, model, options)
        if cloud == "foundry" and model:
            return _foundry(choice, model, options)
        return _direct(choice, options)
    except (anthropic.CredentialsError, ValueError) as error:
        raise UsageError(f"{choice.spec} cannot sign in: {error}") from error


def _key_and_address(choice: ModelChoice) -> tuple[str | None, str | None]:
    host = CLAUDE_HOSTS[choice.provider]
    url = connection.read_base_url(choice, host.address)
    return connection.read_key(choice, host.key), url


def _direct(choice: ModelChoice, options: dict[str, Any]) -> Host:
    key, url = _key_and_address(choice)
    if url is None and "ANTHROPIC_BASE_URL" in os.environ:  # blank, which the SDK would use
        url = "https://api.anthropic.com"
    if connection.is_elsewhere(choice, "ANTHROPIC"):
        # Given any key, the SDK looks for no other, and so sends no sign-in from the disk.
        key = key or connection.read_key(choice, "ANTHROPIC_AUTH_TOKEN")
        client = anthropic.Anthropic(
            api_key=key or connection.PLACEHOLDER_KEY, base_url=url, **options
        )
        connection.drop_inherited_headers(client)
    else:
        client = anthropic.Anthropic(api_key=key, base_url=url, **options)
    if not ((client.api_key or "").strip() or client.auth_token or client.credentials):
        if url is None or "claude" in choice.model:
            raise UsageError(
                f"There is no key for {choice.spec}. Set ANTHROPIC_API_KEY, or try "
                "`longdesk demo`, which needs none."
            )
        client = anthropic.Anthropic(api_key=connection.PLACEHOLDER_KEY, base_url=url, **options)
    fix = connection.about_key(choice, choice.key_variable or "ANTHROPIC_API_KEY")
    return Host(client, choice.model, "anthropic", fix)


def _bedrock(choice: ModelChoice, model: str, options: dict[str, Any]) -> Host:
    aws_error = _from_extra("bedrock", "botocore.exceptions:BotoCoreError")
    key, url = _key_and_address(choice)
    try:
        client = anthropic.AnthropicBedrock(api_key=key, base_url=url, **options)
    except aws_error as error:
        raise UsageError(f"{choice.spec} cannot sign in: {error}") from error
    connection.drop_inherited_headers(client, keep=("x-amz",))
    return Host(client, model, "aws", "Check your AWS credentials.", (aws_error, RuntimeError))


def _vertex(choice: ModelChoice, model: str, options: dict[str, Any]) -> Host:
    google_error = _from_extra("vertex", "google.auth.exceptions:GoogleAuthError")
    if not os.environ.get("ANTHROPIC_VERTEX_PROJECT_ID"):
        raise UsageError(f"{choice.spec} needs a project. Set ANTHROPIC_VERTEX_PROJECT_ID.")
    (key, url), region = _key_and_address(choice), os.environ.get("CLOUD_ML_REGION") or "global"
    client = anthropic.AnthropicVertex(region=region, access_token=key, base_url=url, **options)
    connection.drop_inherited_headers(client, keep=("x-goog", "x-vertex"))
    return Host(client, model, "google", "Check your Google Cloud credentials.", (google_error,))


def _foundry(choice: ModelChoice, model: str, options: dict[str, Any]) -> Host:
    variable = choice.key_variable or CLAUDE_HOSTS["foundry"].key
    key, url = _key_and_address(choice)
    if not key:
        raise UsageError(f"There is no key for {choice.spec}. Set {variable}.")
    resource = os.environ.get("ANTHROPIC_FOUNDRY_RESOURCE", "").strip()
    if not (url or re.fullmatch("[A-Za-z0-9-]+", resource)):
        raise UsageError(f"{choice.spec} needs a resource's name. Set ANTHROPIC_FOUNDRY_RESOURCE.")
    url = url or f"https://{resource}.services.ai.azure.com/anthropic"
    client = anthropic.AnthropicFoundry(api_key=key, base_url=url, **options)
    connection.drop_inherited_headers(client, keep=("x-ms-", "ocp-apim-"))
    return Host(client, model, "azure", f"Check {variable}.")


def _from_extra(extra: str, name: str) -> type[Exception]:
    try:
        found: type[Exception] = resolve_name(name)
    except ImportError as error:
        fix = f"In longdesk's folder, run: pip install '.[{extra}]'"
        raise UsageError(f"The {extra} extra is not installed. {fix}") from error
    return found
