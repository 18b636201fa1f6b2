"""The servers that speak OpenAI's APIs, and the hosts of Claude: all that sets each apart.

What a server says of itself is learnt instead: see `gpt/refusals.py` and `gpt/listing.py`.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Provider:
    keys: tuple[str, ...]
    """The variables that may hold its key."""
    addresses: tuple[str, ...]
    """The variables that may hold its address."""
    url: str
    """Its usual address. One that the user gives without a path gets the path of this one."""
    seller: str | None = None
    """Its id in the price list. None for the user's own server, which is free and needs no key."""
    context: int = 128_000
    """For a model whose size the server does not tell."""
    context_setting: str = ""
    """How the user enlarges that."""
    cuts: bool = False
    """It shortens a prompt that is too long, and does not say so."""
    loaded_route: str = ""
    """Lists the models in memory, with the context that each was given."""
    key_route: str = ""
    """Checks a key, where the list of models is public."""
    looks_up: bool = False
    """`models/NAME` tells whether it has a model that it does not list."""
    responses: str = ""
    """A pattern for the models that are asked through the Responses API."""
    caches_on_request: str = ""
    """A pattern for the models whose prompts it caches only if asked."""


PROVIDERS = {
    "openai": Provider(
        ("OPENAI_API_KEY",), ("OPENAI_BASE_URL",), "https://api.openai.com/v1", seller="openai"
    ),
    "ollama": Provider(
        ("OLLAMA_API_KEY",),
        ("OLLAMA_BASE_URL", "OLLAMA_HOST"),
        "http://127.0.0.1:11434/v1",
        context_setting="start Ollama with OLLAMA_CONTEXT_LENGTH=65536",
        cuts=True,
        loaded_route="api/ps",
        looks_up=True,
    ),
    "lmstudio": Provider(
        ("LM_API_TOKEN",),
        ("LMSTUDIO_BASE_URL",),
        "http://127.0.0.1:1234/v1",
        context_setting="load the model in LM Studio with a Context Length of 65536",
        cuts=True,
        loaded_route="api/v1/models",
    ),
    "llamacpp": Provider(
        ("LLAMA_API_KEY",),
        ("LLAMACPP_BASE_URL",),
        "http://127.0.0.1:8080/v1",
        context_setting="start llama-server with --ctx-size 65536",
    ),
    "vllm": Provider(
        ("VLLM_API_KEY",),
        ("VLLM_BASE_URL",),
        "http://127.0.0.1:8000/v1",
        context_setting="start vLLM with --max-model-len 65536",
    ),
    "openrouter": Provider(
        ("OPENROUTER_API_KEY",),
        ("OPENROUTER_BASE_URL",),
        "https://openrouter.ai/api/v1",
        seller="openrouter",
        key_route="key",
        caches_on_request="anthropic/",
    ),
    "gemini": Provider(
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        ("GEMINI_BASE_URL",),
        "https://generativelanguage.googleapis.com/v1beta/openai",
        seller="google",
        context=1_000_000,
    ),
    "dashscope": Provider(
        ("DASHSCOPE_API_KEY",),
        ("DASHSCOPE_BASE_URL",),
        "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
        seller="alibaba",
    ),
    "azure": Provider(
        ("AZURE_OPENAI_API_KEY",),
        ("AZURE_OPENAI_BASE_URL", "AZURE_OPENAI_ENDPOINT"),
        "/openai/v1",  # each customer has a host of their own
        seller="azure",
        responses="gpt-[5-9]",
    ),
}


@dataclass(frozen=True)
class ClaudeHost:
    key: str
    """The variable that may hold its key."""
    address: str
    """The variable that may hold its address."""
    remark: str


CLAUDE_HOSTS = {
    "anthropic": ClaudeHost(
        "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "Any other sign-in that the SDK knows works too."
    ),
    "bedrock": ClaudeHost(
        "AWS_BEARER_TOKEN_BEDROCK",
        "ANTHROPIC_BEDROCK_BASE_URL",
        "Needs the `bedrock` extra and AWS_REGION. AWS credentials work in place of the key. Give "
        "Bedrock's own id, as in `anthropic:bedrock/global.anthropic.claude-opus-5-6`.",
    ),
    "vertex": ClaudeHost(
        "ANTHROPIC_VERTEX_ACCESS_TOKEN",
        "ANTHROPIC_VERTEX_BASE_URL",
        "Needs the `vertex` extra and ANTHROPIC_VERTEX_PROJECT_ID. Google credentials work in "
        "place of the key. CLOUD_ML_REGION is `global` unless it is set.",
    ),
    "foundry": ClaudeHost(
        "ANTHROPIC_FOUNDRY_API_KEY",
        "ANTHROPIC_FOUNDRY_BASE_URL",
        "ANTHROPIC_FOUNDRY_RESOURCE works in place of the address. Keep the model's name in the "
        "deployment's, since that decides which computer tool it gets.",
    ),
}
"""Claude is `anthropic:MODEL`, and on one of the clouds `anthropic:CLOUD/MODEL`."""
