"""A server on loopback that speaks every wire format, and refuses what the real ones refuse."""

import asyncio
import hashlib
import json
import re
import threading
from dataclasses import dataclass, field

import msgspec
from jsonschema import Draft202012Validator

from lsp_agent.models.messages import Request, ToolSpec, UserMessage
from lsp_agent.models.providers import open_model
from lsp_agent.settings.schema import Settings
from tests.support.model import LoopbackModel, QuietHandler

READ = ToolSpec("Read", "Reads a file.", {"type": "object", "properties": {"file_path": {"type": "string"}}})
HELLO = Request("Be brief.", [READ], [UserMessage("Hello")])
HANG_UP = object()
MODELS = {
    "anthropic": "anthropic/claude-sonnet-5-6",
    "responses": "openai/gpt-6.2-sol",
    "gemini": "gemini/gemini-3.8-flash",
    "chat": "mistral/mistral-medium-latest",
    "ollama": "ollama/small",
}
_VERTEX = r"/v1/projects/[\w-]+/locations/[\w-]+/publishers"
_PATHS = {
    "anthropic": rf"/v1/messages|/model/[^/]+/invoke-with-response-stream|{_VERTEX}/anthropic/.+:streamRawPredict",
    "responses": r"(/openai/v1|/v1)?/responses",
    "gemini": rf"(/v1beta|{_VERTEX}/google)/models/[\w.-]+:streamGenerateContent\?alt=sse",
    "chat": r"(/openai/v1|/openai/deployments/x|/v1)?/chat/completions(\?.*)?",
    "ollama": r"/api/chat",
}


@dataclass
class Says:
    """A reply in whichever format was asked for, after signed reasoning where the format has it."""

    text: str = ""
    reads: tuple = ()
    cut_off: bool = False  # by the token limit
    dropped: int = 0  # events lost from the end


@dataclass
class Raw:
    body: object  # bytes, JSON, or a list of events
    status: int = 200
    headers: dict = field(default_factory=lambda: {"Retry-After": "0"})
    stall: bool = False
    keep_alive: bytes = b""  # sent again and again after the body


def refusal(message, status=400, **headers):
    return Raw({"error": {"message": message}}, status, {"Retry-After": "0", **headers})


def chunk(finish=None, **delta):
    """One event of Chat Completions."""
    return {"choices": [{"delta": delta, "finish_reason": finish}]}


def framed(events, format):
    template = "{}\n" if format == "ollama" else "data: {}\n\n"
    return "".join(template.format(json.dumps(event, ensure_ascii=False)) for event in events).encode()


class Vendor(LoopbackModel):
    def __init__(self, tls=None, handler=None):
        self.script, self.requests, self.headers, self.paths, self.violations, self.events = [], [], [], [], [], []
        self.installed = {}  # what Ollama shows of each model
        self.props = {}  # what llama.cpp says of itself
        self.published, self.asked = {}, []  # what the provider says of its models, by path; the GET requests
        self.closing = threading.Event()
        super().__init__(handler or VendorHandler, tls, path="")

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def settings(self, model, **more):
        return msgspec.convert({"model": MODELS.get(model, model), "base_url": self.url, **more}, Settings)

    def talk(self, model, conversation, *script, **settings):
        """Runs `conversation(model, report)` against a script."""
        self.script[:] = script

        async def main():
            opened = await open_model(self.settings(model, **settings), self.events.append)
            try:
                return await conversation(opened, self.events.append)
            finally:
                await opened.close()

        return asyncio.run(main())

    def ask(self, model, *script, request=HELLO, **settings):
        return self.talk(model, lambda opened, report: opened.reply(request, report), *script, **settings)

    def heard(self, kind):
        return [event for event in self.events if isinstance(event, kind)]


