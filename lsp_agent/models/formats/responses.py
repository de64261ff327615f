"""OpenAI's Responses wire format, with nothing stored on the server."""

import re

import msgspec

from lsp_agent.models.failures import stream_failure
from lsp_agent.models.formats.wire import (
    Json,
    Reply,
    Round,
    Wire,
    cache_key,
    call_name,
    data_url,
    kind_of,
    valid_arguments,
)
from lsp_agent.models.messages import AssistantMessage, Attachment, Report, Request, ToolResult, Usage, UserMessage
from lsp_agent.models.presets import CAN_SKIP_CACHE

_CALLS = {"function_call": "arguments", "custom_tool_call": "input", "apply_patch_call": "operation"}


class _Reply(Reply):
    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self._items: list[Json] = []
        self._message_start = 0  # in `text`

    def take_event(self, event: Json) -> None:
        if "type" not in event and "output" in event:
            self._take_whole(event)
            return
        match event.get("type", "error").removeprefix("response."):
            case "output_item.added" if event["item"]["type"] == "message":
                self.say("\n\n" if self.text else "")
                self._message_start = len(self.text)
            case "output_text.delta" | "refusal.delta":
                self.say(event["delta"])
            case "reasoning_summary_part.added":
                self.think("\n\n" if self.reasoning else "")
            case "reasoning_summary_text.delta" | "reasoning_text.delta":
                self.think(event["delta"])
            case "output_item.done":
                self._take_item(event["item"])
            case "completed" | "incomplete" | "cancelled" as status:
                self._finish(status, event["response"])
            case "failed":
                raise stream_failure(event["response"].get("error") or "it gave no reason")
            case "error":
                raise stream_failure(event)

    def has_content(self, event: Json) -> bool:
        if "delta" in event:
            return bool(event["delta"])
        return "type" not in event or str(event["type"]).endswith((".added", ".done"))

    def _take_whole(self, response: Json) -> None:
        """Takes the reply of a server that does not stream, as the events that it stands for."""
        if response.get("error"):
            raise stream_failure(response["error"])
        for item in response["output"]:
            self.take_event({"type": "output_item.added", "item": item})
            if item["type"] == "reasoning":
                self.think("\n\n".join(part["text"] for part in item.get("summary") or item.get("content") or ()))
            self._take_item(item)
        self._finish("completed", response)

    def _take_item(self, item: Json) -> None:
        """Only a finished item is whole: the `encrypted_content` of one that was just added is not."""
        if item["type"] == "reasoning":
            self._items.append(_reasoning(item))
        elif item["type"] == "message":
            text = "".join(part.get("text") or part.get("refusal") or "" for part in item["content"])
            streamed = "".join(self.text[self._message_start :])
            self.say(text[len(streamed) :] if text.startswith(streamed) else "")
            self.text[self._message_start :] = [text] if text else []
            self._message_start = len(self.text)
            phase = {"phase": item["phase"]} if item.get("phase") else {}
            self._items.append({"type": "message", "role": "assistant", "content": text, **phase})
        elif field := _CALLS.get(item["type"]):
            self.add_call(item.get("call_id"), item.get("name") or item["type"].removesuffix("_call"), item[field])
            call = self.calls[-1]
            self._items.append(_call(call.id, call_name(call.name), valid_arguments(call.arguments)))

    def _finish(self, status: str, response: Json) -> None:
        if "incomplete" in (status, response.get("status")):
            self.stop = "length"
        self.end((response.get("incomplete_details") or {}).get("reason") or response.get("status") or status)
        self._complete_reasoning(response.get("output") or [])
        usage = response.get("usage") or {}
        details = usage.get("input_tokens_details") or {}
        cached = (details.get("cached_tokens") or 0, details.get("cache_write_tokens") or 0)
        self.usage = Usage(usage.get("input_tokens") or 0, usage.get("output_tokens") or 0, *cached)
        while self._items and self._items[-1].get("type") == "reasoning":  # refused without the item that it led to
            self._items.pop()
        if any("encrypted_content" in item or "phase" in item for item in self._items):
            self.replay = self._items

    def _complete_reasoning(self, output: list[Json]) -> None:
        """Azure may give `encrypted_content` only in the last event. Reasoning without it cannot be sent back."""
        streamed = [item for item in self._items if item["type"] == "reasoning"]
        final = [item for item in output if item.get("type") == "reasoning"]
        for item, whole in zip(streamed, final, strict=False):
            if not item.get("encrypted_content"):
                item |= _reasoning(whole)
        self._items = [item for item in self._items if item["type"] != "reasoning" or item.get("encrypted_content")]


def _reasoning(item: Json) -> Json:
    return {key: item[key] for key in ("type", "id", "summary", "encrypted_content") if key in item}


class Responses(Wire):
    """Writes and reads OpenAI's Responses format."""

    title = "OpenAI's Responses format"
    reply = _Reply
    media = ("image", "pdf")
    path = "/responses"

    def items(self, round: Round) -> list[Json]:
        return [
            *(_said(round.reply) if round.reply else ()),
            *(
                {"type": "function_call_output", "call_id": one.call_id, "output": _content(one)}
                for one in round.results
            ),
            *({"role": "user", "content": _content(message)} for message in round.said),
        ]

    def envelope(self, request: Request, history: list[msgspec.Raw]) -> Json:
        target = self.target
        body: Json = {"model": target.id, "stream": True, "store": False, "instructions": request.system}
        if target.reasoning == "off":
            body["reasoning"] = {"effort": "none"}
        elif target.reasoning:
            body["reasoning"] = {"effort": target.reasoning, "summary": "auto"}
        if target.preset.asks_for_reasoning:
            body["include"] = ["reasoning.encrypted_content"]
        if target.max_output_tokens:
            body["max_output_tokens"] = target.max_output_tokens
        if target.caching:
            body["prompt_cache_key"] = cache_key(request)
        elif target.caching is False and re.search(CAN_SKIP_CACHE, target.id):
            body["prompt_cache_options"] = {"mode": "explicit"}  # and no breakpoint is marked
        if request.tools:
            body["tools"] = [
                {"type": "function", **msgspec.structs.asdict(spec), "strict": False} for spec in request.tools
            ]
        if request.force_tool:
            body["tool_choice"] = {"type": "function", "name": request.force_tool}
        return body | {"input": history}


def _said(message: AssistantMessage) -> list[Json]:
    if message.replay:
        return list(message.replay)
    text: list[Json] = [{"type": "message", "role": "assistant", "content": message.text}] if message.text else []
    return text + [_call(call.id, call.name, call.arguments) for call in message.calls]


def _call(id: str, name: str, arguments: str) -> Json:
    return {"type": "function_call", "call_id": id, "name": name, "arguments": arguments}


def _content(message: UserMessage | ToolResult) -> str | list[Json]:
    if not message.attachments:
        return message.text
    return [{"type": "input_text", "text": message.text}, *map(_part, message.attachments)]


def _part(attachment: Attachment) -> Json:
    if kind_of(attachment) == "pdf":
        return {"type": "input_file", "filename": attachment.name, "file_data": data_url(attachment)}
    return {"type": "input_image", "image_url": data_url(attachment), "detail": "auto"}
