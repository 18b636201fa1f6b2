"""What the Messages API refuses."""

import hashlib
from itertools import pairwise

from longdesk.agent.scripted.catalog import ACTIONS, BETAS, TOOLSET, Model
from longdesk.agent.scripted.prompt import Prompt, images_of
from longdesk.agent.scripted.wire import Json, blocks_of, check_tool, require, subschemas
from longdesk.core.vision import image_tokens

MAX_BREAKPOINTS = 4
MANY_IMAGES, EDGE_WITH_MANY_IMAGES = 20, 2000
EFFORTS = ("low", "medium", "high", "xhigh", "max")
BEYOND_STRICT = {"minimum", "maximum", "minLength", "maxLength", "maxItems", "nullable"}
AFTER_THINKING = "toolu_t"
"""Starts the id of each call that followed a thinking block, so that a dropped one shows."""


def signature(prefix_digest: str, thinking: str) -> str:
    return hashlib.sha256((prefix_digest + thinking).encode()).hexdigest()


def check_settings(body: Json, model: Model) -> None:
    require(body.get("messages"), "messages: at least one message is required")
    limit = model.max_output
    require(0 < body.get("max_tokens", 0) <= limit, f"max_tokens: must be from 1 to {limit}")
    if thinking := body.get("thinking"):
        kind = thinking["type"]
        require(kind in model.thinking, f"thinking.type: '{kind}' is not supported by this model")
        budget = thinking.get("budget_tokens", 0)
        require(budget < body["max_tokens"], "max_tokens must be above thinking.budget_tokens")
    if effort := body.get("output_config", {}).get("effort"):
        require(model.effort and effort in EFFORTS, f"This model does not support effort {effort}")
    if model.always_thinks:
        for name in ("temperature", "top_p", "top_k"):
            require(name not in body, f"{name}: not supported by this model")
        forced = body.get("tool_choice", {}).get("type") in ("any", "tool")
        require(not forced, "tool_choice: forced tool use is not supported by this model")


def check_tools(tools: list[Json], model: Model, betas: list[str]) -> None:
    names = [tool.get("name", "computer") for tool in tools]
    require(len(set(names)) == len(names), "tools: tool names must be unique")
    for tool in tools:
        kind = tool.get("type") or "custom"
        if kind == "custom":
            _check_custom_tool(tool)
        elif kind.startswith("computer_"):
            require(kind in model.computer_tools, f"This model does not support tool type {kind}")
            _check_computer_tool(tool, betas)


def _check_custom_tool(tool: Json) -> None:
    check_tool(tool["name"], tool["input_schema"])
    for part in subschemas(tool["input_schema"]) if tool.get("strict") else ():
        closed = part.get("type") != "object" or part.get("additionalProperties") is False
        require(closed, f"{tool['name']}: strict objects need additionalProperties: false")
        unsupported = sorted(BEYOND_STRICT & part.keys())
        require(not unsupported, f"{tool['name']}: strict tools do not support {unsupported}")


def _check_computer_tool(tool: Json, betas: list[str]) -> None:
    kind = tool["type"]
    if kind == TOOLSET:
        extra = tool.keys() - {"type", "configs", "cache_control"}
        extra |= (tool.get("configs") or {}).keys() - set(ACTIONS)
        require(not extra, f"{kind}: extra inputs are not permitted: {sorted(extra)}")
    else:
        require(BETAS[kind] in betas, f"Tool type {kind} needs the beta {BETAS[kind]}")
        require(tool.get("name") == "computer", f"{kind}.name: must be 'computer'")
        for side in ("display_width_px", "display_height_px"):
            require(tool.get(side), f"{kind}.{side}: field required")


