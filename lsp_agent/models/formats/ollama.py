"""Ollama's own wire format. Its Chat Completions endpoint silently drops what does not fit a small window."""

import msgspec

from lsp_agent.models.failures import stream_failure
from lsp_agent.models.formats.wire import Json, Reply, Round, Wire, as_object
from lsp_agent.models.messages import AssistantMessage, Request, ToolResult, Usage, UserMessage

_THINK = {"off": False, "minimal": "low", "low": "low", "medium": "medium", "high": "high", "max": "high"}


class _Reply(Reply):
    def take_event(self, event: Json) -> None:
        if event.get("error"):
            raise stream_failure(event)
        message = event.get("message") or {}
        self.think(message.get("thinking"))
        self.say(message.get("content"))
        for call in message.get("tool_calls") or ():
            if not self.is_thinking:
                self.add_call(call.get("id"), call["function"]["name"], call["function"].get("arguments"))
        if event.get("done"):
            self.end(event.get("done_reason") or "stop")
            self.usage = Usage(event.get("prompt_eval_count") or 0, event.get("eval_count") or 0)
            if self.reasoning and self.calls:
                self.replay = [{"thinking": "".join(self.reasoning)}]

    def has_content(self, event: Json) -> bool:
        return any(value for key, value in (event.get("message") or {}).items() if key != "role")


class Ollama(Wire):
    """Writes and reads Ollama's format."""

    title = "Ollama's format"
    reply = _Reply
    media = ("image",)
    can_force = False
    version = "/v1"
    path = "/api/chat"

    def items(self, round: Round) -> list[Json]:
        calls = round.reply.calls if round.reply else ()
        return [
            *([_assistant(round.reply)] if round.reply else ()),
            *(_input("tool", each) | {"tool_name": call.name} for call, each in zip(calls, round.results, strict=True)),
            *(_input("user", message) for message in round.said),
        ]

    def envelope(self, request: Request, history: list[msgspec.Raw]) -> Json:
        target = self.target
        body: Json = {"model": target.id, "stream": True, "truncate": False, "shift": False}
        body["options"] = {"num_ctx": target.window}
        if target.max_output_tokens:
            body["options"]["num_predict"] = target.max_output_tokens
        if target.reasoning:
            body["think"] = _THINK[target.reasoning]
        if request.tools:
            body["tools"] = [{"type": "function", "function": spec} for spec in request.tools]
        return body | {"messages": [{"role": "system", "content": request.system}, *history]}


def _assistant(message: AssistantMessage) -> Json:
    item: Json = {"role": "assistant", "content": message.text, **(message.replay[0] if message.replay else {})}
    if message.calls:
        item["tool_calls"] = [
            {"function": {"name": call.name, "arguments": as_object(call.arguments)}} for call in message.calls
        ]
    return item


def _input(role: str, message: UserMessage | ToolResult) -> Json:
    images = {"images": [each.data for each in message.attachments]} if message.attachments else {}
    return {"role": role, "content": message.text, **images}
