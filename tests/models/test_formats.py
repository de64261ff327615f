"""What holds for every wire format."""

import itertools
import json

import msgspec
import pytest

from lsp_agent.models.messages import (
    AssistantMessage,
    Attachment,
    Message,
    Notice,
    Request,
    TextDelta,
    ToolCall,
    ToolResult,
    UserMessage,
)
from tests.models.servers import HELLO, MODELS, READ, Says, refusal

every_format = pytest.mark.parametrize("format", MODELS)
IMAGE, PDF = Attachment("a.png", "image/png", b"PNG"), Attachment("b.pdf", "application/pdf", b"PDF")
VIDEO = Attachment("c.mp4", "video/mp4", b"MP4")
ENCODED = {IMAGE: "UE5H", PDF: "UERG", VIDEO: "TVA0"}


def asking(*messages, **options):
    return Request("Be brief.", [READ], messages, **options)


def grown(vendor, model, history, turn, **settings):
    """`history` after one more round, as a new process would read it from the journal."""
    reply = vendor.ask(model, turn, request=asking(*history), **settings)
    answers = [ToolResult(call.id, "text") for call in reply.calls] or [UserMessage("Go on.")]
    return msgspec.json.decode(msgspec.json.encode([*history, reply, *answers]), type=list[Message])


@every_format
def test_text_parallel_calls_and_usage(vendor, format):
    reply = vendor.ask(format, Says("a\u2028é", ("x", "y")))
    assert reply.text == "".join(delta.text for delta in vendor.heard(TextDelta)) == "a\u2028é"
    assert [json.loads(call.arguments) for call in reply.calls] == [{"file_path": "x"}, {"file_path": "y"}]
    assert len({call.id for call in reply.calls}) == 2
    assert (reply.model, reply.stop) == (MODELS[format], "end")
    assert (reply.usage.input_tokens, reply.usage.output_tokens) == (1000, 50)
    assert reply.usage.cache_read_tokens == (0 if format == "ollama" else 900)


@every_format
def test_a_reply_cut_off_by_the_limit_says_so(vendor, format):
    assert vendor.ask(format, Says("", ("x",), cut_off=True)).stop == "length"


@every_format
def test_body_is_what_is_sent(vendor, format):
    async def both(model, report):
        await model.reply(HELLO, report)
        return model.body(HELLO)

    assert json.loads(vendor.talk(format, both)) == vendor.requests[0]


@pytest.mark.parametrize(
    ("model", "mark"),
    [
        ("anthropic", '"signature"'),
        ("responses", '"encrypted_content"'),
        ("responses", '"phase": "commentary"'),
        ("gemini", '"thoughtSignature"'),
        ("deepseek/deepseek-v4-pro", '"reasoning_content": "Hm."'),
        ("ollama", '"thinking": "Hm."'),
    ],
)
def test_signed_reasoning_is_replayed_after_a_resume(vendor, model, mark):
    history = [UserMessage("Hello")]
    for turn in (Says("One.", ("x", "y")), Says("Two.", ("z",)), Says("Done.")):
        history = grown(vendor, model, history, turn)
    sent = json.dumps(vendor.requests[-1])
    assert (sent.count(mark), vendor.violations, "skip_thought" in sent) == (2, [], False)


def test_a_conversation_moves_between_any_two_models(vendor):
    models = [*MODELS, "anthropic/claude-haiku-4-5", "openai/gpt-5.5", "deepseek/deepseek-v4-pro"]
    for first, second in itertools.permutations(models, 2):
        history = [UserMessage("Hello")]
        for model in (first, first, second, first):
            history = grown(vendor, model, history, Says("", ("x", "y")))
        assert vendor.violations == [], (first, second)


UNTIDY = (
    AssistantMessage("Earlier."),
    UserMessage("one"),
    UserMessage(""),
    AssistantMessage(" "),
    UserMessage("two"),
    AssistantMessage("", (ToolCall("a:1", "no such tool!", '{"cut'), ToolCall("b" * 90, "Read", '{"a": "\\ud83d"}'))),
    UserMessage("three"),
    ToolResult("b" * 90, "", attachments=(IMAGE, PDF)),
    ToolResult("stray", "four"),
    AssistantMessage("", (ToolCall("a:1", "Read", "[]"),)),
    ToolResult("a:1", "five", failed=True),
    UserMessage("six", (IMAGE, PDF, VIDEO)),
)


@every_format
def test_untidy_history_is_repaired_and_nothing_is_lost(vendor, format):
    vendor.ask(format, request=asking(*UNTIDY))
    assert vendor.violations == []
    assert all(word in json.dumps(vendor.requests[0]) for word in ("one", "two", "three", "four", "five", "six"))


@every_format
def test_history_encoded_as_it_grows_equals_history_encoded_at_once(vendor, format):
    async def bodies(model, report, lengths):
        return [model.body(asking(*UNTIDY[:length])) for length in lengths]

    lengths = [*range(1, len(UNTIDY) + 1), 3, 3, 9]
    gradually = vendor.talk(format, lambda *given: bodies(*given, lengths))
    assert gradually == [vendor.talk(format, lambda *given, n=n: bodies(*given, [n]))[0] for n in lengths]


