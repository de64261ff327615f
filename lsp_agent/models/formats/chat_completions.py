"""The Chat Completions wire format."""

import json
import re

import msgspec

from lsp_agent.models.failures import stream_failure
from lsp_agent.models.formats.wire import (
    CACHE_MARKER,
    NO_SIGNATURE,
    Json,
    Reply,
    Round,
    Wire,
    cache_key,
    data_url,
    kind_of,
    with_cache_marker,
)
from lsp_agent.models.messages import AssistantMessage, Attachment, Report, Request, Usage, UserMessage


class _Call(msgspec.Struct):
    index: int | None
    id: str
    is_only_considered: bool  # the server parsed it out of a `<think>` block
    name: str = ""
    arguments: str = ""
    extra_content: Json | None = None  # Gemini's signature


class _Reply(Reply):
    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self._calls: list[_Call] = []
        self._details: list[Json] = []
        self._has_reasoning_content = False
        self._thinking_part: Json = {}  # Mistral's, without its text
        self._extra_content: Json | None = None

    def take_end(self) -> None:
        self.stop = self.stop or "end"

    def take_event(self, event: Json) -> None:
        # OpenRouter may report the token limit a second time, as an error.
        if (event.get("error") or event.get("object") == "error") and self.stop != "length":
            raise stream_failure(event)
        if usage := event.get("usage") or (event.get("x_groq") or {}).get("usage"):
            self.usage = _usage(usage)
        for choice in event.get("choices") or ():
            delta = _delta(choice)
            self._extra_content = delta.get("extra_content") or self._extra_content
            self._has_reasoning_content |= bool(delta.get("reasoning_content"))
            self.think(delta.get("reasoning_content") or delta.get("reasoning"))
            self._take_content(delta.get("content") or delta.get("refusal"))
            for detail in delta.get("reasoning_details") or ():
                self._extend_detail(detail)
            for part in delta.get("tool_calls") or ():
                self._extend_call(part)
            if reason := choice.get("finish_reason"):
                self._finish(reason, choice)
            elif choice.get("message") and "delta" not in choice:  # a whole message, where Snowflake gives no reason
                self.take_end()

    def has_content(self, event: Json) -> bool:
        deltas = map(_delta, event.get("choices") or ())
        return any(value for delta in deltas for key, value in delta.items() if key != "role")

    def message(self) -> AssistantMessage:
        signed_calls = []
        for call in self._calls:
            if call.is_only_considered:
                continue
            self.add_call(call.id, call.name, call.arguments)
            if call.extra_content:
                signed_calls.append({"id": self.calls[-1].id, "extra_content": call.extra_content})
        fields = self._reasoning_fields()
        if signed_calls:
            fields["tool_calls"] = signed_calls
        if self._extra_content:
            fields["extra_content"] = self._extra_content
        self.replay = [fields] if fields else []
        return super().message()

    def _reasoning_fields(self) -> Json:
        """The reasoning as this server wants it back."""
        reasoning, text = "".join(self.reasoning), "".join(self.text)
        if self._details:
            return {"reasoning_details": self._details}
        if self._thinking_part:
            thought = self._thinking_part | {"thinking": [_text(reasoning)]}
            return {"content": [thought, _text(text)] if text else [thought]}
        if self._has_reasoning_content and self.calls:
            return {"reasoning_content": reasoning}
        return {}

    def _finish(self, reason: str, choice: Json) -> None:
        if choice.get("error"):
            raise stream_failure(choice)
        self.end(reason)

    def _take_content(self, content: str | list[Json] | None) -> None:
        if not isinstance(content, list):
            return self.say(content)
        for part in content:  # Mistral sends typed parts
            if part.get("type") == "thinking":
                self._thinking_part |= {key: part[key] for key in ("type", "signature") if part.get(key)}
            self.think("".join(thought.get("text", "") for thought in part.get("thinking", ())))
            self.say(part.get("text"))
        return None

    def _extend_detail(self, detail: Json) -> None:
        """Adds a piece of signed reasoning, which OpenRouter streams in pieces."""
        last, field = self._details[-1] if self._details else {}, detail.get("type", "").removeprefix("reasoning.")
        if field in ("text", "summary") and all(last.get(key) == detail.get(key) for key in ("type", "index")):
            joined = (last.get(field) or "") + (detail.get(field) or "")
            last |= {key: value for key, value in detail.items() if value} | {field: joined}
        else:
            self._details.append(detail)

    def _extend_call(self, part: Json) -> None:
        """Adds a streamed piece to its tool call.

        Servers leave out the index, the id, or both, and some give every call the same index.
        """
        index, id, function = part.get("index"), part.get("id") or "", part.get("function") or {}
        name, arguments = function.get("name") or "", function.get("arguments") or ""
        call = next((call for call in reversed(self._calls) if index in (None, call.index)), None)
        if call is None or (name and call.name and (id != call.id if id else index is None)):
            self._calls.append(call := _Call(index, id, self.is_thinking))
        call.id, call.name = call.id or id, call.name or name
        call.extra_content = part.get("extra_content") or call.extra_content
        call.arguments += arguments if isinstance(arguments, str) else json.dumps(arguments)


