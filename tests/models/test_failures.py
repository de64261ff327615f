import asyncio
import email.utils
import time

import pytest

from lsp_agent.errors import ContextOverflow, ModelError
from lsp_agent.models.messages import Retrying
from tests.models.servers import HANG_UP, HELLO, MODELS, Raw, Says, Vendor, chunk, refusal


@pytest.fixture
def waits(monkeypatch):
    """The back-off's pauses, which are skipped."""
    asked, sleep = [], asyncio.sleep
    monkeypatch.setattr("lsp_agent.models.remote.sleep", lambda seconds: asked.append(seconds) or sleep(0))
    return asked


@pytest.mark.parametrize("format", MODELS)
def test_passing_faults_are_retried_and_shown(vendor, format):
    faults = [*(refusal("busy", status) for status in (408, 409, 429, 500, 529)), Says("Half", ("x",), dropped=1)]
    reply = vendor.ask(format, *faults, Says("Whole."))
    assert (reply.text, reply.calls) == ("Whole.", ())
    assert [(event.attempt, event.seconds) for event in vendor.heard(Retrying)] == [(n, 0) for n in range(1, 7)]


def test_the_back_off_grows_and_ends(vendor, waits):
    with pytest.raises(ModelError, match="503: busy"):
        vendor.ask("chat", *[Raw({"error": "busy"}, 503, {})] * 20)
    assert len(vendor.requests) == 8
    assert waits == sorted(waits) and waits[0] <= 0.5 and 20 < waits[-1] <= 30


def test_the_server_may_say_how_long_to_wait(vendor, waits):
    date = email.utils.formatdate(time.time() + 100, usegmt=True)
    headers = [{"Retry-After": "7"}, {"Retry-After": "7", "retry-after-ms": "250"}, {"Retry-After": date}]
    gemini = Raw({"error": {"details": [{"retryDelay": "12s"}]}}, 429, {})
    vendor.ask("chat", gemini, *(Raw({}, 429, each) for each in headers))
    assert waits[:3] == [12, 7, 0.25] and 60 < waits[3] <= 100
    assert vendor.heard(Retrying)[1].text.endswith("Retry 2 of 7 in 7 s.")


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (Raw({}, 429, {"Retry-After": "3600"}), "60 minutes"),
        (Raw({"error": {"code": "insufficient_quota", "message": "pay up"}}, 429), "pay up"),
        (refusal("never", 503, **{"x-should-retry": "false"}), "never"),
        (refusal("wrong", 400), "400: wrong"),
        (refusal("what?", 404), "Check `model`"),
        (Raw(b"", 307, {"Location": "/elsewhere"}), "307"),
        (Raw(b"<html>\nWelcome", 200), "Welcome. Check `model` and `base_url`"),
    ],
)
def test_a_lasting_fault_is_not_retried(vendor, fault, cause):
    with pytest.raises(ModelError, match=cause):
        vendor.ask("chat", fault)
    assert len(vendor.requests) == 1


def test_a_kept_connection_that_closes_is_replaced_quietly(vendor):
    async def twice(model, report):
        return [(await model.reply(HELLO, report)).text for _ in range(2)]

    assert vendor.talk("chat", twice, Says("One."), HANG_UP, Says("Two.")) == ["One.", "Two."]
    assert not vendor.heard(Retrying)


def test_a_stall_is_retried(vendor):
    stalled = Raw([{"choices": [{"delta": {"content": "Hal"}}]}], stall=True)
    assert vendor.ask("chat", stalled, providers={"mistral": {"stall_seconds": 0.5}}).text == "Done."
    assert "sent nothing for 0.5 s" in vendor.heard(Retrying)[0].text


