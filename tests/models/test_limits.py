"""Windows and reply limits: as providers publish them, as the user sets them, and as refusals tell them."""

import json
import os
import subprocess
import sys

import pytest
from msgspec.structs import replace

from lsp_agent import storage
from lsp_agent.errors import ContextOverflow
from lsp_agent.models.presets import PRESETS
from tests.models.servers import HELLO, Raw, Says, Vendor, chunk, refusal
from tests.models.test_quirks import TOO_LARGE

CLAUDE, CLAUDE_PATH = "anthropic/claude-next", "/v1/models/claude-next"
CLAUDE_LIMITS = {"id": "claude-next", "max_input_tokens": 600_000, "max_tokens": 128_000}
ROUTED = {"context_length": 700_000, "top_provider": {"context_length": 600_000, "max_completion_tokens": 9000}}
LISTED = [{"id": "other", "context_window": 4096}, {"id": "a/b", "context_window": 600_000}]
PUBLISHED = {
    CLAUDE: (CLAUDE_PATH, CLAUDE_LIMITS),
    "gemini/next": ("/v1beta/models/next", {"inputTokenLimit": 600_000, "outputTokenLimit": 65_536}),
    "openrouter/a/b:free": ("/model/a/b:free", {"data": ROUTED}),
    "groq/a/b": ("/models", {"data": LISTED}),
    "mistral/mistral-next": ("/models/mistral-next", {"id": "mistral-next", "max_context_length": 600_000}),
}


@pytest.fixture(autouse=True)
def vendor_is_the_provider(vendor, monkeypatch):
    """Makes the mock each provider's own address."""
    for provider in ("anthropic", "gemini", "openrouter", "groq", "mistral"):
        monkeypatch.setitem(PRESETS, provider, replace(PRESETS[provider], url=vendor.url))
        monkeypatch.setenv(PRESETS[provider].keys[0], "made-up-key")


def windows(vendor, model, *script, **settings):
    """The window before two replies, and after."""

    async def conversation(opened, report):
        before = opened.window
        await opened.reply(HELLO, report)
        await opened.reply(HELLO, report)
        return before, opened.window

    return vendor.talk(model, conversation, *script, **settings)


def sent_limits(vendor):
    return [body.get("max_tokens") for body in vendor.requests]


@pytest.mark.parametrize("model", PUBLISHED)
def test_the_provider_is_asked_once_after_the_first_reply(vendor, model):
    vendor.published = dict([PUBLISHED[model]])
    before, after = windows(vendor, model)
    assert before != after == 600_000
    assert windows(vendor, model) == (600_000, 600_000)
    ((_, headers, replies_before),) = vendor.asked
    assert replies_before == 1 and "made-up-key" in str(headers)
    assert headers["anthropic-version"] == vendor.headers[0]["anthropic-version"]


def test_claude_may_write_as_much_as_is_published_but_settings_win(vendor):
    vendor.published[CLAUDE_PATH] = CLAUDE_LIMITS
    assert windows(vendor, CLAUDE, context_window=800_000) == (800_000, 800_000)
    vendor.ask(CLAUDE)
    vendor.ask(CLAUDE, max_output_tokens=500)
    assert sent_limits(vendor) == [64_000, 128_000, 128_000, 500]


def test_a_day_later_it_is_asked_again_and_a_failure_loses_nothing(vendor):
    smaller = CLAUDE_LIMITS | {"max_input_tokens": 300_000}
    found = []
    for vendor.published[CLAUDE_PATH] in (CLAUDE_LIMITS, refusal("busy", 503), smaller):
        found.append(windows(vendor, CLAUDE)[1])
        (file,) = (storage.home("cache") / "limits").iterdir()
        os.utime(file, (0, 0))
    assert (found, len(vendor.asked)) == ([600_000, 600_000, 300_000], 3)
    file.write_text("damaged")
    assert windows(vendor, CLAUDE) == (1_000_000, 300_000)


@pytest.mark.parametrize(
    "answer",
    [
        refusal("no such path", 404),
        Raw(b"<html>"),
        Raw(b"[1]"),
        Raw(b"", keep_alive=b" "),
        {"data": [None]},
        {"max_input_tokens": 0, "max_tokens": "many"},
    ],
)
def test_an_answer_without_limits_changes_nothing(vendor, answer):
    vendor.published[CLAUDE_PATH] = answer
    assert windows(vendor, CLAUDE) == windows(vendor, CLAUDE) == (1_000_000, 1_000_000)
    assert (sent_limits(vendor), len(vendor.asked)) == ([64_000] * 4, 1)


