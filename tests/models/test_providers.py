"""Which model is used, where its requests go, and which key goes with them."""

import asyncio
import ssl
import subprocess
import sys

import msgspec
import pytest

from lsp_agent.errors import ModelError, UsageError
from lsp_agent.models.messages import Notice
from lsp_agent.models.presets import PRESETS
from lsp_agent.models.providers import NoModel, describe, for_model, known_keys, open_model
from lsp_agent.models.routes import find_route
from lsp_agent.models.windows import known_window
from lsp_agent.settings.providers import with_paired_address
from lsp_agent.settings.schema import Settings
from tests.models.servers import Raw, Vendor, chunk, refusal
from tests.support.project import require

KEY = "made-up-key-1234"


def described(**settings):
    return asyncio.run(describe(msgspec.convert(settings, Settings)))


def opened(report=print, **settings):
    """Nothing is sent to it."""
    return asyncio.run(open_model(msgspec.convert(settings, Settings), report))


@pytest.mark.parametrize("provider", [name for name, preset in PRESETS.items() if preset.default])
def test_a_key_chooses_its_provider(vendor, monkeypatch, provider):
    monkeypatch.setenv(variable := PRESETS[provider].keys[0], KEY)
    model = opened(vendor.events.append)
    assert model.name == f"{provider}/{PRESETS[provider].default}"
    assert model.name in (notice := vendor.heard(Notice)[0].text) and variable in notice
    assert (described().key_source, described().problem) == (variable, None)
    assert KEY in known_keys() and KEY not in repr(described())


def test_without_a_key_a_running_ollama_is_chosen(vendor, monkeypatch):
    with pytest.raises(NoModel):
        opened()
    info = {"general.architecture": "llama", "llama.context_length": 8192}
    vendor.installed = {
        "big:cloud": {"capabilities": ["tools"]},
        "embedder": {"capabilities": ["embedding"]},
        "chatter": {"capabilities": ["completion"]},
        "coder:latest": {"capabilities": ["completion", "tools"], "model_info": info},
    }
    monkeypatch.setenv("OLLAMA_HOST", f":{vendor.server_port}")
    model = opened(vendor.events.append)
    assert (model.name, model.window) == ("ollama/coder:latest", 8192)
    assert "Ollama is running" in vendor.heard(Notice)[0].text
    assert described(model="ollama/coder").problem is None
    assert "ollama pull other" in described(model="ollama/other").problem


@pytest.mark.parametrize(
    ("model", "problem"),
    [
        ("anthropic/x", "Set ANTHROPIC_API_KEY"),
        ("gpt-5", "no provider `gpt-5`"),
        ("vllm", "names no model"),
        ("azure/x", "Set AZURE_OPENAI_ENDPOINT"),
        ("openai-compatible/x", "Set `base_url`"),
    ],
)
def test_a_problem_comes_with_its_remedy(vendor, model, problem):
    assert problem in described(model=model).problem
    with pytest.raises(UsageError, match=problem):
        opened(model=model)


@pytest.mark.parametrize(
    "provider", [name for name in PRESETS if name not in ("openai-compatible", "ollama", "bedrock", "vertex")]
)
def test_a_key_goes_only_to_an_address_that_was_set_for_it(vendor, monkeypatch, provider):
    for name, preset in PRESETS.items():
        for variable in preset.keys[:1]:
            monkeypatch.setenv(variable, f"key-of-{name}.")
    vendor.ask(f"{provider}/x", base_url=None, providers={provider: {"base_url": vendor.url}})
    vendor.ask(f"{provider}/x", providers={provider: {"key_command": "echo key-of-command."}})
    vendor.ask("openai-compatible/x")
    sent = [[value.split()[-1] for value in headers.values() if "key-of" in value] for headers in vendor.headers]
    assert sent == [[f"key-of-{provider}."], ["key-of-openai-compatible."], ["key-of-openai-compatible."]]


