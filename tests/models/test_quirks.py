"""What particular providers refuse, or need back. Each mock answers in that provider's own words."""

import base64
import io
import json
import random

import pytest
from PIL import Image

from lsp_agent.errors import ContextOverflow, ModelError
from lsp_agent.models.messages import (
    AssistantMessage,
    Attachment,
    Notice,
    Request,
    ToolCall,
    ToolResult,
    ToolSpec,
    UserMessage,
)
from lsp_agent.models.presets import PRESETS
from tests.models.servers import READ, Raw, Says, chunk, refusal
from tests.models.test_formats import asking, grown

NOT_IN_REQUEST = {
    "message": "Tool call validation failed: attempted to call tool 'WebFetch' which was not in request.tools",
    "code": "tool_use_failed",
    "failed_generation": '{"name": "WebFetch", "arguments": {"prompt": "maximum context length, insufficient_quota"}}',
}


@pytest.mark.parametrize(
    ("model", "fault", "cause"),
    [
        ("groq", Raw({"error": NOT_IN_REQUEST}, 400), "WebFetch"),
        ("groq", Raw([{"error": NOT_IN_REQUEST}]), "WebFetch"),
        ("gemini", Raw([{"candidates": [{"finishReason": "UNEXPECTED_TOOL_CALL"}]}]), "not in the request"),
        ("ollama", Says('<tool_call>{"name": "Read", "arguments": {"a": }}</tool_call>'), "could not be parsed"),
    ],
)
def test_a_call_that_was_not_passed_on_is_fed_back(vendor, model, fault, cause):
    def serve(body):
        return Says("", ("x",)) if cause in json.dumps(body) and "CallTool" in json.dumps(body) else fault

    assert vendor.ask(model, *[serve] * 3).calls
    assert len(vendor.requests) == 2


def test_a_printed_call_may_name_a_tool_that_was_found_later(vendor):
    reply = vendor.ask("ollama", Says('<tool_call>{"name": "WebFetch", "arguments": {}}</tool_call>'))
    assert [call.name for call in reply.calls] == ["WebFetch"]


def test_geminis_continuation_is_a_token_limit(vendor):
    event = {"candidates": [{"content": {"parts": [{"text": "So far"}]}, "finishReason": "CONTINUATION"}]}
    assert vendor.ask("gemini", Raw([event])).stop == "length"


def test_a_gateway_that_refuses_tools_with_reasoning(vendor):
    def serve(body):
        if body.get("reasoning_effort") == "none":
            return Says("Fine.")
        return refusal("Function tools with reasoning_effort are not supported for gpt-5.6 in /v1/chat/completions.")

    assert vendor.ask("openai-compatible/gpt-5.6", serve, serve).text == "Fine."
    assert 'format = "responses"' in vendor.heard(Notice)[0].text


SIGNED = {"google": {"thought_signature": "c2lnbmVk"}}


def gemini_by_chat(body):
    for message in body["messages"]:
        if message.get("tool_calls") and "extra_content" not in message["tool_calls"][0]:
            return refusal("Function call is missing a thought_signature in functionCall parts.")
    calls = [{"id": "", "function": {"name": "Read", "arguments": "{}"}} for _ in range(2)]
    return Raw([chunk("stop", tool_calls=[calls[0] | {"extra_content": SIGNED}, calls[1]])])


def test_gemini_gets_its_signatures_back_through_chat_completions(vendor):
    model = "openai-compatible/gemini-3.8-flash"
    grown(vendor, model, grown(vendor, model, [UserMessage("Hello")], gemini_by_chat), gemini_by_chat)
    assert len(vendor.requests) == 2
    assert [call.get("extra_content") for call in vendor.requests[1]["messages"][2]["tool_calls"]] == [SIGNED, None]


def test_and_a_stand_in_for_a_call_that_it_did_not_sign(vendor):
    history = grown(vendor, "anthropic", [UserMessage("Hello")], Says("", ("x",)))
    assert vendor.ask("openai-compatible/gemini-3.8-flash", *[gemini_by_chat] * 2, request=asking(*history)).calls


