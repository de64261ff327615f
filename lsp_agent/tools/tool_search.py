"""The tool `ToolSearch`."""

import math
import re
from typing import Annotated, Any

import msgspec

from lsp_agent.agent.calls.catalogue import Catalogue
from lsp_agent.agent.calls.tool import SEARCH_LIMIT, Effects, Tool, tool
from lsp_agent.agent.gate.context import AgentContext
from lsp_agent.permissions.rules import MCP_PREFIX, names_tool

_ROOM_FOR_NAMES, _RUNNERS_UP = 4000, 15
_ENDING = re.compile(r"(?<=\w{3})(?:ies|ing|ed|es|e|y|(?<!s)s)$")
_FILLERS = frozenset(["a", "an", "and", "for", "from", "in", "is", "it", "of", "on", "or", "the", "to", "with"])


class Arguments(msgspec.Struct):
    query: Annotated[str, msgspec.Meta(description="Tool names, or words for what you need")]
    max_results: Annotated[int, msgspec.Meta(ge=1)] = 5


@tool("ToolSearch", effects=lambda args: Effects(args.query), limit=SEARCH_LIMIT)
async def tool_search(args: Arguments, context: AgentContext) -> str:
    """Describes the tools that you know only by name. Then call one through CallTool."""
    named, ranked = await find_tools(context, args.query, args.max_results + _RUNNERS_UP)
    catalogue = context.catalogue
    lines = _described(catalogue, [*named, *ranked], len(named) + args.max_results)
    asked_for = [name for name in catalogue.wildcards if not lines or name.removesuffix("__*") in args.query]
    waiting = [catalogue[name].description for name in asked_for]
    return "\n".join([*(lines or [f"No tool matches. The tools are {_some(catalogue.listing)}."]), *waiting])


async def find_tools(
    context: AgentContext, query: str, most: int, *, core_too: bool = False
) -> tuple[list[str], list[str]]:
    """Finds the tools that `query` names, and others that fit it, best first. It waits for starting servers."""
    words = re.findall(r"[\w*-]+", query.removeprefix("select:"))
    catalogue = context.catalogue
    if catalogue.wildcards and not all(_named(catalogue, word) for word in words):
        from lsp_agent.tools.mcp.hub import Hub

        await context.hosted(Hub).await_tools(query)
        catalogue = context.catalogue
    named = list(dict.fromkeys(name for word in words if (name := _named(catalogue, word))))
    groups = [word for word in words if not _named(catalogue, word) and _is_group(catalogue, word)]
    pool = [
        name
        for name in (catalogue.names if core_too else catalogue.deferred)
        if name not in (*catalogue.wildcards, *named) and (not groups or any(names_tool(each, name) for each in groups))
    ]
    asked = [word for word in words if word not in groups]
    if all(_named(catalogue, word) for word in asked):
        return named, pool if groups else []
    return named, _ranked([catalogue[name] for name in pool], _terms(" ".join(asked)))[:most]


def _named(catalogue: Catalogue, word: str) -> str | None:
    found = catalogue.find(word)
    return found.name if found and found.name in catalogue.tools and found.name not in catalogue.wildcards else None


def _is_group(catalogue: Catalogue, word: str) -> bool:
    could_be = "*" in word or word.startswith(MCP_PREFIX)
    return could_be and any(names_tool(word, name) for name in catalogue.deferred)


def _described(catalogue: Catalogue, names: list[str], most: int) -> list[str]:
    """Whole descriptions for as many as fit, since half a schema is of no use, and names for the rest."""
    lines: list[str] = []
    room = SEARCH_LIMIT - _ROOM_FOR_NAMES - 1000
    for name in names[:most]:
        line = msgspec.json.encode(catalogue[name].spec).decode()
        if (room := room - len(line) - 1) < 0 and lines:
            break
        lines.append(line)
    rest = names[len(lines) :]
    if rest:
        lines.append(f"Search by name for these too: {_some(rest)}.")
    return lines


def _some(names: list[str]) -> str:
    if len(text := ", ".join(names)) <= _ROOM_FOR_NAMES:
        return text
    shown = text[:_ROOM_FOR_NAMES].split(", ")[:-1]
    return f"{', '.join(shown)}, and {len(names) - len(shown)} more, which other words may find"


def _ranked(tools: list[Tool[Any]], query: set[str]) -> list[str]:
    """Ranks the tools that fit. A rare word counts for more, and more still in a name, above all a short one."""
    terms = {each.name: (_terms(each.name), _terms(each.description)) for each in tools}
    scores = dict.fromkeys(terms, 0.0)
    for term in query:
        hits = {
            name: weight
            for name, (title, about) in terms.items()
            if (weight := _holds(title, term) * (2 + 3 / max(len(title), 1)) + _holds(about, term))
        }
        for name, weight in hits.items():
            scores[name] += weight * math.log(1 + len(tools) / len(hits))
    return sorted(filter(scores.__getitem__, scores), key=scores.__getitem__, reverse=True)


def _holds(terms: set[str], term: str) -> float:
    """Scores 1 for the term itself, and half for a longer word that starts with it."""
    if term in terms:
        return 1
    return 0.5 if len(term) > 3 and any(each.startswith(term) for each in terms) else 0


def _terms(text: str) -> set[str]:
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold())
    return {_ENDING.sub("", word) for word in set(words) - _FILLERS}
