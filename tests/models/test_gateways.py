"""Tokens, headers, extra fields and proxies, as company gateways need them."""

import pytest

from lsp_agent.errors import ModelError, UsageError
from lsp_agent.models.proxies import proxy_for
from tests.models.servers import Vendor, refusal
from tests.models.test_providers import described


def test_anthropics_token_chooses_the_provider_and_is_a_bearer_token(vendor, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "made-up-token")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", vendor.url)
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Team: blue\nX-Trace: a:b")
    assert described().key_source == "ANTHROPIC_AUTH_TOKEN"
    vendor.ask("anthropic", base_url=None)
    sent = [vendor.headers[0][name] for name in ("Authorization", "x-api-key", "X-Team", "X-Trace")]
    assert sent == ["Bearer made-up-token", None, "blue", "a:b"]


def test_headers_go_only_to_the_providers_address_and_their_secrets_are_masked(vendor, monkeypatch):
    monkeypatch.setenv("GATE", "made-up-gate-pass")
    table = {"lab": {"base_url": vendor.url, "headers": {"X-Gate": "v1 ${GATE}", "user-agent": "ours"}}}
    with pytest.raises(ModelError, match=r"\[key\] is wrong"):
        vendor.ask("lab/x", refusal("made-up-gate-pass is wrong", 403), providers=table)
    assert (vendor.headers[0]["X-Gate"], vendor.headers[0].get_all("User-Agent")) == ("v1 made-up-gate-pass", ["ours"])
    with Vendor() as other:
        other.ask("lab/x", providers=table)
    assert other.headers[0]["X-Gate"] is None


@pytest.mark.parametrize(
    ("headers", "problem"),
    [({"X-Gate": "${UNSET_GATE}"}, "needs the variable UNSET_GATE"), ({"X-Gate": "a\r\nB: c"}, "no header may have")],
)
def test_a_wrong_header_is_explained(vendor, headers, problem):
    with pytest.raises(UsageError, match=problem):
        vendor.ask("lab/x", providers={"lab": {"base_url": vendor.url, "headers": headers}})


def test_extra_fields_are_merged_into_the_request(vendor):
    extra = {"labels": {"team": "blue"}, "generationConfig": {"seed": 1}}
    vendor.ask("gemini", providers={"gemini": {"extra_body": extra}}, max_output_tokens=9)
    assert vendor.requests[0]["labels"] == {"team": "blue"}
    assert vendor.requests[0]["generationConfig"] == {"maxOutputTokens": 9, "seed": 1}


@pytest.mark.parametrize(
    ("url", "is_direct"),
    {
        "https://[fd00:aa::7]/": True,
        "https://[fd00:bb::7]/": False,
        "https://[fd00:cc::1]:8443/": True,
        "https://[fd00:cc::1]/": False,
        "https://[fd00:dd::1]/": True,
        "https://10.2.3.4/": True,
        "https://llm.corp.test/": True,
        "https://corp.test/": True,
        "https://notcorp.test/": False,
        "https://one.test:81/": True,
        "https://one.test/": False,
    }.items(),
)
def test_no_proxy_as_people_write_it(vendor, monkeypatch, url, is_direct):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.test:3128")
    monkeypatch.setenv("NO_PROXY", "fd00:aa::/64, [fd00:cc::1]:8443,fd00:dd::1,10.0.0.0/8,*.Corp.test,one.test:81,[,")
    assert proxy_for(url) == (None if is_direct else "http://proxy.test:3128")


def test_an_ipv6_range_in_no_proxy_breaks_no_request(vendor, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", vendor.url)
    monkeypatch.setenv("NO_PROXY", "localhost,fd00:aa::/64")
    assert vendor.ask("chat", base_url=f"http://127.0.0.2:{vendor.server_port}").text == "Done."