def test_each_message_is_encoded_once_in_conversations_side_by_side(vendor, monkeypatch):
    from lsp_agent.models.formats.chat_completions import ChatCompletions

    rounds, items = [], ChatCompletions.items
    monkeypatch.setattr(ChatCompletions, "items", lambda wire, round: rounds.append(round) or items(wire, round))

    async def converse(model, report):
        histories = [[UserMessage("a")], [UserMessage("b")]]
        for history in histories * 50:
            history += [AssistantMessage("Yes?"), UserMessage("More.")]
            model.body(asking(*history))

    vendor.talk("chat", converse)
    assert len(rounds) == 102


@pytest.mark.parametrize(
    ("format", "viewed"),
    {"anthropic": [IMAGE, PDF], "responses": [IMAGE, PDF], "gemini": [*ENCODED], "chat": [IMAGE]}.items(),
)
def test_attachments_are_sent_or_get_a_placeholder(vendor, format, viewed):
    call = AssistantMessage("", (ToolCall("1", "Read", "{}"),))
    vendor.ask(format, request=asking(UserMessage("See", (*ENCODED,)), call, ToolResult("1", "", False, (*ENCODED,))))
    sent = json.dumps(vendor.requests[0])
    assert {each: sent.count(text) for each, text in ENCODED.items()} == {e: 2 * (e in viewed) for e in ENCODED}
    assert ("c.mp4 (video/mp4) is left out" in sent and "gemini/gemini" in sent) == (VIDEO not in viewed)


@pytest.mark.parametrize("status", [400, 413, 500])
def test_a_refused_attachment_is_withheld_from_then_on_but_others_are_not(vendor, status):
    def serve(body):
        return refusal("missing data required for image input", status) if "QkFE" in json.dumps(body) else Says("Seen.")

    async def converse(model, report):
        history = []
        for attachment in (IMAGE, Attachment("bad.png", "image/png", b"BAD"), PDF):
            history.append(UserMessage("See", (attachment,)))
            history.append(await model.reply(asking(*history), report))

    vendor.talk("responses", converse, *[serve] * 9)
    last = json.dumps(vendor.requests[-1])
    assert len(vendor.requests) == 4 and "UE5H" in last and "UERG" in last and "bad.png (image/png) is left" in last
    assert [notice.text for notice in vendor.heard(Notice)] == [
        "openai/gpt-6.2-sol refused bad.png, so a placeholder was sent instead."
    ]


def test_reasoning_signed_under_another_prefix_is_dropped_when_refused(vendor):
    history = grown(vendor, "anthropic", [UserMessage("Hello")], Says("", ("x",)))
    assert vendor.ask("anthropic", request=asking(UserMessage("Changed"), *history[1:])).text == "Done."
    assert len(vendor.violations) == 1 and "earlier reasoning" in vendor.heard(Notice)[0].text


def test_a_model_that_cannot_be_forced_is_asked_in_words(vendor):
    request = asking(UserMessage("Hello"), force_tool="Read")
    reply = vendor.ask("anthropic", refusal("tool_choice: not for this model"), Says("", ("x",)), request=request)
    forced, asked = vendor.requests
    assert forced["tool_choice"] == {"type": "tool", "name": "Read"} and "tool_choice" not in asked
    assert "calling the Read tool" in json.dumps(asked["messages"][-1])
    assert reply.calls and not reply.replay


@pytest.mark.parametrize(
    ("model", "level", "expected"),
    [
        ("anthropic", "max", '{"type": "adaptive", "display": "summarized"}, "output_config": {"effort": "max"}'),
        ("anthropic/claude-haiku-4-5", "low", '"thinking": {"type": "enabled", "budget_tokens": 2048}'),
        ("responses", "off", '"reasoning": {"effort": "none"}'),
        ("gemini", "high", '"thinkingLevel": "HIGH"'),
        ("gemini/gemini-2.5-flash", "off", '"thinkingBudget": 0'),
        ("ollama", "off", '"think": false'),
        ("xai/grok-4.7", "low", '"reasoning_effort": "low"'),
        ("qwen/qwen3.8-max", "off", '"enable_thinking": false'),
    ],
)
def test_a_reasoning_level_is_sent_and_dropped_if_refused(vendor, model, level, expected):
    vendor.ask(model, refusal("no thinking here"), reasoning=level)
    assert [expected in json.dumps(body) for body in vendor.requests] == [True, False]
    assert f"`{level}`" in vendor.heard(Notice)[0].text


@pytest.mark.parametrize(
    ("model", "mark"),
    [("anthropic", "cache_control"), ("responses", "prompt_cache_key"), ("openrouter/anthropic/x", "cache_control")],
)
def test_caching_is_on_and_can_be_turned_off(vendor, model, mark):
    vendor.ask(model)
    vendor.ask(model, prompt_cache=False)
    assert [mark in json.dumps(body) for body in vendor.requests] == [True, False]
    assert ("prompt_cache_options" in vendor.requests[1]) == (model == "responses")


@every_format
def test_a_tool_round_through_the_loop(project, vendor, format):
    vendor.script[:] = [Says("", ("a",)), Says("It says alpha.")]
    result = project.write({"a": "alpha"}).act(model=MODELS[format], base_url=vendor.url)
    assert (result.text, vendor.violations) == ("It says alpha.", [])
    assert "1\\talpha" in json.dumps(vendor.requests[1])