class VendorHandler(QuietHandler):
    def do_GET(self):
        vendor = self.server
        vendor.asked.append((self.path, self.headers, len(vendor.requests)))
        models = {"models": [{"name": name} for name in vendor.installed]}
        answer = {"/props": vendor.props, "/api/tags": models, **vendor.published}.get(self.path)
        answer = refusal("no such path", 404) if answer is None else answer
        self.send(answer if isinstance(answer, Raw) else Raw(answer), "")

    def do_POST(self):
        self.raw = self.rfile.read(int(self.headers["Content-Length"]))
        self.answer(json.loads(self.raw))

    def answer(self, body):
        vendor = self.server
        path = re.sub(r"^http://[^/]+", "", self.path)  # as a proxy
        if path == "/api/show":
            return self.send(Raw(vendor.installed.get(body["model"], {})), "")
        format = next((name for name, pattern in _PATHS.items() if re.fullmatch(pattern, path)), None)
        vendor.requests.append(body)
        vendor.headers.append(self.headers)
        vendor.paths.append(self.path)
        if not format:
            return self.send(refusal("no such path", 404), "")
        check, answer = FORMATS[format]
        try:
            signature = check(body)
        except AssertionError as error:
            vendor.violations.append(str(error))
            return self.send(refusal(str(error)), format)
        turn = vendor.script.pop(0) if vendor.script else Says("Done.")
        turn = turn(body) if callable(turn) else turn
        if turn is HANG_UP:
            self.close_connection = True
            return None
        if isinstance(turn, Says):
            events = list(answer(turn, signature))
            turn = Raw(events[: len(events) - turn.dropped])
        return self.send(turn, format)

    def send(self, turn, format):
        stream = "application/x-ndjson" if format == "ollama" else "text/event-stream"
        is_stream = isinstance(turn.body, list)
        data = framed(turn.body, format) if is_stream else turn.body
        data = data if isinstance(data, bytes) else json.dumps(data).encode()
        self.send_response(turn.status)
        if turn.keep_alive:
            return self._keep_alive(data, turn.keep_alive)
        headers = {"Content-Type": stream if is_stream else "application/json", **turn.headers}
        for name, value in {**headers, "Content-Length": len(data) + turn.stall}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)
        if turn.stall:
            self.server.closing.wait(30)
        return None

    def _keep_alive(self, data, beat):
        self.end_headers()
        self.wfile.write(data)
        while not self.server.closing.wait(0.02):
            self.wfile.write(beat)


def _sign(*prefix):
    return hashlib.sha256(json.dumps(prefix).encode()).hexdigest()


def _require(condition, complaint):
    if not condition:
        raise AssertionError(complaint)


def _check_anthropic(body):
    waiting, used = [], set()
    messages = json.loads(json.dumps(body["messages"]).replace(', "cache_control": {"type": "ephemeral"}', ""))
    _require(body["max_tokens"] > body.get("thinking", {}).get("budget_tokens", 0), "the budget is over max_tokens")
    for index, tool in enumerate(body.get("tools", ())):
        is_valid = Draft202012Validator(Draft202012Validator.META_SCHEMA).is_valid(tool["input_schema"])
        _require(is_valid, f"tools.{index}.custom.input_schema: JSON schema is invalid")
    _require(json.dumps(body).count('"cache_control"') <= 4, "too many markers")
    _require(messages[0]["role"] == messages[-1]["role"] == "user", "the user speaks first and last")
    for index, message in enumerate(messages):
        blocks = message["content"]
        _require(blocks and all(b["text"].strip() for b in blocks if b["type"] == "text"), "empty content")
        results = [block.get("tool_use_id") for block in blocks if block["type"] == "tool_result"]
        _require(results == waiting == [b.get("tool_use_id") for b in blocks[: len(waiting)]], "results come first")
        errors = [part for block in blocks if block.get("is_error") for part in block["content"]]
        _require(all(part["type"] == "text" for part in errors), "all content must be type `text` if `is_error`")
        waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
        _require(all(re.fullmatch(r"[\w-]+", id) and id not in used for id in waiting), "bad or repeated id")
        used.update(waiting)
        for block in (block for block in blocks if block["type"] == "thinking"):
            signed = _sign(body.get("model"), body.get("system"), body.get("tools"), messages[:index])
            _require((block["thinking"], block["signature"]) == ("Hm.", signed), "Invalid `signature` in block")
    return _sign(body.get("model"), body.get("system"), body.get("tools"), messages)


def _anthropic(turn, signature):
    usage = {"input_tokens": 100, "cache_read_input_tokens": 900, "output_tokens": 1}
    yield {"type": "message_start", "message": {"usage": usage}}
    thought = [{"type": "thinking_delta", "thinking": "Hm."}, {"type": "signature_delta", "signature": signature}]
    blocks = [({"type": "thinking", "thinking": ""}, thought)]
    blocks.append(({"type": "text", "text": ""}, [{"type": "text_delta", "text": turn.text}]))
    for path in turn.reads:
        id = f"toolu_{signature[:8]}{path.replace('.', '_')}"
        start = {"type": "tool_use", "id": id, "name": "Read", "input": {}}
        blocks.append((start, [{"type": "input_json_delta", "partial_json": json.dumps({"file_path": path})}]))
    for index, (start, deltas) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
    reason = "max_tokens" if turn.cut_off else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 50}}


def _check_responses(body):
    items = body["input"]
    _require(body["store"] is False, "it would be stored")
    calls, outputs = (
        [item["call_id"] for item in items if item.get("type") == kind]
        for kind in ("function_call", "function_call_output")
    )
    _require(calls == outputs and len(set(calls)) == len(calls), "a call has no output, or two")
    for index, item in enumerate(items):
        if item.get("type") == "reasoning":
            _require(item["encrypted_content"] == _sign(body["model"]), "encrypted content could not be verified")
            _require(items[index + 1].get("role") != "user", "reasoning item without its following item")
    return _sign(body["model"]), len(items)


