"""From a call as the model wrote it to a tool and its typed arguments."""

import json
from typing import Any

import msgspec

from lsp_agent.agent.calls.arguments import fitted
from lsp_agent.agent.calls.catalogue import Catalogue
from lsp_agent.agent.calls.tool import Effects, Tool
from lsp_agent.agent.task import Force
from lsp_agent.errors import Refusal
from lsp_agent.models.messages import ToolCall, ToolSpec

# Some providers let a model call only the tools in the request, and adding one there would change the prefix.
# The arguments are a string, since constrained decoding fills an object that lists no properties as {}.
CALL_TOOL = ToolSpec(
    "CallTool",
    "Calls a tool that ToolSearch described.",
    {
        "type": "object",
        "properties": {
            "name": {"type": "string"},
            "arguments": {"type": "string", "description": "Its arguments, as a JSON object"},
        },
        "required": ["name", "arguments"],
    },
)


class Valid(msgspec.Struct, frozen=True):
    """A call that is ready for the gate to decide."""

    tool: Tool[Any]
    arguments: Any
    effects: Effects


def validate(call: ToolCall, catalogue: Catalogue, force: Force | None = None) -> Valid | Exception:
    """Finds a call's tool and types its arguments. An error is returned, since it becomes that call's result."""
    try:
        name, given = call.name, _object(call.arguments)
        if name.casefold() == CALL_TOOL.name.casefold():
            name, given = _unwrapped(given)
        if (tool := catalogue.find(name)) is None:
            raise Refusal(
                f"There is no tool `{name}` in this task. The tools are: {', '.join(catalogue.listing) or 'none'}."
            )
        forced = force.arguments if force and catalogue.find(force.tool) is tool else {}
        try:
            given = {**fitted(given, tool.arguments, tool.name), **forced}
            arguments = msgspec.convert(given, tool.arguments, strict=False)
        except (msgspec.ValidationError, Refusal) as error:
            schema = json.dumps(tool.spec.parameters)
            raise Refusal(f"Wrong arguments for {tool.name}: {error}. It takes {schema}") from error
        return Valid(tool, arguments, tool.effects(arguments))
    except Exception as error:
        return error


def _unwrapped(given: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The name and the arguments of the tool that `CallTool` calls."""
    if stray := [key for key, value in given.items() if key not in ("name", "arguments") and value is not None]:
        raise Refusal(f"CallTool has no argument `{stray[0]}`. Put the tool's own arguments inside `arguments`.")
    return str(given.get("name")), _object(given.get("arguments") or {})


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
