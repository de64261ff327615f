"""Gemini's generateContent wire format."""

import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

import msgspec

from lsp_agent.models.failures import BadReply, bad_call, declined, error_text, stream_failure
from lsp_agent.models.formats.wire import NO_SIGNATURE, Json, Reply, Round, Wire, as_object
from lsp_agent.models.messages import AssistantMessage, Attachment, Report, Request, Usage
from lsp_agent.models.presets import BUDGETS, THINKS_BY_BUDGET

_LEVELS = {"off": "MINIMAL", "minimal": "MINIMAL", "low": "LOW", "medium": "MEDIUM", "high": "HIGH", "max": "HIGH"}
_BAD_CALLS = {
    "MALFORMED_FUNCTION_CALL": "it could not be parsed",
    "UNEXPECTED_TOOL_CALL": "that tool is not in the request",
    "TOO_MANY_TOOL_CALLS": "the reply held too many calls",
}


class _Reply(Reply):
    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self._parts: list[Json] = []
        self._arguments: Json = {}  # of the call that is being streamed

    def take_event(self, event: Json) -> None:
        if event.get("error"):
            raise stream_failure(event)
        if reason := event.get("promptFeedback", {}).get("blockReason"):
            raise declined(reason)
        if "promptTokenCount" in (usage := event.get("usageMetadata", {})):
            output = usage.get("candidatesTokenCount", 0) + usage.get("thoughtsTokenCount", 0)
            self.usage = Usage(usage["promptTokenCount"], output, usage.get("cachedContentTokenCount", 0))
        for candidate in event.get("candidates", ())[:1]:
            for part in candidate.get("content", {}).get("parts", ()):
                self._take_part(part)
            if reason := candidate.get("finishReason"):
                self._finish(reason, candidate.get("finishMessage"))

    def has_content(self, event: Json) -> bool:
        parts = [part for each in event.get("candidates", ()) for part in each.get("content", {}).get("parts", ())]
        return any(any(part.values()) for part in parts)

    def message(self) -> AssistantMessage:
        for part in self._parts:
            if call := part.get("functionCall"):
                self.add_call(call.get("id"), call["name"], call["args"])
        if any("thoughtSignature" in part for part in self._parts):
            self.replay = self._parts
        return super().message()

    def _finish(self, reason: str, explanation: str | None) -> None:
        if reason in _BAD_CALLS:
            raise bad_call(error_text(explanation or _BAD_CALLS[reason]))
        if reason in ("MALFORMED_RESPONSE", "OTHER", "FINISH_REASON_UNSPECIFIED"):
            raise BadReply(f"The model's reply was aborted ({reason}).")
        if reason not in ("STOP", "MAX_TOKENS", "CONTINUATION"):
            raise declined(reason)
        self.stop = "end" if reason == "STOP" else "length"

    def _take_part(self, part: Json) -> None:
        """A signature stays on the part that it came with, so only unsigned text is joined."""
        if "functionCall" in part:
            call = part["functionCall"]
            if call.get("name"):
                self._arguments = call.get("args") or {}
                named = {key: call[key] for key in ("id", "name") if key in call}
                self._parts.append(part | {"functionCall": named | {"args": self._arguments}})
            for piece in call.get("partialArgs", ()):
                _extend(self._arguments, piece)
            return
        (self.think if part.get("thought") else self.say)(part.get("text"))
        if "thoughtSignature" in part:
            self._parts.append(part)
        elif part.get("text") and not part.get("thought"):
            if self._parts and self._parts[-1].keys() == {"text"}:
                self._parts[-1]["text"] += part["text"]
            else:
                self._parts.append({"text": part["text"]})


def _extend(arguments: Json, piece: Json) -> None:
    """Adds a piece of one argument, at a path such as `$.edits[0].old_string`."""
    steps = re.findall(r"\[(\d+)\]|\[['\"](.*?)['\"]\]|\.([^.\[]+)", piece["jsonPath"])
    path = [int(index) if index else quoted or name for index, quoted, name in steps]
    holder: Any = arguments
    for step, following in zip(path, [*path[1:], None], strict=True):
        empty: Any = "" if following is None else [] if isinstance(following, int) else {}
        if isinstance(holder, dict):
            holder.setdefault(step, empty)
        elif step == len(holder):
            holder.append(empty)
        if following is not None:
            holder = holder[step]
        elif "stringValue" in piece:
            holder[step] += piece["stringValue"]
        else:
            holder[step] = piece.get("numberValue", piece.get("boolValue"))


class Gemini(Wire):
    """Writes and reads Gemini's format."""

    title = "Gemini's format"
    reply = _Reply
    media = ("image", "pdf", "video")
    version = "/v1beta"

    @property
    def path(self) -> str:
        return f"/v1beta/models/{quote(self.target.id.removeprefix('models/'), safe='')}:streamGenerateContent?alt=sse"

    @staticmethod
    def key_headers(token: str) -> dict[str, str]:
        return {"x-goog-api-key": token}

    def items(self, round: Round) -> list[Json]:
        said = _said(round.reply) if round.reply else []
        calls = [part["functionCall"] for part in said if "functionCall" in part]
        results = [
            {
                "functionResponse": {key: call[key] for key in ("id", "name") if key in call}
                | {"response": {"error" if result.failed else "output": result.text}}
            }
            for call, result in zip(calls, round.results, strict=False)
        ]
        told = [part for result in round.results for part in _files(result.attachments)]
        told += [part for message in round.said for part in (*_files(message.attachments), {"text": message.text})]
        turns = (("model", said), ("user", results), ("user", told))
        return [{"role": role, "parts": parts} for role, parts in turns if parts]

    def envelope(self, request: Request, history: list[msgspec.Raw]) -> Json:
        body: Json = {"systemInstruction": {"parts": [{"text": request.system}]}} if request.system else {}
        if level := self.target.reasoning:
            by_budget = re.search(THINKS_BY_BUDGET, self.target.id)
            amount: Json = {"thinkingBudget": BUDGETS[level]} if by_budget else {"thinkingLevel": _LEVELS[level]}
            body["generationConfig"] = {"thinkingConfig": {"includeThoughts": level != "off", **amount}}
        if self.target.max_output_tokens:
            body.setdefault("generationConfig", {})["maxOutputTokens"] = self.target.max_output_tokens
        if request.tools:
            declarations = [
                {"name": spec.name, "description": spec.description, "parametersJsonSchema": spec.parameters}
                for spec in request.tools
            ]
            body["tools"] = [{"functionDeclarations": declarations}]
        if request.force_tool:
            forced = {"mode": "ANY", "allowedFunctionNames": [request.force_tool]}
            body["toolConfig"] = {"functionCallingConfig": forced}
        return body | {"contents": history}


def _said(message: AssistantMessage) -> list[Json]:
    if message.replay:
        return list(message.replay)
    calls: list[Json] = [{"functionCall": {"name": c.name, "args": as_object(c.arguments)}} for c in message.calls]
    if calls:
        calls[0]["thoughtSignature"] = NO_SIGNATURE
    return [{"text": message.text}, *calls] if message.text else calls


def _files(attachments: Iterable[Attachment]) -> list[Json]:
    return [{"inlineData": {"mimeType": each.media_type, "data": each.data}} for each in attachments]