def check_history(messages: list[Json], model: Model, prompt: Prompt) -> None:
    turns = [message for message in messages if message["role"] != "system"]
    require(turns[0]["role"] == "user", "messages: the first message must be the user's")
    for index, message in enumerate(messages):
        require(message["content"], f"messages.{index}: content must not be empty")
        blocks = blocks_of(message["content"])
        for block in blocks:
            _check_block(block, f"messages.{index}")
        if message["role"] == "assistant":
            _check_thinking(blocks, f"messages.{index}", prompt.before_message[index], model)
    nobody: Json = {"content": []}
    for asking, answering in pairwise([nobody, *turns, nobody]):
        _check_answers(blocks_of(asking["content"]), blocks_of(answering["content"]))
    if model.always_thinks and turns[-1]["role"] == "assistant":
        paused = blocks_of(turns[-1]["content"])[0]["type"] == "thinking"
        require(paused, "This model does not support a prefilled assistant message")


def _check_block(block: Json, where: str) -> None:
    if block["type"] == "text":
        require(block["text"].strip(), f"{where}: text blocks must contain non-whitespace text")
        require("parsed_output" not in block, f"{where}.parsed_output: extra input")
    elif block["type"] == "thinking":
        require("cache_control" not in block, f"{where}: thinking cannot be a cache breakpoint")
    elif block["type"] == "tool_use":
        require(isinstance(block["input"], dict), f"{where}.tool_use.input: must be an object")
    elif block["type"] == "tool_result":
        inner = blocks_of(block.get("content"))
        for part in inner:
            _check_block(part, where)
        if block.get("is_error"):
            only_text = inner and all(part["type"] == "text" for part in inner)
            require(only_text, f"{where}.tool_result: content must be text if is_error is true")


def _check_thinking(blocks: list[Json], where: str, prefix_digest: str, model: Model) -> None:
    thoughts = [block for block in blocks if block["type"] == "thinking"]
    had_thought = any(block.get("id", "").startswith(AFTER_THINKING) for block in blocks)
    require(thoughts or not had_thought, f"{where}: its thinking block must be sent back")
    for thought in thoughts if model.always_thinks else ():
        require(
            thought["signature"] == signature(prefix_digest, thought["thinking"]),
            f"{where}: invalid signature in a thinking block: the block, the system prompt, "
            "the tools or an earlier message has changed",
        )


def _check_answers(asking: list[Json], answering: list[Json]) -> None:
    calls = {block["id"]: block for block in asking if block["type"] == "tool_use"}
    answers = [block for block in answering if block["type"] == "tool_result"]
    ids = [answer["tool_use_id"] for answer in answers]
    missing = sorted(calls.keys() - set(ids))
    require(not missing, f"tool_use ids were found without tool_result blocks after: {missing}")
    require(len(ids) == len(calls), "Each tool_result needs its own tool_use in the message before")
    require(answering[: len(answers)] == answers, "tool_result blocks must come first in a message")
    for answer in answers:
        toolset = calls[answer["tool_use_id"]].get("toolset_name")
        require(answer.get("toolset_name") == toolset, f"toolset_name must be {toolset!r}")


def check_sizes(body: Json, model: Model, prompt: Prompt, max_image_bytes: int) -> None:
    count = len(prompt.images)
    require(count <= model.max_images, f"Too many images: {count} > {model.max_images}")
    for image in prompt.images:
        require(len(image.data) * 4 / 3 <= max_image_bytes, "An image exceeds the maximum size")
        require(
            count <= MANY_IMAGES or max(image.width, image.height) <= EDGE_WITH_MANY_IMAGES,
            f"Image dimensions exceed {EDGE_WITH_MANY_IMAGES} pixels in a many-image request",
        )
    for block in blocks_of(body["messages"][-1]["content"]):
        for shot in images_of(block.get("content")) if block.get("toolset_name") else ():
            require(
                max(shot.width, shot.height) <= model.image_edge
                and image_tokens(shot.width, shot.height) <= model.image_tokens,
                f"A {shot.width}x{shot.height} screenshot is too large for this model",
            )
    marks = len(prompt.breakpoints)
    require(marks <= MAX_BREAKPOINTS, f"At most {MAX_BREAKPOINTS} blocks may have cache_control")
    too_long = f"prompt is too long: {prompt.tokens} tokens > {model.context} maximum"
    require(prompt.tokens <= model.context, too_long)
