"""Reasoning that comes in the text is never the answer, and a call in it is never run."""

import json

import pytest

from lsp_agent.errors import ModelError
from lsp_agent.models.messages import ReasoningDelta, TextDelta
from tests.models.servers import MODELS, Raw, Says, chunk

CALL = "<tool_call>" + json.dumps({"name": "Read", "arguments": {"file_path": "a"}}) + "</tool_call>"
SMALL = "openai-compatible/small"


def letter_by_letter(text):
    return Raw([*(chunk(content=letter) for letter in text), chunk("stop")])


@pytest.mark.parametrize("format", MODELS)
def test_tagged_thinking_is_reasoning_in_every_format(vendor, format):
    reply = vendor.ask(format, Says("<think>Perhaps five.</think>\n\nFour."))
    assert reply.text == "Four." and reply.reasoning.endswith("Perhaps five.")


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("\n<think>Five?</think>\nFour.", "Four."),
        ("<thinking>Five?</thinking>Four.", "Four."),
        ("<thought>Five?</thought>Four.", "Four."),
        ("[THINK]Five?[/THINK]Four.", "Four."),
        ("<think>Fi</think><think>ve?</think> 3 < 4 <th", "3 < 4 <th"),
        ("Let me see. <think>Five?</think>Four.", "Let me see. Four."),
        ("Four.\n<think>Five?", "Four."),
    ],
)
def test_thinking_is_kept_apart_while_it_streams(vendor, text, answer):
    reply = vendor.ask(SMALL, letter_by_letter(text))
    assert reply.text == "".join(delta.text for delta in vendor.heard(TextDelta)).strip() == answer
    assert reply.reasoning == "".join(delta.text for delta in vendor.heard(ReasoningDelta)) == "Five?"


@pytest.mark.parametrize(
    "thought",
    [
        f"<think>I could {CALL} but no.</think>",
        f"I could {CALL}\n```\nx\n```\nbut no.\n</think>\n",
        f"{CALL} No.</think>",
        f"Perhaps {CALL}</think>",
        f"<reasoning>I could {CALL} but no.</reasoning>",
    ],
)
def test_a_call_that_was_only_considered_is_not_run(vendor, thought):
    reply = vendor.ask(SMALL, Says(f"{thought}Nothing to do."))
    assert (reply.text, reply.calls) == ("Nothing to do.", ())
    assert len(vendor.ask(SMALL, Says(thought + CALL)).calls) == 1


def test_nor_is_one_that_the_server_parsed_out_of_the_thought(vendor):
    call = {"index": 0, "id": "1", "function": {"name": "Read", "arguments": "{}"}}
    events = [chunk(content="<think>I could"), chunk(tool_calls=[call]), chunk("tool_calls", content="</think>No.")]
    reply = vendor.ask(SMALL, Raw(events))
    assert (reply.text, reply.calls) == ("No.", ())


@pytest.mark.parametrize(
    "text",
    [
        "The parser drops `<think>` and all up to `</think>`.",
        "It drops <think> and all up to </think>\nand keeps the rest.",
        "It looks for </think> in the text.",
        "```xml\n<think>\nKept.\n</think>\n```",
        "```md\n```xml\n<think>Kept.</think>\n```\n```",
        '```python\nEND = """\n</think>\n"""\n```',
    ],
)
def test_tags_that_an_answer_quotes_are_kept(vendor, text):
    assert vendor.ask(SMALL, letter_by_letter(text)).text == text


@pytest.mark.parametrize("content", ["Hm. <think>a</think>", "Done.</think>"])
def test_tags_in_a_printed_call_are_its_own_text(vendor, content):
    reply = vendor.ask(SMALL, Says(CALL.replace('"a"', json.dumps(content))))
    assert json.loads(reply.calls[0].arguments) == {"file_path": content}


def test_a_reply_of_nothing_but_thought_is_no_answer(vendor):
    with pytest.raises(ModelError, match="empty"):
        vendor.ask(SMALL, *[Says(f"<think>I could {CALL}")] * 3)