def test_mistral_gets_its_reasoning_back(vendor):
    def thought(text, **more):
        return {"type": "thinking", "thinking": [{"type": "text", "text": text}], **more}

    events = [chunk(content=[thought("Two ")]), chunk(content=[thought("and two.", signature="s")])]
    history = grown(vendor, "chat", [UserMessage("Hello")], Raw([*events, chunk("stop", content="Four.")]))
    vendor.ask("chat", request=asking(*history))
    expected = [thought("Two and two.", signature="s"), {"type": "text", "text": "Four."}]
    assert vendor.requests[1]["messages"][2]["content"] == expected


def test_azure_gets_back_reasoning_that_only_its_last_event_held(vendor):
    def only_at_the_end(body):
        from tests.models.servers import FORMATS

        check, answer = FORMATS["responses"]
        assert body["include"] == ["reasoning.encrypted_content"]
        _, done, *rest, last = answer(Says("", ("x",)), check(body))
        last["response"]["output"] = [dict(done["item"])]
        del done["item"]["encrypted_content"]
        return Raw([done, *rest, last])

    history = grown(vendor, "azure/mine", [UserMessage("Hello")], only_at_the_end)
    vendor.ask("azure/mine", request=asking(*history))
    assert (vendor.requests[1]["input"][1]["type"], vendor.violations) == ("reasoning", [])


def test_claude_behind_a_gateway_gets_cache_markers_on_an_unchanged_prefix(vendor):
    model = "openai-compatible/claude-sonnet-5-6"
    grown(vendor, model, grown(vendor, model, [UserMessage("Hello")], Says("", ("x",))), Says("Done."))
    first, second = (body["messages"] for body in vendor.requests)
    for messages in (first, second):
        assert messages[0]["content"][-1]["cache_control"] == messages[-1]["content"][-1].pop("cache_control")
    assert second[:2] == first


def test_mistral_gets_a_cache_key(vendor):
    vendor.ask("chat")
    vendor.ask("chat", prompt_cache=False)
    assert ["prompt_cache_key" in body for body in vendor.requests] == [True, False]


BROKEN = ToolSpec("mcp__shop__find", "Finds.", {"type": "object", "properties": {"q": {"required": True}}})


@pytest.mark.parametrize(
    ("format", "script"),
    [
        ("anthropic", []),
        ("responses", [refusal("Invalid schema for function 'mcp__shop__find': True is not of type 'array'.")]),
        ("gemini", [refusal("tools[0].function_declarations[1].parameters_json_schema: invalid")]),
    ],
)
def test_a_tool_with_an_invalid_schema_is_named_and_fails_nothing(vendor, format, script):
    assert vendor.ask(format, *script, request=Request("", [READ, BROKEN], [UserMessage("Hi")])).text == "Done."
    assert "mcp__shop__find" in vendor.heard(Notice)[0].text
    sent = json.dumps(vendor.requests[-1])
    assert '"file_path"' in sent and r"\"required\": true" in sent


def test_a_failed_call_may_return_an_image(vendor):
    called = AssistantMessage("", (ToolCall("1", "Read", "{}"),))
    failed = ToolResult("1", "No such button.", True, (Attachment("page.png", "image/png", b"PNG"),))
    vendor.ask("anthropic", request=asking(UserMessage("Click"), called, failed))
    assert vendor.violations == [] and "UE5H" in json.dumps(vendor.requests[0])


TOO_LARGE = "Request too large for model `x` in organization `o` on tokens per minute (TPM): Limit 8000, Requested 9100"


@pytest.mark.parametrize("status", [413, 429])
def test_a_request_over_the_rate_limit_must_shrink_and_the_window_is_not_blamed(vendor, status):
    with pytest.raises(ContextOverflow, match="rate limit") as caught:
        vendor.ask("groq", refusal(TOO_LARGE, status))
    assert (caught.value.kind, caught.value.limit, len(vendor.requests)) == ("rate_limit", 8000, 1)


