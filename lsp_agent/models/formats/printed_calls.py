"""Calls that a local model printed as text, because its server has no parser for its way of writing them."""

import ast
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from lsp_agent.models.failures import bad_call
from lsp_agent.models.formats.wire import new_call_id
from lsp_agent.models.messages import AssistantMessage, ToolCall, ToolSpec
from lsp_agent.text.lines import well_formed

_Tools = Mapping[str, ToolSpec]

# Code and thoughts are matched too, so that a call which they merely quote is passed over.
_PIECE = re.compile(
    r"<tool_call>(?P<tagged>.*?)(?:</tool_call>|\Z)"
    r"|(?P<function><function=.*?(?:</function>(?:\s*</tool_call>)?|\Z))"
    r"|^(?P<fence>```+)(?P<language>[^`\n]*)\n(?P<fenced>.*?)(?:^(?P=fence)`*|\Z)"
    r"|`[^`\n]+`"
    r"|<(?P<thought>think|thinking|thought|reasoning)>.*?(?:</(?P=thought)>|\Z)"
    r'|^(?P<bare>(?:\[\s*)?\{\s*"(?:name|type|function|arguments|parameters)".*)',
    re.DOTALL | re.MULTILINE,
)
_PARAMETER = re.compile(r"<parameter=([^<>\n]+)>\n?(.*)", re.DOTALL)


def with_printed_calls(message: AssistantMessage, specs: Sequence[ToolSpec]) -> AssistantMessage:
    """Turns the calls in a message's text into real ones. Raises `BadReply` for a tagged call that cannot be read.

    Tagged calls count anywhere, for any tool. Plain JSON counts only where it ends the reply and names a tool in
    `specs`: otherwise it is an example.
    """
    tools, text = {spec.name: spec for spec in specs}, message.text
    calls: list[ToolCall] = []
    for piece in reversed(list(_PIECE.finditer(text))):
        if tagged := piece["tagged"] or piece["function"]:
            found = _calls(tagged.strip(), tools)
            if not found and tagged.lstrip().startswith(("{", "[", "<function=")):
                raise bad_call("it could not be parsed")
        elif not text[piece.end() :].strip():
            is_data = piece["language"] in ("", "json", "xml", "tool_call")
            found = _calls((piece["bare"] or (piece["fenced"] if is_data else "")).strip(), tools)
            if not all(call.name in tools for call in found):
                continue
        else:
            continue
        if found:
            calls[:0] = found
            text = text[: piece.start()] + text[piece.end() :]
    return replace(message, text=text.strip(), calls=tuple(calls), replay=()) if calls else message


def _calls(written: str, tools: _Tools) -> list[ToolCall]:
    written = written.removeprefix("<tool_call>").removesuffix("</tool_call>").strip()
    calls = []
    for value in [_from_xml(written, tools)] if written.startswith("<function=") else _from_json(written):
        call = value.get("function", value) if isinstance(value, dict) else None
        if not isinstance(call, dict) or "description" in call:  # that is a tool's definition
            return []
        name, arguments = call.get("name"), call.get("arguments", call.get("parameters"))
        if not (isinstance(name, str) and isinstance(arguments, dict | str)):
            return []
        text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
        calls.append(ToolCall(new_call_id(), well_formed(name), well_formed(text)))
    return calls


def _from_json(written: str) -> list[Any]:
    values: list[Any] = []
    while written:
        try:
            value, end = json.JSONDecoder(strict=False).raw_decode(written)
        except (ValueError, RecursionError):
            value, end = _from_python(written), len(written)
        values += value if isinstance(value, list) else [value]
        written = written[end:].lstrip()
    return values


def _from_python(written: str) -> Any:
    """Some templates show the tools as Python's dictionaries, and the model then writes `False` and 'text' too."""
    try:
        return json.loads(json.dumps(ast.literal_eval(written)))
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return None


def _from_xml(written: str, tools: _Tools) -> dict[str, Any] | None:
    """Qwen's form, in which only the schema tells the number 1 from the text "1"."""
    name = written.removeprefix("<function=").partition(">")[0]
    if not written.endswith("</function>"):
        return None
    properties = tools[name].parameters.get("properties", {}) if name in tools else {}
    closed = filter(None, map(_PARAMETER.search, written.split("</parameter>")[:-1]))
    arguments = {found[1]: found[2].removesuffix("\n") for found in closed}
    for key, value in arguments.items():
        schema = properties.get(key, {"type": "string"})
        if not any("string" in option.get("type", ()) for option in schema.get("anyOf", [schema])):
            with suppress(ValueError, RecursionError):
                arguments[key] = json.loads(value.lower() if value in ("True", "False") else value)
    return {"name": name, "arguments": arguments}
