"""Anthropic's Messages wire format."""

import re

import msgspec

from lsp_agent.errors import ContextOverflow
from lsp_agent.models.failures import declined, garbled, stream_failure
from lsp_agent.models.messages import AssistantMessage, Report, Request, ToolResult, Usage, UserMessage
from lsp_agent.models.presets import BUDGETS, SHORT_REPLIES, THINKS_BY_BUDGET
from lsp_agent.models.wire import Json, Reply, Round, Wire, as_object, call_name, kind_of

_API_VERSION = "2026-10-21"
_LONGEST_REPLY = 32_000
_MARKER = {"cache_control": {"type": "ephemeral"}}
_FIELDS = {"text_delta": "text", "thinking_delta": "thinking", "signature_delta": "signature"}


class _Reply(Reply):
    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self._blocks: dict[int, Json] = {}
        self._inputs: dict[int, str] = {}
        self._counts: dict[str, int] = {}

    def take_event(self, event: Json) -> None:
        match event.get("type", "error"):
            case "message_start":
                self._count(event["message"].get("usage"))
            case "content_block_start":
                block = self._blocks[event["index"]] = event["content_block"]
                self.say(block.get("text"))
            case "content_block_delta":
                self._extend(event["index"], event["delta"])
            case "message_delta":
                self._count(event.get("usage"))
                self._finish(event["delta"])
            case "error":
                raise stream_failure(event)

    def message(self) -> AssistantMessage:
        for index, block in self._blocks.items():
            if self._inputs.get(index):
                block["input"] = as_object(self._inputs[index])
            if block["type"] == "tool_use":
                self.add_call(block.get("id"), block["name"], self._inputs.get(index) or block.get("input"))
                block |= {"id": self.calls[-1].id, "name": call_name(block["name"]), "input": block.get("input", {})}
        kept = [block for block in self._blocks.values() if _is_whole(block)]
        if any(block["type"] not in ("text", "tool_use") for block in kept):
            self.replay = kept
        return super().message()

    def _extend(self, index: int, delta: Json) -> None:
        block = self._blocks.setdefault(index, {"type": "text"})
        if field := _FIELDS.get(delta["type"]):
            block[field] = block.get(field, "") + delta[field]
            self.say(delta.get("text"))
            self.think(delta.get("thinking"))
        elif delta["type"] == "input_json_delta":
            self._inputs[index] = self._inputs.get(index, "") + delta["partial_json"]
        elif delta["type"] == "citations_delta":
            block["citations"] = [*(block.get("citations") or ()), delta["citation"]]

    def _count(self, usage: Json | None) -> None:
        """Later counts replace earlier ones. Its `input_tokens` leaves the cached ones out."""
        self._counts |= {key: value for key, value in (usage or {}).items() if isinstance(value, int)}
        fresh, output, read, written = (
            self._counts.get(f"{kind}_tokens", 0)
            for kind in ("input", "output", "cache_read_input", "cache_creation_input")
        )
        self.usage = Usage(fresh + read + written, output, read, written)

    def _finish(self, delta: Json) -> None:
        match reason := delta.get("stop_reason"):
            case "refusal":
                raise declined((delta.get("stop_details") or {}).get("explanation") or "it gave no reason")
            case "model_context_window_exceeded":
                raise ContextOverflow("The reply filled the model's context window.")
            case "schema_enforcement_failed":
                raise garbled(reason)
            case "max_tokens" | "pause_turn":
                self.stop = "length"
            case str():
                self.stop = "end"


def _is_whole(block: Json) -> bool:
    """The server refuses blank text, and thinking that was cut off before its signature."""
    field = {"text": "text", "thinking": "signature"}.get(block["type"], "type")
    return bool(block.get(field, "").strip())


class Anthropic(Wire):
    title = "Anthropic's Messages format"
    reply = _Reply
    media = ("image", "pdf")
    version = "/v1"
    path = "/v1/messages"

    @staticmethod
    def headers(key: str | None) -> dict[str, str]:
        return {"anthropic-version": _API_VERSION, **({"x-api-key": key} if key else {})}

    def items(self, round: Round) -> list[Json]:
        items: list[Json] = [{"role": "assistant", "content": _said(round.reply)}] if round.reply else []
        content = [
            {"type": "tool_result", "tool_use_id": each.call_id, "content": _blocks(each), "is_error": each.failed}
            for each in round.results
        ]
        content += [block for message in round.said for block in _blocks(message)]
        return [*items, {"role": "user", "content": content}] if content else items

    def envelope(self, request: Request, history: list[msgspec.Raw]) -> Json:
        target = self.target
        longest = 4096 if re.search(SHORT_REPLIES, target.id) else min(_LONGEST_REPLY, target.window // 4)
        # At the top, the marker follows the last message. The system prompt's lets new conversations share it.
        marker = _MARKER if target.caching else {}
        body: Json = {"model": target.id, "stream": True, "max_tokens": longest, **marker, **self._thinking()}
        if request.system:
            body["system"] = [{"type": "text", "text": request.system, **marker}]
        if request.tools:
            body["tools"] = [
                {"name": spec.name, "description": spec.description, "input_schema": spec.parameters}
                for spec in request.tools
            ]
        if request.force_tool:
            body["tool_choice"] = {"type": "tool", "name": request.force_tool}
        return body | {"messages": history}

    def _thinking(self) -> Json:
        if not (level := self.target.reasoning):
            return {}
        if level == "off":
            return {"thinking": {"type": "disabled"}}
        if re.search(THINKS_BY_BUDGET, self.target.id):
            return {"thinking": {"type": "enabled", "budget_tokens": BUDGETS[level]}}
        return {"thinking": {"type": "adaptive", "display": "summarized"}, "output_config": {"effort": level}}


def _said(message: AssistantMessage) -> list[Json]:
    if message.replay:
        return list(message.replay)
    text: list[Json] = [{"type": "text", "text": message.text}] if message.text.strip() else []
    return text + [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": as_object(call.arguments)}
        for call in message.calls
    ]


def _blocks(message: UserMessage | ToolResult) -> list[Json]:
    files: list[Json] = [
        {
            "type": "document" if kind_of(each) == "pdf" else "image",
            "source": {"type": "base64", "media_type": each.media_type, "data": each.data},  # msgspec writes base64
        }
        for each in message.attachments
    ]
    return [*files, {"type": "text", "text": message.text}]