def test_an_address_given_beside_a_model_is_set_for_that_provider_alone(vendor, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    pair = {"model": "anthropic/x", "base_url": vendor.url}

    def settings(*layers):
        merged = {key: value for layer in layers for key, value in layer.items()}
        return msgspec.convert(with_paired_address(merged, layers), Settings)

    assert find_route("anthropic", settings(pair)).key.origin == "ANTHROPIC_API_KEY"
    assert find_route("openai", settings(pair, {"model": "openai/x"})).key.origin is None
    assert find_route("anthropic", for_model(settings(pair), "anthropic/quick")).url == vendor.url
    assert find_route("openai", for_model(settings(pair), "openai/quick")).url == PRESETS["openai"].url


def test_addresses_as_people_write_them(vendor, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", f"{vendor.url}/")
    vendor.ask("azure/x", base_url=None)
    vendor.ask("azure/x", base_url=f"{vendor.url}/openai/deployments/x?api-version=1")
    vendor.ask("anthropic", base_url=f"{vendor.url}/v1/")
    vendor.ask("ollama", base_url=f"{vendor.url}/v1")
    vendor.ask("chat", base_url=f"{vendor.url}/v1?api-version=1")
    assert vendor.paths == [
        "/openai/v1/responses",
        "/openai/deployments/x/chat/completions?api-version=1",
        "/v1/messages",
        "/api/chat",
        "/v1/chat/completions?api-version=1",
    ]


def test_a_commands_key_is_renewed_once_and_never_shown(vendor, tmp_path):
    counter = tmp_path / "count"
    command = f"echo >> '{counter}'; echo made-up-token-$(grep -c '' '{counter}'); echo a note"
    table = {"mine": {"base_url": vendor.url, "key_command": command}}
    with pytest.raises(ModelError, match=r"401: \[key\] is revoked. Check the API key"):
        vendor.ask("mine/x", refusal("expired", 401), refusal("made-up-token-2 is revoked", 401), providers=table)
    assert [headers["Authorization"] for headers in vendor.headers] == [f"Bearer made-up-token-{n}" for n in (1, 2)]
    assert {"made-up-token-1", "made-up-token-2"} <= known_keys()


def test_a_bad_key_is_explained_without_being_shown(vendor, monkeypatch):
    failing = described(model="groq/x", providers={"groq": {"key_command": f"echo {KEY}; exit 3"}})
    monkeypatch.setenv("GROQ_API_KEY", f"{KEY}\u200b")
    assert "exit status 3" in failing.problem and "Copy it again" in described().problem
    assert KEY not in repr([failing, described()])


def test_a_proxy_is_used_except_for_loopback(vendor, monkeypatch):
    with Vendor() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        vendor.ask("chat")
        vendor.ask("chat", base_url=f"http://127.0.0.2:{vendor.server_port}")
    assert (len(vendor.paths), proxy.paths) == (1, [f"http://127.0.0.2:{vendor.server_port}/chat/completions"])


def test_a_custom_ca(vendor, monkeypatch, tmp_path):
    certificate, key = tmp_path / "ca.pem", tmp_path / "key.pem"
    options = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([require("openssl"), *options.split(), "-keyout", key, "-out", certificate], capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with Vendor(tls) as private:
        with pytest.raises(ModelError, match=r"not trusted.*SSL_CERT_FILE"):
            private.ask("chat")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "missing.pem"))
        with pytest.raises(UsageError, match="Correct SSL_CERT_FILE"):
            private.ask("chat")
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert private.ask("chat").text == "Done."


def test_windows(vendor):
    def window(model, **settings):
        return opened(model=model, base_url=vendor.url, **settings).window

    assert window("anthropic/claude-haiku-4-5") == 200_000
    assert window("openrouter/anthropic/claude-sonnet-5.6") == 1_000_000
    assert window("qwen/qwen3.8-max") == 1_000_000
    assert window("mistral/mistral-medium-latest") == 256_000
    assert window("xai/grok-4.7") == 500_000
    assert (window("openai/gpt-5"), window("openai/gpt-6.2-sol")) == (272_000, 922_000)
    assert window("openai-compatible/claude-haiku-4-5") == 200_000
    assert window("openai/unheard-of") == window("vllm/deepseek-v4-pro") == 128_000
    assert window("anthropic/claude-haiku-4-5", context_window=5000) == 5000


def test_our_data_agrees_with_the_price_list():
    import genai_prices

    for preset in (preset for preset in PRESETS.values() if preset.default and preset.prices):
        assert genai_prices.calc_price(genai_prices.Usage(input_tokens=9), preset.default, provider_id=preset.prices)


def test_a_window_is_looked_up_only_once(vendor, monkeypatch):
    assert known_window("grok-4.7", "x-ai") == 500_000
    monkeypatch.delattr("lsp_agent.models.windows._listed")
    assert known_window("grok-4.7", "x-ai") == 500_000


def test_cost_counts_cached_tokens_at_their_own_price(vendor):
    # Haiku 4.5, for a million tokens: $1 fresh, $0.10 cached, $5 output.
    assert vendor.ask("anthropic/claude-haiku-4-5").usage.cost == pytest.approx((100 + 90 + 250) / 1e6)
    assert vendor.ask("anthropic/unheard-of").usage.cost is None
    billed = {**chunk("stop", content="Hi."), "usage": {"prompt_tokens": 1, "cost": 0.25}}
    assert vendor.ask("openrouter/x", Raw([billed])).usage.cost == 0.25


def test_a_run_imports_only_its_own_format_and_no_price_list(project):
    command = [sys.executable, "-X", "importtime", "-P", "-m", "lsp_agent", "run", "Hello"]
    imported = subprocess.run(command, cwd=project.root, env=project.env, capture_output=True, text=True).stderr
    assert project.model.requests and "lsp_agent.models.remote" in imported
    assert not [name for name in ("genai_prices", "formats.ollama", "botocore", "google.auth") if name in imported]
