"""Coverage-guided fuzzing of the parsers and the classifier. A generated command is judged, and never run.

    python -m tests.benchmarks.fuzz TARGET -max_total_time=60

It needs `atheris`, and takes libFuzzer's options. An input is text, whose parts are set apart by `|||`.
A fault is printed, again if a much shorter input shows it, and the run goes on.
"""

import json
import sys
import tempfile
import traceback
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path

if __name__ == "__main__":
    import atheris

with atheris.instrument_imports(include=["lsp_agent"]) if __name__ == "__main__" else nullcontext():
    import msgspec

    from lsp_agent.errors import AgentError
    from lsp_agent.models.formats import anthropic, chat_completions, gemini, ollama, responses
    from lsp_agent.models.formats.printed_calls import with_printed_calls
    from lsp_agent.models.messages import AssistantMessage, ToolSpec
    from lsp_agent.permissions.decide import Call, Policy, decide
    from lsp_agent.permissions.rules import exact_rule, parse_rule
    from lsp_agent.permissions.shell import judge  # noqa: F401 (or it would be imported later, without coverage)
    from lsp_agent.permissions.validation import validate_rule
    from lsp_agent.text import notebook
    from lsp_agent.text.edits import match
    from lsp_agent.text.edits.chunks import apply_chunks
    from lsp_agent.text.edits.patch import parse_patch
    from lsp_agent.workspace.draft import FileDraft

CODE = "class A:\n    def f(self):\n        return 1\n\n    def g(self):\n        return 2\n"
ROOT = Path(tempfile.gettempdir(), "lsp-agent-fuzz")  # it need not exist
TOOL = ToolSpec("Read", "", {"properties": {"path": {"type": "string"}, "limit": {"type": "integer"}}})


def patches(patch, text=CODE, *_):
    for operation in parse_patch(patch):
        apply_chunks(text.replace("\r", ""), operation.chunks)


def matching(text, old="", new="", *_):
    result = match.replace(text, old, new)
    assert "".join(new.split()) in "".join(result.split())


def merging(base, draft="", live="", *_):
    file = FileDraft.between(ROOT, base, draft)
    assert file.text == draft and file.reversed().text == base
    moved = file.over(live)
    assert moved.base == live and all(tuple(moved.lines[c.start : c.end]) == c.old for c in moved.changes)


def notebooks(text, source="x", *_):
    before = [(cell.type, cell.source) for cell in notebook.cells(text)]
    wanted = [("code", source), *before[::-1]]
    assert [cell[1:3] for cell in notebook.cells(notebook.with_cells(text, wanted))] == wanted
    if before:
        assert notebook.cells(notebook.replace_cell(text, 0, source, "raw"))[0][1:3] == ("raw", source)
        assert len(notebook.cells(notebook.delete_cell(text, 0))) == len(before) - 1


def stream(wire, *events):
    """Whatever comes of it must be fit for the journal."""
    reply = wire.reply(lambda event: None)
    for event in events:
        reply.take(event, wire.title)
    msgspec.json.decode(msgspec.json.encode(reply.finish("a reply")), type=AssistantMessage)


def printed_calls(text, *_):
    msgspec.json.encode(with_printed_calls(AssistantMessage(text), [TOOL]))


def rules(rule, subject="a", *_):
    assert parse_rule(exact_rule("Bash", subject)).matches(subject)
    parse_rule(rule).matches(subject)
    validate_rule(rule)
    parse_rule(rule).matches_path(ROOT / subject, [ROOT])


def shell(command, *_):
    def verdict(mode):
        policy = Policy(mode, (ROOT,), ROOT / "overflow", ())
        return decide(policy, Call("Bash", subject=command, command=command)).outcome

    assert verdict("plan") != "allow" or verdict("default") == "allow"


def _events(*events):
    return "|||".join(map(json.dumps, events))


_CELL = {"cell_type": "code", "id": "a", "metadata": {}, "source": ["x\n"], "outputs": [{"text": ["1"]}]}
_BOOK = {"cells": [_CELL, {"cell_type": "markdown", "source": "é"}], "nbformat": 4, "nbformat_minor": 5}
_FUNCTION = {"name": "Read", "arguments": "{}"}
_DELTA = {"content": "a", "reasoning": "b", "tool_calls": [{"index": 0, "id": "c", "function": _FUNCTION}]}
_PARTS = [{"text": "a", "thought": True}, {"functionCall": {"name": "Read", "args": {}}, "thoughtSignature": "s"}]
_ITEM = {"type": "function_call", "call_id": "c", **_FUNCTION}