GEMINI_DAILY = {"details": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel-FreeTier"}, {"retryDelay": "0s"}]}


@pytest.mark.parametrize(
    ("fault", "kind", "requests"),
    [
        (refusal("Rate limit reached on tokens per day (TPD): Limit 200000", 429), "quota", 1),
        (Raw({"error": GEMINI_DAILY}, 429), "quota", 1),
        (Raw([{"error": {"code": 429, "message": "Rate limit exceeded: free-models-per-day"}}]), "quota", 1),
        (refusal("Insufficient credits", 402), "quota", 1),
        (refusal("Rate limit reached on tokens per minute (TPM)", 429), "rate_limit", 8),
        (refusal("wrong key", 401), "bad_key", 1),
        (refusal("Incorrect API key provided."), "bad_key", 1),
        (refusal("The supported API model names are a or b, but you passed c."), "unknown_model", 1),
        (refusal("tools param requires --jinja flag", 500), "bad_request", 1),
        (refusal("nothing here", 404), "unknown_model", 1),
        (refusal("x/y is not a valid model ID"), "unknown_model", 1),
        (refusal("prompt is too long"), "overflow", 1),
        (refusal("busy", 503), "server", 8),
        (refusal("what?"), "bad_request", 1),
        (Raw([chunk("content_filter")]), "declined", 1),
    ],
)
def test_a_failure_has_a_kind_and_only_what_may_pass_is_retried(vendor, fault, kind, requests):
    with pytest.raises(ModelError) as caught:
        vendor.ask("groq", *[fault] * 9)
    assert (caught.value.kind, len(vendor.requests)) == (kind, requests)


def test_openrouter_shows_the_providers_own_error(vendor):
    metadata = {"provider_name": "Acme", "raw": json.dumps({"error": {"message": "top_k is wrong"}})}
    with pytest.raises(ModelError, match=r"Provider returned error \(Acme: top_k is wrong\)"):
        vendor.ask("openrouter", Raw({"error": {"message": "Provider returned error", "metadata": metadata}}, 400))


@pytest.mark.parametrize(
    ("level", "supported", "sent"),
    [
        ("off", ["minimal", "low", "high"], "minimal"),
        ("off", ["low", "high"], "low"),
        ("max", ["low", "high"], "high"),
        ("medium", ["none", "high"], "high"),
    ],
)
def test_a_level_that_a_model_lacks_becomes_the_nearest(vendor, level, supported, sent):
    def serve(body):
        is_taken = body["reasoning"]["effort"] in supported
        return (
            Says("Fine.") if is_taken else refusal(f"Unsupported reasoning.effort. Supported values are: {supported}")
        )

    vendor.ask("responses", serve, serve, reasoning=level)
    assert vendor.requests[-1]["reasoning"]["effort"] == sent


@pytest.mark.parametrize(("advice", "sent"), [("between_tools", None), ("adaptive", {"effort": "low"})])
def test_a_claude_that_cannot_stop_thinking_gets_its_lowest_setting(vendor, advice, sent):
    fault = refusal(f'"thinking.type.disabled" is not supported for this model. Use "thinking.type.{advice}".')
    vendor.ask("anthropic", fault, reasoning="off")
    assert (vendor.requests[1]["thinking"]["type"], vendor.requests[1].get("output_config")) == (advice, sent)


def test_groq_may_count_tokens_in_a_field_of_its_own(vendor):
    last = chunk("stop", content="Hi.") | {"x_groq": {"usage": {"prompt_tokens": 21, "completion_tokens": 9}}}
    usage = vendor.ask("groq", Raw([last])).usage
    assert (usage.input_tokens, usage.output_tokens) == (21, 9) and usage.cost


def test_a_stream_that_starts_again_with_another_message_is_retried(vendor):
    def start(id, arguments):
        yield {"type": "message_start", "message": {"id": id}}
        yield {"type": "content_block_start", "index": 0, "content_block": {"type": "tool_use", "name": "Read"}}
        delta = {"type": "input_json_delta", "partial_json": arguments}
        yield {"type": "content_block_delta", "index": 0, "delta": delta}

    end = {"type": "message_delta", "delta": {"stop_reason": "tool_use"}}
    spliced = Raw([*start("first", '{"file_path": "x'), *start("second", '{"file_path": "y"}'), end])
    assert [call.arguments for call in vendor.ask("anthropic", spliced, Says("", ("z",))).calls] == [
        '{"file_path": "z"}'
    ]


_CALLED = {"name": "Read", "arguments": "{}"}
WHOLE = {
    "responses": {
        "object": "response",
        "status": "completed",
        "error": None,
        "output": [
            {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": "Hm."}]},
            {"type": "message", "content": [{"type": "output_text", "text": "One."}]},
            {"type": "function_call", "call_id": "c", **_CALLED},
        ],
    },
    "anthropic": {
        "type": "message",
        "stop_reason": "tool_use",
        "content": [
            {"type": "thinking", "thinking": "Hm.", "signature": "s"},
            {"type": "text", "text": "One."},
            {"type": "tool_use", "id": "c", "name": "Read", "input": {}},
        ],
    },
    "chat": {
        "choices": [
            {
                "finish_reason": "",
                "message": {"reasoning": "Hm.", "content": "One.", "tool_calls": [{"id": "c", "function": _CALLED}]},
            }
        ]
    },
}


@pytest.mark.parametrize("format", WHOLE)
def test_a_gateway_that_does_not_stream(vendor, format):
    reply = vendor.ask(format, Raw(WHOLE[format]))
    assert (reply.reasoning, reply.text, reply.calls) == ("Hm.", "One.", (ToolCall("c", "Read", "{}"),))


def test_a_model_without_levels_gets_none(vendor):
    vendor.ask("responses", refusal("Unsupported parameter: 'reasoning.effort'"), reasoning="off")
    assert ["reasoning" in body for body in vendor.requests] == [True, False]


def test_a_local_server_is_told_through_the_template_not_to_think(vendor):
    vendor.ask("vllm/small", reasoning="off")
    assert vendor.requests[0]["chat_template_kwargs"] == {"enable_thinking": False}


def picture(size, noisy=False):
    image = Image.frombytes("RGB", size, random.Random(0).randbytes(3 * size[0] * size[1])) if noisy else None
    (image or Image.new("RGB", size)).save(file := io.BytesIO(), "PNG", compress_level=1)
    return asking(UserMessage("See", (Attachment("a.png", "image/png", file.getvalue()),)))


def image_in(body):
    source = body["messages"][0]["content"][0]["source"]
    image = Image.open(io.BytesIO(base64.b64decode(source["data"])))
    assert source["media_type"] == image.get_format_mimetype() and len(source["data"]) <= 5 << 20
    return image


def test_a_large_image_is_scaled(vendor):
    vendor.ask("anthropic", request=picture((9000, 450)))
    vendor.ask("anthropic", request=picture((1200, 1200), noisy=True))
    assert [image_in(body).size for body in vendor.requests] == [(2000, 100), (1200, 1200)]


def test_an_image_that_is_refused_for_its_size_is_scaled_further(vendor):
    fault = refusal("At least one of the image dimensions exceed max allowed size")
    vendor.ask("anthropic", fault, request=picture((1600, 800)))
    assert image_in(vendor.requests[-1]).size == (1000, 500)
    vendor.ask("anthropic", *[fault] * 3, request=picture((1600, 800)))
    assert "server refused it" in (sent := json.dumps(vendor.requests[-1])) and "cannot view" not in sent


@pytest.mark.parametrize("provider", [name for name, preset in PRESETS.items() if preset.format == "chat-completions"])
def test_each_provider_of_chat_completions_completes_a_tool_round(vendor, provider):
    model = f"{provider}/{PRESETS[provider].default or 'small'}"
    history = grown(vendor, model, [UserMessage("Hello")], Says("One.", ("x",)))
    assert vendor.ask(model, Says("Two."), request=asking(*history)).text == "Two."
    assert vendor.requests[1]["messages"][3]["role"] == "tool" and not vendor.violations