def test_a_server_that_never_answered_fails_quickly_but_one_that_did_is_waited_for(vendor, waits):
    with Vendor() as gone:
        pass
    with pytest.raises(ModelError, match="No model answers"):
        gone.ask("chat")
    assert sum(waits) <= 0.5

    async def outlive(model, report):
        await model.reply(HELLO, report)
        restarting.__exit__()
        await model.reply(HELLO, report)

    restarting = Vendor()
    with pytest.raises(ModelError, match="No model answers"):
        restarting.talk("chat", outlive, Raw([chunk("stop", content="Hi.")], 200, {"Connection": "close"}))
    assert sum(waits) > 30


def anthropic_stop(reason):
    return {"type": "message_delta", "delta": {"stop_reason": reason}}


@pytest.mark.parametrize(
    ("format", "event"),
    [
        ("anthropic", {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}),
        ("anthropic", anthropic_stop("schema_enforcement_failed")),
        ("responses", {"type": "response.failed", "response": {"error": {"code": "server_error", "message": "x"}}}),
        ("gemini", {"error": {"code": 503, "message": "x"}}),
        ("gemini", {"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]}),
        ("chat", {"error": {"code": 502, "message": "x"}}),
        ("chat", {"choices": [{"finish_reason": "error"}]}),
    ],
)
def test_a_passing_error_inside_a_stream_is_retried(vendor, waits, format, event):
    assert vendor.ask(format, Raw([event])).text == "Done."
    assert len(waits) == 1


@pytest.mark.parametrize(
    ("format", "event", "cause"),
    [
        ("anthropic", anthropic_stop("refusal"), "declined"),
        ("gemini", {"candidates": [{"finishReason": "SAFETY"}]}, "declined to answer: SAFETY"),
        ("gemini", {"promptFeedback": {"blockReason": "BLOCKLIST"}}, "BLOCKLIST"),
        ("chat", {"choices": [{"finish_reason": "content_filter"}]}, "content filter"),
        ("ollama", {"error": "out of memory"}, "out of memory"),
    ],
)
def test_a_lasting_error_inside_a_stream_is_an_error(vendor, format, event, cause):
    with pytest.raises(ModelError, match=cause):
        vendor.ask(format, Raw([event]))


@pytest.mark.parametrize(
    ("format", "fault"),
    [
        ("anthropic", refusal("prompt is too long: 210000 tokens > 200000 maximum")),
        ("anthropic", refusal("input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000")),
        ("anthropic", refusal("Request exceeds the maximum size", 413)),
        ("anthropic", Raw([anthropic_stop("model_context_window_exceeded")])),
        ("responses", Raw([{"type": "error", "error": {"code": "context_length_exceeded", "message": "x"}}])),
        ("responses", refusal("Your input exceeds the context window of this model.")),
        ("gemini", refusal("The input token count (1200000) exceeds the maximum number of tokens allowed")),
        ("ollama", Raw({"error": "the input length exceeds the context length"}, 400)),
        ("chat", Raw({"error": {"type": "exceed_context_size_error", "message": "x"}}, 400)),
        ("chat", refusal("Context size has been exceeded.", 500)),
        ("chat", refusal("This model's maximum context length is 8192 tokens.")),
        ("chat", refusal("This model's maximum prompt length is 131072 but the request contains 140000 tokens.")),
        ("chat", refusal("Please reduce the length of the messages or completion.")),
        ("chat", refusal("Prompt contains 300000 tokens, too large for model with 262144 maximum context length")),
        ("chat", refusal("The total length of all messages is too long.")),
        ("chat", refusal("Range of input length should be [1, 129024]")),
        ("chat", refusal("Your request exceeded model token limit: 262144")),
        ("chat", refusal("The number of tokens to keep from the initial prompt is greater than the context length")),
    ],
)
def test_every_way_of_saying_overflow(vendor, format, fault):
    with pytest.raises(ContextOverflow):
        vendor.ask(format, fault)
    assert len(vendor.requests) == 1


@pytest.mark.parametrize(
    "fault",
    [refusal("Too many tokens; reduce the length of the prompt", 429), refusal("context deadline exceeded", 500)],
)
def test_other_limits_are_not_overflow(vendor, fault):
    assert vendor.ask("chat", fault).text == "Done."
