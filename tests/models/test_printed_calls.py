import json

import pytest

from lsp_agent.models.messages import Request, ToolResult
from tests.models.servers import HELLO, Says

CALL = json.dumps({"name": "Read", "arguments": {"file_path": "7"}})
XML = "<function=Read>\n<parameter=file_path>\n7\n</parameter>\n</function>"


@pytest.mark.parametrize(
    ("text", "calls", "rest"),
    [
        (f"Look.\n<tool_call>\n{CALL}\n</tool_call>\n<tool_call>{CALL}</tool_call>\nWait.", 2, "Look.\n\n\nWait."),
        (f"<tool_call>{CALL}", 1, ""),
        (f"<tool_call>{json.loads(CALL) | {'final': False}}</tool_call>", 1, ""),
        (CALL, 1, ""),
        (json.dumps([json.loads(CALL)], indent=2), 1, ""),
        (f"{{1, 2}} is a set.\n<tool_call>{CALL}</tool_call>", 1, "{1, 2} is a set."),
        (f"[{CALL}, {CALL}]", 2, ""),
        (f"I will read it.\n{CALL.replace('arguments', 'parameters')}\n{CALL}", 2, "I will read it."),
        (f"Now:\n```json\n{CALL}\n```\n", 1, "Now:"),
        (f"<tool_call>\n{XML}\n</tool_call>", 1, ""),
        (f"{XML}\n</tool_call>", 1, ""),
    ],
)
def test_a_local_models_printed_call_is_understood(vendor, text, calls, rest):
    reply = vendor.ask("openai-compatible/small", Says(text))
    assert [(call.name, json.loads(call.arguments)) for call in reply.calls] == [("Read", {"file_path": "7"})] * calls
    assert reply.text == rest


@pytest.mark.parametrize(
    ("model", "turn"),
    [
        ("ollama", Says(CALL.replace("Read", "Bash"))),
        ("ollama", Says(CALL, cut_off=True)),
        ("ollama", Says(f"Write `<tool_call>{CALL}</tool_call>` to call it.")),
        ("ollama", Says(f"```json\n{CALL}\n```\nThat is how a call looks.")),
        ("ollama", Says(f"```python\nSAMPLE = '<tool_call>{CALL}</tool_call>'\n```")),
        ("ollama", Says('{"name": "Read", "description": "Reads.", "parameters": {}}')),
        ("ollama", Says("It prints <tool_call> and then JSON.")),
        ("ollama", Says(f"It holds <think>use <tool_call>{CALL}</tool_call></think> as text.")),
        ("ollama/big:cloud", Says(CALL)),
        ("anthropic", Says(f"<tool_call>{CALL}</tool_call>")),
        ("deepseek/deepseek-v4-pro", Says(CALL)),
        ("openai-compatible/claude-sonnet-5-6", Says(CALL)),
    ],
)
def test_a_quoted_call_stays_text(vendor, model, turn):
    reply = vendor.ask(model, turn)
    assert (reply.text, reply.calls) == (turn.text, ())


@pytest.mark.parametrize(
    ("props", "sent"),
    [
        ({"chat_template_caps": {"supports_tool_calls": False}}, f"Look.\n<tool_call>\n{CALL}\n</tool_call>"),
        ({"chat_template_caps": {"supports_tool_calls": True}}, "Look."),
        ({}, "Look."),
    ],
)
def test_a_call_goes_back_as_text_if_the_chat_template_would_drop_it(vendor, props, sent):
    async def one_round(model, report):
        reply = await model.reply(HELLO, report)
        messages = [*HELLO.messages, reply, ToolResult(reply.calls[0].id, "seven")]
        await model.reply(Request(HELLO.system, HELLO.tools, messages), report)

    vendor.props = props
    vendor.talk("openai-compatible/small", one_round, Says(f"Look.\n<tool_call>{CALL}</tool_call>"))
    assert vendor.requests[1]["messages"][2]["content"] == sent and not vendor.violations
    as_text = "<tool_call>" in sent
    assert ("stop" in vendor.requests[1]) == as_text
    assert vendor.requests[1]["messages"][3]["content"].startswith("<tool_response>") == as_text
