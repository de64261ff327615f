"""Names that every provider takes: at most 64 of `[A-Za-z0-9_-]`."""

import re
from collections.abc import Iterable

from lsp_agent import storage
from lsp_agent.permissions.rules import MCP_PREFIX

_LONGEST, _LONGEST_SERVER = 64, 32


def prefix_of(server: str) -> str:
    """Returns `mcp__SERVER__`. SERVER holds no `__`, so a rule for one server cannot cover another's tools."""
    plain = re.sub(r"[^A-Za-z0-9-]+", "_", server).strip("_")
    return f"{MCP_PREFIX}{plain if 0 < len(plain) <= _LONGEST_SERVER else _marked(plain, server, _LONGEST_SERVER)}__"


def legal_names(prefix: str, tools: Iterable[str]) -> dict[str, str]:
    """Maps each of a server's tool names to ours. One that is legal as it stands has the first claim."""
    plain = {tool: prefix + re.sub(r"[^A-Za-z0-9_-]", "_", tool) for tool in tools}
    taken: set[str] = set()
    for tool in sorted(plain, key=lambda tool: (plain[tool] != prefix + tool, tool)):
        if len(plain[tool]) > _LONGEST or plain[tool].casefold() in taken:
            plain[tool] = _marked(plain[tool], tool, _LONGEST)
        taken.add(plain[tool].casefold())
    return plain


def _marked(plain: str, original: str, longest: int) -> str:
    return f"{plain[: longest - 9]}-{storage.digest(original)[:8]}"
