"""Address rules, as pure functions: nothing here is looked up or connected to."""

from ipaddress import ip_address
from pathlib import Path

import pytest

from lsp_agent.errors import Refusal
from lsp_agent.permissions.decide import Call, Policy, decide
from lsp_agent.tools.web.addresses import host_of, is_private, names_private, parse

PRIVATE = "127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.169.254 100.100.100.200 168.63.129.16 224.0.0.1"
PRIVATE_V6 = ":: ::1 fe80::1 fd00:ec2::254 fec0::1 ::ffff:10.0.0.1 64:ff9b::a9fe:a9fe 2002:7f00:1:: ::127.0.0.1"


def test_private_addresses_are_known_in_every_wrapping():
    assert [each for each in f"{PRIVATE} {PRIVATE_V6}".split() if not is_private(ip_address(each))] == []
    public = ("93.184.216.34", "172.32.0.1", "2606:4700::1", "::ffff:93.184.216.34", "64:ff9b::5db8:d822")
    assert [each for each in public if is_private(ip_address(each))] == []


@pytest.mark.parametrize(
    ("given", "url", "host", "private"),
    [
        (" Example.COM/a b#top", "https://example.com/a%20b", "example.com", False),
        ("https://example.com.:443/", "https://example.com./", "example.com", False),
        ("example.com:8443/x", "https://example.com:8443/x", "example.com:8443", False),
        ("https://bücher.example/", "https://xn--bcher-kva.example/", "xn--bcher-kva.example", False),
        ("localhost:3000", "http://localhost:3000", "localhost:3000", True),
        ("http://2130706433/", "http://2130706433/", "127.0.0.1", True),
        ("http://0x7f.1/", "http://0x7f.1/", "127.0.0.1", True),
        ("http://[0::1]:81/", "http://[0::1]:81/", "[::1]:81", True),
        ("http://wiki.internal/", "http://wiki.internal/", "wiki.internal", True),
    ],
)
def test_a_host_has_one_spelling(given, url, host, private):
    assert (str(parsed := parse(given)), host_of(parsed), names_private(parsed)) == (url, host, private)


@pytest.mark.parametrize(
    "given",
    [
        "",
        "file:///etc/hosts",
        "data:,x",
        "http://",
        "http://a.example@b.example/",
        "http://*/",
        "http://a:99999/",
        "a\nb",
    ],
)
def test_what_is_no_web_address_is_refused(given):
    with pytest.raises(Refusal):
        parse(given)


@pytest.mark.parametrize(
    ("url", "options", "outcome"),
    [
        ("example.com/x", {}, "ask"),
        ("example.com/x", {"mode": "plan"}, "ask"),
        ("example.com/x", {"mode": "bypass", "jail": True}, "allow"),
        ("example.com:8443/x", {"allow": ("WebFetch(Example.com)",), "mode": "plan"}, "allow"),
        ("localhost:2", {"allow": ("WebFetch(localhost:1)",)}, "ask"),
        ("docs.example.com", {"allow": ("WebFetch(*.example.com)",)}, "allow"),
        ("other.example/a.example.com", {"allow": ("WebFetch(*.example.com)",)}, "ask"),
        ("EXAMPLE.com.:81/x", {"deny": ("WebFetch(example.com)",), "mode": "bypass"}, "deny"),
        ("example.com", {"sandbox": True, "mode": "bypass"}, "deny"),
        ("example.com", {"sandbox": True, "sandbox_network": True, "mode": "bypass"}, "allow"),
    ],
)
def test_rules_and_modes_judge_the_host(url, options, outcome):
    policy = Policy(**{"mode": "default", "roots": (), "overflow": Path(), "own_folders": (), **options})
    assert decide(policy, Call("WebFetch", subject=str(parse(url)), reaches=host_of(parse(url)))).outcome == outcome
