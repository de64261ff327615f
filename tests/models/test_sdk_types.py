"""The vendors' own types judge our requests."""

import functools
import importlib
import json
from collections.abc import Iterator

import pydantic
import pytest

from lsp_agent.models.messages import Request, UserMessage
from lsp_agent.tools.catalogue import built_in_tools
from tests.models.servers import Says
from tests.models.test_formats import UNTIDY, grown


@functools.cache
def adapter(module, name):
    kind = getattr(importlib.import_module(module), name)
    return pydantic.TypeAdapter(list[kind], config=pydantic.ConfigDict(extra="forbid"))


def walk(value):
    """pydantic checks an `Iterable` only as it is read."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | Iterator):
        for item in value:
            walk(item)


def typed(module, name):
    return lambda body: walk(adapter(module, name).validate_python([body]))


def gemini(body):
    from google.genai import types

    for content in body["contents"]:
        types.Content.model_validate_json(json.dumps(content))
    rest = {key: value for key, value in body.items() if key not in ("contents", "generationConfig")}
    types.GenerateContentConfig.model_validate(rest | body.get("generationConfig", {}))


def ollama(body):
    from ollama._types import ChatRequest, Message, Options

    ChatRequest.model_validate(body | {"messages": []})
    Options.model_validate(body["options"], extra="forbid")
    for message in body["messages"]:
        Message.model_validate(message | {"images": [{"value": i} for i in message.get("images", ())]}, extra="forbid")
    assert body.keys() - ChatRequest.model_fields.keys() <= {"truncate", "shift"}  # only the server has these


CHAT = {"openai": {"format": "chat-completions"}}
JUDGES = {
    "anthropic": typed("anthropic.types.message_create_params", "MessageCreateParamsStreaming"),
    "responses": typed("openai.types.responses.response_create_params", "ResponseCreateParamsStreaming"),
    "azure/gpt-6.2-sol": typed("openai.types.responses.response_create_params", "ResponseCreateParamsStreaming"),
    "openai/gpt-5.5": typed("openai.types.chat.completion_create_params", "CompletionCreateParamsStreaming"),
    "gemini": gemini,
    "ollama": ollama,
}


@pytest.mark.parametrize("model", JUDGES)
def test_requests_fit_the_official_types(vendor, model):
    catalogue = built_in_tools()
    tools = [catalogue[name].spec for name in catalogue.core]
    for level in (None, "off", "low", "max"):
        request = Request("Be brief.", tools, UNTIDY, force_tool="Read")
        settings = {"reasoning": level, "prompt_cache": level != "off", "max_output_tokens": 9000 if level else None}
        vendor.ask(model, request=request, providers=CHAT if model == "openai/gpt-5.5" else {}, **settings)
    if model != "openai/gpt-5.5":  # the fake replies with DeepSeek's field, which OpenAI's types lack
        grown(vendor, model, grown(vendor, model, [UserMessage("Hello")], Says("One.", ("x",))), Says("Done."))
    for body in vendor.requests:
        JUDGES[model](body)

    spoilt = json.loads(json.dumps(vendor.requests[0]).replace('"role": "user"', '"role": "user", "wrong": 1'))
    with pytest.raises(pydantic.ValidationError):
        JUDGES[model](spoilt)
