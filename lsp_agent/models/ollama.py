"""Ollama's own wire format. Its Chat Completions endpoint silently drops what does not fit a small window."""

from contextlib import aclosing
from typing import Any, NamedTuple

import msgspec

from lsp_agent.models.failures import stream_failure
from lsp_agent.models.http import Endpoint
from lsp_agent.models.local.defaults import USUAL_WINDOW
from lsp_agent.models.messages import AssistantMessage, Request, ToolResult, Usage, UserMessage
from lsp_agent.models.routes import Route
from lsp_agent.models.wire import Json, Reply, Round, Wire, as_object

_PROBED = 8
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


class Details(NamedTuple):
    """What Ollama says of a model."""

    window: int = USUAL_WINDOW
    capabilities: tuple[str, ...] | None = None  # None if the server does not say


async def details_of(model: str, route: Route, key: str | None) -> Details:
    """Asks Ollama about a model."""
    shown = await _ask(route, key, "/api/show", {"model": model})
    info = shown.get("model_info") or {}
    trained = info.get(f"{info.get('general.architecture')}.context_length") or USUAL_WINDOW
    capabilities = tuple(shown["capabilities"]) if shown.get("capabilities") else None
    return Details(trained if is_hosted(model, route) else min(trained, USUAL_WINDOW), capabilities)


async def installed_models(route: Route, key: str | None) -> list[str] | None:
    """The installed models, newest first, or None if no Ollama answers."""
    listed = await _ask(route, key, "/api/tags")
    return [model["name"] for model in listed["models"] or ()] if "models" in listed else None


async def best_model(route: Route, key: str | None) -> str | None:
    """The newest model that runs on that machine and calls tools, or else can chat."""
    names = [name for name in await installed_models(route, key) or () if not name.endswith("cloud")][:_PROBED]
    able = {name: (await details_of(name, route, key)).capabilities or ("completion",) for name in names}
    return next((name for wanted in ("tools", "completion") for name in names if wanted in able[name]), None)


def is_hosted(model: str, route: Route) -> bool:
    """Whether the model runs in Ollama's cloud."""
    return model.endswith("cloud") or route.shown.startswith("https://ollama.com")


async def _ask(route: Route, key: str | None, path: str, body: Any = None) -> Json:
    async with aclosing(Endpoint(route)) as endpoint:
        answer = await endpoint.fetch(endpoint.url(path, Ollama.version), Ollama.key_headers(key) if key else {}, body)
    return answer if isinstance(answer, dict) else {}
