"""Anthropic's Messages wire format."""

import re

import msgspec

from lsp_agent.errors import ContextOverflow
from lsp_agent.models.failures import BadReply, bad_call, declined, stream_failure
from lsp_agent.models.formats.wire import (
    CACHE_MARKER,
    Json,
    Reply,
    Round,
    Wire,
    as_object,
    call_name,
    kind_of,
    with_cache_marker,
)
from lsp_agent.models.messages import AssistantMessage, Attachment, Report, Request, ToolResult, Usage
from lsp_agent.models.presets import BUDGETS, THINKS_BY_BUDGET

API_VERSION = "2026-10-21"
_SMALLEST_BUDGET = 1024
_FIELDS = {"text_delta": "text", "thinking_delta": "thinking", "signature_delta": "signature"}


class _Reply(Reply):
    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self._blocks: dict[int, Json] = {}
        self._inputs: dict[int, str] = {}
        self._counts: dict[str, int] = {}
        self._id: str | None = None

    def take_event(self, event: Json) -> None:
        match event.get("type", "error"):
            case "message_start":
                self._start(event["message"])
            case "message":  # from a server that does not stream
                self._start(event)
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

    def has_content(self, event: Json) -> bool:
        return str(event["type"]).startswith(("message", "content_block"))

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

    def _start(self, message: Json) -> None:
        """The first event may already hold the whole message."""
        if self._blocks and message.get("id") != self._id:  # a gateway has retried, and joined the two streams
            raise BadReply("The model's reply started again halfway.")
        self._id = message.get("id")
        self._count(message.get("usage"))
        for index, block in enumerate(message.get("content") or ()):
            self._blocks[index] = block
            self.think(block.get("thinking"))
            self.say(block.get("text"))
        self._finish(message)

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
                raise bad_call("its arguments did not fit the schema")
            case "max_tokens" | "pause_turn":
                self.stop = "length"
            case str():
                self.end(reason)


def _is_whole(block: Json) -> bool:
    """Whether a block can be sent back.

    The server refuses blank text, and thinking that was cut off before its signature.
    """
    field = {"text": "text", "thinking": "signature"}.get(block["type"], "type")
    return bool(block.get(field, "").strip())


class Anthropic(Wire):
    """Writes and reads Anthropic's Messages format."""

    title = "Anthropic's Messages format"
    reply = _Reply
    media = ("image", "pdf")
    version = "/v1"
    fixed_headers = {"anthropic-version": API_VERSION}
    caches_automatically = True  # a marker at the top of the request follows the last message

    @property
    def path(self) -> str:
        return "/v1/messages"

    @staticmethod
    def key_headers(token: str) -> dict[str, str]:
        return {"x-api-key": token}

    def items(self, round: Round) -> list[Json]:
        items: list[Json] = [{"role": "assistant", "content": _said(round.reply)}] if round.reply else []
        content = [_result(each) for each in round.results]
        content += [_file(file) for each in round.results if each.failed for file in each.attachments]
        for message in round.said:
            content += [*map(_file, message.attachments), {"type": "text", "text": message.text}]
        return [*items, {"role": "user", "content": content}] if content else items

    def envelope(self, request: Request, history: list[msgspec.Raw]) -> Json:
        target, longest = self.target, self.target.reply_limit
        body: Json = {"model": target.id, "stream": True, "max_tokens": longest, **self._thinking(longest)}
        if target.caching and self.caches_automatically:
            body |= CACHE_MARKER
        elif target.caching:
            history = with_cache_marker(history)
        if request.system:  # its marker lets new conversations share it
            body["system"] = [{"type": "text", "text": request.system, **(CACHE_MARKER if target.caching else {})}]
        if request.tools:
            body["tools"] = [
                {"name": spec.name, "description": spec.description, "input_schema": spec.parameters}
                for spec in request.tools
            ]
        if request.force_tool:
            body["tool_choice"] = {"type": "tool", "name": request.force_tool}
        return body | {"messages": history}

    def _thinking(self, longest_reply: int) -> Json:
        if not (level := self.target.reasoning):
            return {}
        if level == "off":
            return {"thinking": {"type": "disabled"}}
        if re.search(THINKS_BY_BUDGET, self.target.id):
            budget = max(min(BUDGETS[level], longest_reply // 2), _SMALLEST_BUDGET)  # it counts toward the reply
            return {"thinking": {"type": "enabled", "budget_tokens": budget}}
        if level == "minimal":  # what some models have in place of `disabled`
            return {"thinking": {"type": "between_tools"}}
        return {"thinking": {"type": "adaptive", "display": "summarized"}, "output_config": {"effort": level}}


def _said(message: AssistantMessage) -> list[Json]:
    if message.replay:
        return list(message.replay)
    text: list[Json] = [{"type": "text", "text": message.text}] if message.text.strip() else []
    return text + [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": as_object(call.arguments)}
        for call in message.calls
    ]


def _result(result: ToolResult) -> Json:
    """A failed result may hold only text, so its files follow the results."""
    files = [] if result.failed else [_file(each) for each in result.attachments]
    content = [*files, {"type": "text", "text": result.text}]
    return {"type": "tool_result", "tool_use_id": result.call_id, "content": content, "is_error": result.failed}


def _file(attachment: Attachment) -> Json:
    source = {"type": "base64", "media_type": attachment.media_type, "data": attachment.data}  # msgspec writes base64
    return {"type": "document" if kind_of(attachment) == "pdf" else "image", "source": source}