def _delta(choice: Json) -> Json:
    """A server that does not stream sends the whole message in its place."""
    return choice.get("delta") or choice.get("message") or {}


def _usage(usage: Json) -> Usage:
    prompt, details = usage.get("prompt_tokens") or 0, usage.get("prompt_tokens_details") or {}
    output = max(usage.get("completion_tokens") or 0, (usage.get("total_tokens") or 0) - prompt)  # xAI omits reasoning
    cached = details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens") or usage.get("cached_tokens") or 0
    cost = usage["cost_in_usd_ticks"] / 1e10 if usage.get("cost_in_usd_ticks") else usage.get("cost")
    known = cost if isinstance(cost, int | float) else None
    return Usage(prompt, output, cached, details.get("cache_write_tokens") or 0, known)


class ChatCompletions(Wire):
    """Writes and reads Chat Completions."""

    title = "Chat Completions"
    reply = _Reply
    media = ("image", "pdf", "video")
    path = "/chat/completions"

    @property
    def _caches_claude(self) -> bool:
        """Claude caches only what is marked, behind any gateway."""
        return bool(self.target.caching and re.search(r"claude|^anthropic/", self.target.id, re.IGNORECASE))

    @property
    def _marks_blocks(self) -> bool:
        return self._caches_claude and not self.target.preset.caches_automatically

    def items(self, round: Round) -> list[Json]:
        items = [self._assistant(round.reply)] if round.reply else []
        for result in round.results:
            # A template that drops calls shows a result as if the user had typed it.
            text = f"<tool_response>\n{result.text}\n</tool_response>" if self.target.drops_calls else result.text
            items.append({"role": "tool", "tool_call_id": result.call_id, "content": text})
        said = list(round.said)
        if returned := tuple(each for result in round.results for each in result.attachments):
            said.insert(0, UserMessage("The files that the tools returned:", returned))  # a result holds only text
        if said and self.target.preset.alternates:
            attached = tuple(each for message in said for each in message.attachments)
            said = [UserMessage("\n\n".join(message.text for message in said), attached)]
            items += [{"role": "assistant", "content": "I have the results."}] if round.results else []
        items += [_user(message) for message in said]
        if self._marks_blocks:  # any of them may be the last message, and must read the same when it no longer is
            for item in items:
                if item["role"] != "assistant" and isinstance(item["content"], str):
                    item["content"] = [_text(item["content"])]
        return items

    def envelope(self, request: Request, history: list[msgspec.Raw]) -> Json:
        target, preset = self.target, self.target.preset
        body: Json = {"model": target.id, "stream": True}
        if preset.asks_for_usage:
            body["stream_options"] = {"include_usage": True}
        if target.reasoning:
            body |= preset.levels[target.reasoning]
        if target.max_output_tokens or target.states_reply_limit:
            body[preset.length_field] = target.reply_limit
        if target.caching and preset.takes_cache_key:
            body["prompt_cache_key"] = cache_key(request)
        system: str | list[Json] = request.system
        if self._marks_blocks:
            system, history = [_text(request.system) | CACHE_MARKER], with_cache_marker(history)
        elif self._caches_claude:
            body |= CACHE_MARKER
        body["messages"] = [{"role": "system", "content": system}, *history]
        if request.tools:
            body["tools"] = [{"type": "function", "function": spec} for spec in request.tools]
        if request.tools and target.drops_calls:
            body["stop"] = ["</tool_call>"]  # nothing else ends a reply at its call, and the model invents the result
        if request.force_tool:
            body["tool_choice"] = {"type": "function", "function": {"name": request.force_tool}}
        return body

    def _assistant(self, message: AssistantMessage) -> Json:
        text = _with_calls_as_text(message) if self.target.drops_calls else message.text
        item: Json = {"role": "assistant", "content": text or None}
        if self.target.preset.needs_reasoning:
            item["reasoning_content"] = " "
        for fields in message.replay:
            item |= fields
        signed = {call["id"]: call for call in item.pop("tool_calls", ())}
        if message.calls and not signed and self.target.preset.needs_signatures:
            signed[message.calls[0].id] = {"extra_content": {"google": {"thought_signature": NO_SIGNATURE}}}
        if message.calls:
            item["tool_calls"] = [
                {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
                | signed.get(call.id, {})
                for call in message.calls
            ]
        return item


def _with_calls_as_text(message: AssistantMessage) -> str:
    calls = [f'<tool_call>\n{{"name": "{c.name}", "arguments": {c.arguments}}}\n</tool_call>' for c in message.calls]
    return "\n".join(filter(None, [message.text, *calls]))


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def _user(message: UserMessage) -> Json:
    parts = [_text(message.text), *map(_part, message.attachments)]
    return {"role": "user", "content": parts if message.attachments else message.text}


def _part(attachment: Attachment) -> Json:
    kind, url = kind_of(attachment), data_url(attachment)
    if kind == "pdf":
        return {"type": "file", "file": {"filename": attachment.name, "file_data": url}}
    return {"type": f"{kind}_url", f"{kind}_url": {"url": url}}
