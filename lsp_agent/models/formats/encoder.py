"""Turns a request into the bytes that one model is sent."""

import json

import msgspec

from lsp_agent.models.formats.history import HistoryEncoder
from lsp_agent.models.formats.wire import Json, Wire
from lsp_agent.models.messages import Request, ToolSpec


class Encoder:
    """Encodes requests for a wire's target, leaving out what that target is known to refuse."""

    def __init__(self, wire: Wire) -> None:
        self.wire, self.target = wire, wire.target
        self._history = HistoryEncoder(wire)

    def changed(self, **fields: object) -> "Encoder":
        """Returns an encoder for the same target with other values in these fields."""
        return Encoder(type(self.wire)(msgspec.structs.replace(self.target, **fields)))

    def asks_in_words(self, request: Request) -> bool:
        """Whether the request names a tool that this model cannot be forced to call."""
        return bool(request.force_tool) and not (self.wire.can_force and self.target.can_be_forced)

    def body(self, request: Request) -> bytes:
        """Returns the request's JSON."""
        force_tool = request.force_tool
        if self.asks_in_words(request):
            request, force_tool = request.with_note(f"Answer by calling the {force_tool} tool."), None
        tools = [_loosened(spec) if spec.name in self.target.loose_tools else spec for spec in request.tools]
        if not self.target.takes_tools:
            tools, force_tool = [], None
        request = Request(request.system, tools, request.messages, force_tool)
        envelope = self.wire.envelope(request, self._history.encode(request.messages))
        return msgspec.json.encode(_merged(envelope, self.target.options))


def _loosened(spec: ToolSpec) -> ToolSpec:
    """A tool whose schema is in its description, where no server checks it."""
    description = f"{spec.description}\nIts arguments follow this JSON Schema: {json.dumps(spec.parameters)}"
    return ToolSpec(spec.name, description, {"type": "object", "properties": {}, "additionalProperties": True})


def _merged(body: Json, extra: Json) -> Json:
    merged = dict(body)
    for key, value in extra.items():
        both_tables = isinstance(value, dict) and isinstance(body.get(key), dict)
        merged[key] = _merged(body[key], value) if both_tables else value
    return merged
