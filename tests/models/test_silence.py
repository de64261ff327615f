"""Replies that are empty, aborted or never come."""

import json

import pytest

from lsp_agent.errors import ModelError
from lsp_agent.models.messages import Progress, Retrying
from tests.models.servers import MODELS, Raw, Says, chunk, framed


@pytest.mark.parametrize("format", MODELS)
def test_an_empty_reply_is_asked_for_again_and_then_fails(vendor, format):
    assert vendor.ask(format, Says(" \n"), Says("Now.")).text == "Now."
    assert ["held no answer" in json.dumps(body) for body in vendor.requests] == [False, True]
    with pytest.raises(ModelError, match="empty") as caught:
        vendor.ask(format, *[Says("")] * 3)
    assert (caught.value.kind, len(vendor.requests), vendor.violations) == ("bad_reply", 5, [])


@pytest.mark.parametrize("text", ["<|im_end|>", "</s>\n", "<|eot_id|> <|endoftext|>", "<end_of_turn>"])
def test_a_reply_of_end_tokens_alone_is_empty(vendor, text):
    assert vendor.ask("openai-compatible/small", Says(text), Says("Now.")).text == "Now."


def test_a_reply_that_was_thrown_away_is_paid_for(vendor):
    once = vendor.ask("anthropic").usage
    twice = vendor.ask("anthropic", Says("")).usage
    assert (twice.cost, twice.input_tokens) == (pytest.approx(2 * once.cost), once.input_tokens)


@pytest.mark.parametrize(
    ("format", "events"),
    [
        *(("chat", [chunk(reason, content="I will ed")]) for reason in ("abort", "cancelled", "network_error")),
        ("ollama", [{"message": {"content": "I will ed"}, "done": True, "done_reason": "unload"}]),
        ("gemini", [{"candidates": [{"content": {"parts": [{"text": "I will ed"}]}, "finishReason": "OTHER"}]}]),
        ("responses", [{"type": "response.completed", "response": {"status": "cancelled"}}]),
    ],
)
def test_an_aborted_reply_is_not_the_answer(vendor, format, events):
    assert vendor.ask(format, Raw(events)).text == "Done."
    assert "aborted" in vendor.heard(Retrying)[0].text


@pytest.mark.parametrize(
    ("format", "beat"),
    [
        ("chat", b": keep-alive\n\n"),
        ("chat", b"\n"),
        ("chat", framed([chunk(role="assistant", content=""), {"choices": []}], "chat")),
        ("anthropic", framed([{"type": "ping"}], "anthropic")),
        ("responses", framed([{"type": "keepalive"}, {"type": "response.in_progress"}], "responses")),
        ("gemini", framed([{"candidates": [{"content": {"parts": [{"text": ""}]}}]}], "gemini")),
        ("ollama", framed([{"message": {"role": "assistant", "content": ""}}], "ollama")),
    ],
)
def test_a_stream_of_keep_alives_is_a_stall(vendor, format, beat):
    providers = {MODELS[format].partition("/")[0]: {"stall_seconds": 0.3}}
    assert vendor.ask(format, Raw(b"", keep_alive=beat), providers=providers).text == "Done."
    assert "sent nothing for 0.3 s" in vendor.heard(Retrying)[0].text


def test_a_whole_reply_is_kept_though_its_stream_stays_open(vendor):
    whole = Raw([chunk("stop", content="Whole.")], keep_alive=b":\n\n")
    assert vendor.ask("chat", whole, providers={"mistral": {"stall_seconds": 1}}).text == "Whole."


def test_a_wait_is_reported(vendor, monkeypatch):
    monkeypatch.setattr("lsp_agent.models.remote._REPORT_SECONDS", 0.05)
    vendor.ask("chat", Raw(b"", keep_alive=b":\n\n"), providers={"mistral": {"stall_seconds": 0.5}})
    assert vendor.heard(Progress)[0].text.startswith("Waiting for mistral/mistral-medium-latest (")


@pytest.mark.parametrize("format", MODELS)
@pytest.mark.parametrize("label", ["application/json", "text/plain", "application/x-ndjson", "text/event-stream"])
def test_a_stream_is_read_whatever_its_content_type(vendor, format, label):
    from tests.models.servers import FORMATS

    check, answer = FORMATS[format]

    def serve(body):
        return Raw(list(answer(Says("Read."), check(body))), headers={"Content-Type": label})

    assert vendor.ask(format, serve).text == "Read."


def test_anthropics_first_event_may_hold_the_whole_message(vendor):
    call = {"type": "tool_use", "id": "toolu_1", "name": "Read", "input": {"file_path": "a"}}
    message = {"type": "message", "content": [call], "stop_reason": "tool_use"}
    for turn in (Raw([{"type": "message_start", "message": message}]), Raw(message)):
        assert vendor.ask("anthropic", turn).calls[0].arguments == '{"file_path": "a"}'


def test_a_server_that_does_not_stream(vendor):
    whole = {"choices": [{"message": {"role": "assistant", "content": "At once."}, "finish_reason": "stop"}]}
    assert vendor.ask("chat", Raw(json.dumps(whole, indent=2).encode())).text == "At once."
    with pytest.raises(ModelError, match="no such model"):
        vendor.ask("chat", Raw({"error": {"message": "no such model"}}))
