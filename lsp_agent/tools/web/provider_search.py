"""A provider's own search: one request to the conversation's model, with the provider's search tool and no other."""

import asyncio
import json
from collections.abc import Callable, Iterator
from contextlib import aclosing
from typing import NamedTuple

from lsp_agent.agent.calls.tool import Spending
from lsp_agent.errors import Refusal
from lsp_agent.models import prices
from lsp_agent.models.auth import KeyAuth
from lsp_agent.models.formats.anthropic import Anthropic
from lsp_agent.models.formats.encoder import Encoder
from lsp_agent.models.formats.gemini import Gemini
from lsp_agent.models.formats.responses import Responses
from lsp_agent.models.formats.wire import Json, Target, Wire
from lsp_agent.models.http import Endpoint
from lsp_agent.models.messages import Request, UserMessage
from lsp_agent.models.presets import PRESETS
from lsp_agent.models.providers import for_model
from lsp_agent.models.routes import Route, find_route
from lsp_agent.settings.schema import Settings
from lsp_agent.tools.web.findings import Source, with_sources

_SECONDS = 180
_INSTRUCTIONS = "Search the web for what the user gives you. Report what you find briefly, with exact names and dates."


class _Gathered(NamedTuple):
    cited: list[Source]
    consulted: list[Source]
    errors: list[str]


def _sources(entries: list[Json] | None) -> Iterator[Source]:
    for entry in entries or ():
        if url := entry.get("url") or entry.get("uri"):
            title = entry.get("title") or ""
            yield Source(url, "" if title.isdigit() else title)  # xAI numbers its citations there


def _gather_anthropic(event: Json, gathered: _Gathered) -> None:
    block = event.get("content_block") or {}
    if block.get("type") == "web_search_tool_result":
        entries = block["content"] if isinstance(block["content"], list) else [block["content"]]
        gathered.errors.extend(entry["error_code"] for entry in entries if "error_code" in entry)
        gathered.consulted.extend(_sources(entries))
    gathered.cited.extend(_sources([(event.get("delta") or {}).get("citation") or {}]))


def _gather_responses(event: Json, gathered: _Gathered) -> None:
    if event.get("type") != "response.output_item.done":
        return
    item = event["item"]
    if item["type"] == "web_search_call":
        action = item.get("action") or {}
        if item.get("status") == "failed":
            gathered.errors.append("failed")
        gathered.consulted.extend(_sources([action, *(action.get("sources") or ())]))
    for part in item.get("content") or ():
        gathered.cited.extend(_sources(part.get("annotations")))


def _gather_gemini(event: Json, gathered: _Gathered) -> None:
    for candidate in event.get("candidates", ()):
        chunks = candidate.get("groundingMetadata", {}).get("groundingChunks", ())
        gathered.cited.extend(_sources([chunk.get("web", {}) for chunk in chunks]))


class _Search(NamedTuple):
    wire: type[Wire]
    gather: Callable[[Json, _Gathered], None]
    options: Json
    folder: str = ""  # of the provider's address, where that format is not its usual one


def _anthropic_tool(version: str) -> Json:
    return {"tools": [{"type": f"web_search_{version}", "name": "web_search", "max_uses": 5}]}


_WEB_SEARCH: Json = {"tools": [{"type": "web_search"}]}
_SEARCHES = {
    "anthropic": _Search(Anthropic, _gather_anthropic, _anthropic_tool("20250305")),  # the one that all models take
    "deepseek": _Search(Anthropic, _gather_anthropic, _anthropic_tool("20260209"), "/anthropic"),
    "openai": _Search(Responses, _gather_responses, _WEB_SEARCH | {"include": ["web_search_call.action.sources"]}),
    "xai": _Search(Responses, _gather_responses, _WEB_SEARCH),
    "gemini": _Search(Gemini, _gather_gemini, {"tools": [{"googleSearch": {}}]}),
}


def searching_route(model: str, settings: Settings) -> Route | None:
    """Returns the route for a model's own search. None if it has none, or a gateway speaks another format for it."""
    provider = model.partition("/")[0]
    if provider not in _SEARCHES or not settings.web.provider_search:
        return None
    route = find_route(provider, for_model(settings, model))
    if route.preset.format != PRESETS[provider].format:
        return None
    folder = _SEARCHES[provider].folder
    return route._replace(url=route.url.rstrip("/").removesuffix("/v1") + folder) if folder else route


async def search_by_provider(query: str, model: str, route: Route, meter: Spending) -> str:
    """Asks the model once more, with its provider's search tool, and returns the answer with its sources."""
    provider, _, id = model.partition("/")
    search = _SEARCHES[provider]
    wire = search.wire(Target(model, id, route.preset, caching=None, options=search.options))
    reply, gathered = wire.reply(lambda _: None), _Gathered([], [], [])

    def take(data: str) -> bool:
        has_content = reply.take(data, wire.title)
        if data.lstrip().startswith("{"):
            search.gather(json.loads(data), gathered)
        return has_content

    body = Encoder(wire).body(Request(_INSTRUCTIONS, (), [UserMessage(query)]))
    auth = KeyAuth(route.key, await route.key.read(), wire.key_headers)
    headers = wire.fixed_headers | await auth.headers(route.url, body)
    meter.start_step()
    try:
        async with asyncio.timeout(_SECONDS), aclosing(Endpoint(route)) as endpoint:
            await endpoint.stream(endpoint.url(wire.path, wire.version), headers, body, take)
    except TimeoutError:
        raise Refusal(f"The search took over {_SECONDS} s. Try a narrower query.") from None
    finally:
        if reply.usage.input_tokens:
            meter.charge(await prices.priced(reply.usage, wire.target))
    sources, text = [*gathered.cited, *gathered.consulted], reply.finish(wire.title).text
    if reply.stop is None:
        raise Refusal("The search's answer was cut short. Try again.")
    if gathered.errors and not sources:
        raise Refusal(f"The provider's search gave an error ({gathered.errors[0]}). Try again later.")
    return with_sources(text if sources else f"[No page was found, so this is from memory.]\n{text}", sources)
