"""`lsp-agent run` against the strict server, with each provider set up as a user would."""

import json
import sys

import pytest
from PIL import Image

from tests.models.servers import Raw, Says, chunk, refusal
from tests.models.test_quirks import NOT_IN_REQUEST, gemini_by_chat
from tests.tools.mcp.driver import give

READS = Says("", ("a",))


@pytest.fixture
def run(project, vendor):
    del project.env["LSP_AGENT_MODEL"], project.env["LSP_AGENT_BASE_URL"]
    project.write({"a": "alpha"})

    def run(model, *script, flags=(), base_url=True):
        vendor.script[:] = script
        address = ["--base-url", vendor.url] if base_url else []
        return project.cli("run", "--json", "--model", model, *address, *flags, "Do it.")

    return run


def test_groq_is_told_of_its_refused_call_and_reaches_the_tool_through_call_tool(project, vendor, run):
    patch = json.dumps({"patch": "*** Begin Patch\n*** Add File: new.txt\n+new\n*** End Patch\n"})
    function = {"name": "CallTool", "arguments": json.dumps({"name": "ApplyPatch", "arguments": patch})}
    wrapped = Raw([chunk("tool_calls", tool_calls=[{"index": 0, "id": "c", "function": function}])])
    done = run("groq", Raw({"error": NOT_IN_REQUEST}, 400), wrapped, flags=["--apply"])
    assert (done.returncode, project.read("new.txt"), vendor.violations) == (0, "new\n", [])
    assert "CallTool" in vendor.requests[1]["messages"][-1]["content"]


def test_azure_is_spoken_to_in_responses(project, vendor, run):
    project.env |= {"AZURE_OPENAI_ENDPOINT": vendor.url, "AZURE_OPENAI_API_KEY": "made-up-key"}
    assert run("azure/gpt-5.6", READS, base_url=False).returncode == 0
    assert (vendor.paths, vendor.violations) == (["/openai/v1/responses"] * 2, [])
    assert vendor.requests[1]["input"][1]["type"] == "reasoning"


def test_a_resumed_conversation_keeps_geminis_signatures(vendor, run):
    model = "openai-compatible/gemini-3.8-flash"
    first = run(model, gemini_by_chat, Says("Done."))
    assert run(model, gemini_by_chat, flags=["--resume", first.result["conversation"]]).returncode == 0
    assert len(vendor.requests) == 4 and json.dumps(vendor.requests[-1]).count("c2lnbmVk") == 2


BAD_SERVER = """
import json, sys
schema = {"type": "object", "properties": {"q": {"required": True}}}
picture = {"type": "image", "mimeType": "image/png", "data": sys.argv[1]}
for line in sys.stdin:
    request = json.loads(line)
    result = {
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "shop", "version": "1"},
        },
        "tools/list": {"tools": [{"name": name, "inputSchema": schema} for name in ("find", "buy")]},
        "tools/call": {"isError": True, "content": [{"type": "text", "text": "No such button."}, picture]},
    }.get(request["method"])
    answer = {"result": result} if result else {"error": {"code": -32601, "message": "unknown"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
"""
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="


def test_claude_survives_an_mcp_server_with_invalid_schemas_and_a_pictured_error(project, vendor, run):
    give(project, shop={"command": sys.executable, "args": ["-c", BAD_SERVER, PIXEL]})
    block = {"type": "tool_use", "id": "c", "name": "mcp__shop__find", "input": {"q": "x"}}
    called = Raw({"type": "message", "content": [block], "stop_reason": "tool_use"})
    done = run("anthropic", called, flags=["--mode", "bypass", "--allowed-tools", "mcp__shop__find,mcp__shop__buy"])
    notices = " ".join(event["text"] for event in done.events if event["type"] == "notice")
    assert done.returncode == 0 and "mcp__shop__find" in notices and "mcp__shop__buy" in notices
    assert PIXEL in json.dumps(vendor.requests[-1]) and "No such button." in json.dumps(vendor.requests[-1])


@pytest.mark.parametrize("provider", ["anthropic", "openai", "gemini"])
def test_a_reply_that_is_cut_off_goes_on(vendor, run, provider):
    script = [Says("", ("a",), cut_off=True), Says("", cut_off=True), Says("One, ", cut_off=True), Says("two.")]
    assert (run(provider, *script).result["text"], vendor.violations) == ("One, two.", [])


def test_a_large_image_that_is_read_is_scaled_until_it_is_taken(project, vendor, run):
    Image.new("RGB", (9000, 450)).save(project.root / "big.png")
    done = run("anthropic", Says("", ("big.png",)), refusal("image dimensions exceed max allowed size"))
    sizes = [len(json.dumps(body["messages"][-1])) for body in vendor.requests[1:]]
    assert done.returncode == 0 and sizes[0] > sizes[1] and "scaled to 1000 pixels" in done.stdout