def _responses(turn, signed):
    signature, position = signed
    thought = {"type": "reasoning", "id": f"rs_{position}", "summary": [], "encrypted_content": signature}
    yield {"type": "response.output_item.added", "item": thought | {"encrypted_content": "incomplete"}}
    yield {"type": "response.output_item.done", "item": thought}
    if turn.text:
        yield {"type": "response.output_text.delta", "delta": turn.text}
        said = {"type": "message", "phase": "commentary", "content": [{"type": "output_text", "text": turn.text}]}
        yield {"type": "response.output_item.done", "item": said}
    for path in turn.reads:
        call = {"call_id": f"call_{position}{path}", "name": "Read", "arguments": json.dumps({"file_path": path})}
        yield {"type": "response.output_item.done", "item": {"type": "function_call", **call}}
    usage = {"input_tokens": 1000, "input_tokens_details": {"cached_tokens": 900}, "output_tokens": 50}
    yield {"type": "response.incomplete" if turn.cut_off else "response.completed", "response": {"usage": usage}}


def _check_gemini(body):
    waiting = []
    for index, content in enumerate(body["contents"]):
        parts = content["parts"]
        _require(parts and all(part.get("text") != "" or len(part) > 1 for part in parts), "empty content")
        _require([p["functionResponse"]["name"] for p in parts if "functionResponse" in p] == waiting, "unanswered")
        calls = [part for part in parts if "functionCall" in part]
        waiting = [part["functionCall"]["name"] for part in calls]
        allowed = (_sign(index), "skip_thought_signature_validator")
        _require(not calls or calls[0].get("thoughtSignature") in allowed, "missing thought_signature")
    return _sign(len(body["contents"]))


def _gemini(turn, signature):
    parts = [{"functionCall": {"name": "Read", "args": {"file_path": path}}} for path in turn.reads] or [{"text": ""}]
    parts[0]["thoughtSignature"] = signature
    for part in [{"text": "Hm.", "thought": True}, {"text": turn.text}, *parts]:
        yield {"candidates": [{"content": {"parts": [part]}}]}
    usage = {"promptTokenCount": 1000, "cachedContentTokenCount": 900, "candidatesTokenCount": 50}
    yield {"candidates": [{"finishReason": "MAX_TOKENS" if turn.cut_off else "STOP"}], "usageMetadata": usage}


def _check_chat(body):
    waiting, last, is_mistral = [], None, body["model"].startswith("mistral")
    for message in body["messages"]:
        if message["role"] == "tool":
            _require(waiting and waiting.pop(0) == message["tool_call_id"], "a result has no call")
        else:
            _require(not waiting, "a call has no result")
            waiting = [call["id"] for call in message.get("tool_calls", ())]
            _require(waiting or message["content"], "empty content")
        if is_mistral:
            _require(all(re.fullmatch(r"[A-Za-z0-9]{9}", id) for id in waiting), "ids have nine characters")
            _require((last, message["role"]) != ("tool", "user"), "Unexpected role 'user' after role 'tool'")
        if body["model"].startswith("deepseek") and message.get("tool_calls"):
            _require(message.get("reasoning_content"), "missing reasoning")
        last = message["role"]
    return is_mistral


def _chat(turn, is_mistral):
    yield {"choices": [{"delta": {"content": turn.text, **({} if is_mistral else {"reasoning_content": "Hm."})}}]}
    for index, path in enumerate(turn.reads):
        function = {"name": "Read", "arguments": json.dumps({"file_path": path})}
        id = f"{index:09}" if is_mistral else f"functions.Read:{index}"
        yield {"choices": [{"delta": {"tool_calls": [{"index": index, "id": id, "function": function}]}}]}
    usage = {"prompt_tokens": 1000, "prompt_tokens_details": {"cached_tokens": 900}, "completion_tokens": 50}
    yield {"choices": [{"finish_reason": "length" if turn.cut_off else "stop"}], "usage": usage}


def _check_ollama(body):
    _require(body["truncate"] is False and body["options"]["num_ctx"], "history would be dropped")
    calls = [call for message in body["messages"] for call in message.get("tool_calls", ())]
    _require(all(isinstance(call["function"]["arguments"], dict) for call in calls), "arguments are objects")


def _ollama(turn, _):
    calls = [{"function": {"name": "Read", "arguments": {"file_path": path}}} for path in turn.reads]
    yield {"message": {"thinking": "Hm.", "content": turn.text, "tool_calls": calls}, "done": False}
    reason = "length" if turn.cut_off else "stop"
    yield {"done": True, "done_reason": reason, "prompt_eval_count": 1000, "eval_count": 50}


FORMATS = {
    "anthropic": (_check_anthropic, _anthropic),
    "responses": (_check_responses, _responses),
    "gemini": (_check_gemini, _gemini),
    "chat": (_check_chat, _chat),
    "ollama": (_check_ollama, _ollama),
}
