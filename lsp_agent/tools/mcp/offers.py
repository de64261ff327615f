"""How the model hears of the servers' tools: described, named, or summed up, by what they would cost."""

import re
from collections.abc import Iterator, Mapping

import msgspec

from lsp_agent.agent.calls.catalogue import Provided
from lsp_agent.agent.calls.tool import SEARCH_LIMIT
from lsp_agent.conversation.history import tokens_in
from lsp_agent.models.messages import ToolSpec, UserMessage
from lsp_agent.text.lines import count_of
from lsp_agent.tools.mcp.calls import ServerTool

_MOST_DESCRIBED = 100  # some providers take only 128 tools, ours included
_ROOM_FOR_NAMES = 1500  # in characters, for all servers


def offers(servers: Mapping[str, Mapping[str, ServerTool]], window: int) -> Iterator[tuple[str, Provided]]:
    """Takes each prefix's tools, and gives the sources to provide."""
    known = [each for tools in servers.values() for each in tools.values() if not each.stands_in]
    described = len(known) <= _MOST_DESCRIBED and _tokens_to_describe(known) < window / 10
    named = described or sum(len(each.name) + 2 for each in known) <= _ROOM_FOR_NAMES
    for prefix, tools in servers.items():
        real = {name: each for name, each in tools.items() if not each.stands_in}
        eager = {name: each for name, each in real.items() if described and _is_portable(each.schema)}
        label = "" if named or not real else _label(prefix, list(real), _ROOM_FOR_NAMES // len(servers))
        yield prefix, Provided(eager)
        yield f"{prefix}*", Provided({n: each for n, each in tools.items() if n not in eager}, False, label)


def changes(before: Mapping[str, ToolSpec], now: Mapping[str, ToolSpec]) -> str:
    """Describes the tools of `before` that are gone or changed. The loop tells the model of new ones."""
    gone = [name for name in before if name not in now]
    changed = [name for name in before if name in now and now[name] != before[name]]
    specs = "\n".join(msgspec.json.encode(now[name]).decode() for name in changed)
    if len(specs) > SEARCH_LIMIT:
        specs = f"{_some(changed, _ROOM_FOR_NAMES)}. ToolSearch describes them."
    lines = []
    if gone:
        lines.append(f"These MCP tools are gone: {_some(gone, _ROOM_FOR_NAMES)}.")
    if changed:
        lines.append(f"These MCP tools have changed, in their servers' words:\n{specs}")
    return "\n".join(lines)


def _tokens_to_describe(tools: list[ServerTool]) -> int:
    return tokens_in(UserMessage(msgspec.json.encode([each.spec for each in tools]).decode()))


def _label(prefix: str, names: list[str], room: int) -> str:
    short = [name.removeprefix(prefix) for name in names]
    head = f"{prefix}* ({count_of(len(short), 'tool')}"
    return f"{head}: {_some(short, room - len(head) - 10)})"


def _some(names: list[str], room: int) -> str:
    text = ", ".join(names)
    return text if len(text) <= room else "".join(text[: max(room, 0)].rpartition(", ")[:2]) + "…"


def _is_portable(schema: Mapping[str, object]) -> bool:
    """Whether every provider takes it. One that refuses a tool's schema refuses the whole request."""
    properties = schema.get("properties", {})
    return (
        not schema.keys() & {"anyOf", "oneOf", "allOf", "not", "enum", "$ref"}
        and isinstance(properties, dict)
        and all(re.fullmatch(r"[A-Za-z0-9_.-]{1,64}", name) for name in properties)
        and _arrays_are_plain(schema)
    )


def _arrays_are_plain(part: object) -> bool:
    if isinstance(part, dict):
        lacks_items = part.get("type") == "array" and not isinstance(part.get("items"), dict)
        return not lacks_items and all(map(_arrays_are_plain, part.values()))
    return not isinstance(part, list) or all(map(_arrays_are_plain, part))
