"""From a call as the model wrote it to a tool and its typed arguments."""

import json
from dataclasses import dataclass
from typing import Any, get_origin

import msgspec

from lsp_agent.agent.calls.catalogue import Catalogue
from lsp_agent.agent.calls.tool import Effects, Tool
from lsp_agent.agent.task import Force
from lsp_agent.errors import Refusal
from lsp_agent.models.messages import ToolCall, ToolSpec

# Some providers let a model call only the tools in the request, and adding one there would change the prefix.
CALL_TOOL = ToolSpec(
    "CallTool",
    "Calls a tool that ToolSearch described.",
    {
        "type": "object",
        "properties": {"name": {"type": "string"}, "arguments": {"type": "object"}},
        "required": ["name", "arguments"],
    },
)


@dataclass(frozen=True)
class Valid:
    tool: Tool[Any]
    arguments: Any
    effects: Effects


def validate(call: ToolCall, catalogue: Catalogue, force: Force | None = None) -> Valid | Exception:
    """What is wrong with a call is returned, since it becomes that call's result."""
    try:
        name, given = call.name, _object(call.arguments)
        if name.casefold() == CALL_TOOL.name.casefold():
            name, given = str(given.get("name")), _object(given.get("arguments") or {})
        if (tool := catalogue.find(name)) is None:
            raise Refusal(
                f"There is no tool `{name}` in this task. The tools are: {', '.join(catalogue.listing) or 'none'}."
            )
        if tool.arguments is not dict and get_origin(tool.arguments) is not dict:  # else the schema is not ours
            given = {name: value for name, value in given.items() if value is not None}  # null means not given
        if force and catalogue.find(force.tool) is tool:
            given |= force.arguments
        try:
            arguments = msgspec.convert(given, tool.arguments, strict=False)
        except msgspec.ValidationError as error:
            schema = json.dumps(tool.spec.parameters)
            raise Refusal(f"Wrong arguments for {tool.name}: {error}. It takes {schema}") from error
        return Valid(tool, arguments, tool.effects(arguments))
    except Exception as error:
        return error


def _object(arguments: object) -> dict[str, Any]:
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments or "{}")
        except ValueError as error:
            raise Refusal(f"The arguments are not valid JSON ({error}). Send the call again.") from error
    if not isinstance(arguments, dict):
        raise Refusal("The arguments must be a JSON object. Send the call again.")
    try:
        msgspec.json.encode(arguments)
    except UnicodeEncodeError as error:
        raise Refusal("The arguments hold half of a surrogate pair, which is not text. Send the call again.") from error
    return arguments