def test_a_gateway_is_not_asked():
    with Vendor() as gateway:
        windows(gateway, CLAUDE)
    assert gateway.asked == []


def test_doctor_and_the_next_run_use_what_is_published(project, vendor):
    program = (
        "import msgspec, runpy; from lsp_agent.models.presets import PRESETS;"
        f"PRESETS['anthropic'] = msgspec.structs.replace(PRESETS['anthropic'], url='{vendor.url}');"
        "runpy.run_module('lsp_agent', run_name='__main__')"
    )
    env = project.env | {"LSP_AGENT_MODEL": CLAUDE, "LSP_AGENT_BASE_URL": vendor.url, "ANTHROPIC_API_KEY": "made-up"}

    def output(*arguments):
        command = [sys.executable, "-c", program, *arguments]
        return subprocess.run(command, cwd=project.root, env=env, capture_output=True, text=True).stdout

    vendor.published[CLAUDE_PATH] = CLAUDE_LIMITS
    vendor.script[:] = [Says("", ("code.txt",)), Says("Which code?")]
    assert "taken as 600,000 tokens" in output("doctor", "--live")
    assert "Done." in output("run", "Hello")
    assert (sent_limits(vendor), vendor.violations) == ([64_000, 128_000, 128_000], [])


CUT_OFF = Says("So far", cut_off=True)


@pytest.mark.parametrize(("model", "limit"), [("openrouter/a/b:free", 9000), ("mistral", 64_000), ("vllm/x", None)])
def test_a_reply_that_the_hosts_default_cuts_off_raises_the_limit(vendor, model, limit):
    vendor.published = dict(PUBLISHED.values())
    windows(vendor, model, CUT_OFF)
    assert sent_limits(vendor) == [None, limit]


@pytest.mark.parametrize("fault", [refusal(TOO_LARGE, 413), refusal("not for this model")])
def test_a_raised_limit_that_is_refused_is_left_out_for_good(vendor, fault):
    async def conversation(opened, report):
        return [(await opened.reply(HELLO, report)).text for _ in range(3)]

    assert vendor.talk("groq", conversation, CUT_OFF, fault, CUT_OFF) == ["So far", "So far", "Done."]
    assert [bool(limit) for limit in sent_limits(vendor)] == [False, True, False, False]


def test_an_error_that_only_repeats_the_token_limit_fails_nothing(vendor):
    events = [chunk("length", content="So far"), {"error": {"code": 400, "message": "Token limit reached"}}]
    reply = vendor.ask("openrouter", Raw(events))
    assert (reply.text, reply.stop) == ("So far", "length")


def test_an_overflow_is_still_one_after_the_limit_was_raised(vendor):
    with pytest.raises(ContextOverflow):
        windows(vendor, "groq", CUT_OFF, *[refusal("prompt is too long")] * 2)


@pytest.mark.parametrize(
    ("format", "field"),
    {
        "anthropic": "max_tokens",
        "responses": "max_output_tokens",
        "gemini": "maxOutputTokens",
        "chat": "max_tokens",
        "ollama": "num_predict",
    }.items(),
)
def test_the_reply_limit_can_be_set(vendor, format, field):
    vendor.ask(format, max_output_tokens=100_000)
    assert f'"{field}": 100000' in json.dumps(vendor.requests[0])


def test_a_models_own_reply_limit_is_learned(vendor):
    fault = refusal("max_tokens: 50000 > 8192, which is the maximum allowed number of output tokens")
    vendor.ask("anthropic/claude-haiku-4-5", fault, reasoning="max")
    assert ([body["max_tokens"] for body in vendor.requests], vendor.violations) == ([50_000, 8192], [])


@pytest.mark.parametrize(
    "complaint",
    [
        "`max_tokens` must be less than or equal to `8192`, the maximum value for `max_tokens` is less than that",
        "max_tokens is too large: 99000. This model supports at most 8192 completion tokens",
        "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]",
        "Range of max_tokens should be [1, 8192]",
        "it has a maxOutputTokens value of 99000 but the supported range is from 1 (inclusive) to 8193 (exclusive)",
        "The maximum tokens you requested exceeds the model limit of 8192. Try again with a maximum tokens value that",
    ],
)
def test_every_way_of_naming_the_reply_limit(vendor, complaint):
    vendor.ask("chat", refusal(complaint), max_output_tokens=99_000)
    assert sent_limits(vendor) == [99_000, 8192]