# Each target, with the inputs that it starts from.
TARGETS = {
    "patches": (
        patches,
        "*** Begin Patch\n*** Update File: a\n*** Move to: b\n@@ class A:\n-  return 2\n+  return 3\n*** End of File\n"
        "*** Add File: c\n+x\n*** Delete File: d\n*** End Patch\n",
        'diff --git "a/\\303" "b/\\303"\nindex 1..2 100644\n--- "a/\\303"\n+++ "b/\\303"\n@@ -1,2 +1,2 @@\n'
        " a\n-b\n+c\n\\ No newline at end of file\n|||a\nb\n",
    ),
    "matching": (matching, f"{CODE}|||def g(self):\n\treturn 2\n|||def g(self):\n\tif a:\n\t\treturn 3\n"),
    "merging": (merging, "a\nb\r\nc\nd|||a\nB\r\nc\nd\ne|||z\na\nb\nc\nd"),
    "notebooks": (notebooks, json.dumps(_BOOK), json.dumps(_BOOK, indent=1) + "|||y\n"),
    "anthropic": (
        partial(stream, anthropic.Anthropic),
        _events(
            {"type": "message_start", "message": {"usage": {"input_tokens": 1}}},
            {"type": "content_block_start", "index": 0, "content_block": {"type": "tool_use", "id": "c", "name": "R"}},
            {"type": "content_block_delta", "index": 0, "delta": {"type": "input_json_delta", "partial_json": "{}"}},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 2}},
            {"type": "message_stop"},
        ),
    ),
    "chat_completions": (
        partial(stream, chat_completions.ChatCompletions),
        _events({"choices": [{"delta": _DELTA, "finish_reason": "stop"}], "usage": {"prompt_tokens": 1}}),
    ),
    "gemini": (
        partial(stream, gemini.Gemini),
        _events(
            {"candidates": [{"content": {"parts": _PARTS}, "finishReason": "STOP"}]},
            {"usageMetadata": {"promptTokenCount": 1}},
        ),
    ),
    "ollama": (partial(stream, ollama.Ollama), _events({"message": _DELTA, "done": True, "eval_count": 1})),
    "responses": (
        partial(stream, responses.Responses),
        _events(
            {"type": "response.output_text.delta", "delta": "a"},
            {"type": "response.output_item.done", "item": _ITEM},
            {"type": "response.completed", "response": {"usage": {"input_tokens": 1}}},
        ),
    ),
    "printed_calls": (
        printed_calls,
        f"`a`\n<tool_call>{json.dumps(_FUNCTION)}</tool_call>\n```json\n[{json.dumps(_FUNCTION)}]\n```",
        "<function=Read>\n<parameter=limit>\n1\n</parameter></function>",
    ),
    "rules": (rules, "Bash(git \\* *)|||git * a", "Read(~/{a,b}/**/[x-z]?.py)|||a/y1.py"),
    "shell": (shell, *(Path(__file__).parents[1] / "permissions/corpus/development.txt").read_text().splitlines()),
}


def try_input(name, text):
    """A refusal is a right answer to any input."""
    with suppress(AgentError):
        TARGETS[name][0](*text.split("|||"))


def main(name, *options):
    shortest = {}

    def try_bytes(data):
        text = data.decode(errors="ignore")
        try:
            try_input(name, text)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            place = ([frame for frame in frames if "lsp_agent" in frame.filename] or frames)[-1]
            fault = f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}"
            if 2 * len(text) < shortest.get(fault, sys.maxsize):
                shortest[fault] = len(text)
                print(f"FAULT {fault} ({str(error)[:100]!r}): {text!r}", flush=True)

    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(TARGETS[name][1:]):
            Path(corpus, str(number)).write_bytes(seed.encode())
        defaults = ["-seed=1", "-timeout=10", "-max_len=1000", f"-artifact_prefix={corpus}/"]
        atheris.Setup([sys.argv[0], corpus, *defaults, *options], try_bytes)
        atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
