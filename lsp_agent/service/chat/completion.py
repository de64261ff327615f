"""Completes `/commands`, their arguments, `@files` and `@symbols`."""

import asyncio
import re
from contextlib import suppress

from lsp_agent.agent.session.session import Session
from lsp_agent.service.chat.registry import all_commands
from lsp_agent.service.completion import Completion
from lsp_agent.workspace.listing import list_files
from lsp_agent.workspace.view import View

_MOST = 20
_SYMBOL_SECONDS = 0.3


async def complete(session: Session, text: str) -> list[Completion]:
    """Returns the completions for a message, given up to the cursor."""
    if named := re.fullmatch(r"/([\w-]*)(?: +(.*))?", text):
        commands = all_commands(session)
        if named[2] is None:
            return [Completion(text, f"/{c.name}", c.help) for c in commands.values() if c.name.startswith(named[1])]
        if (command := commands.get(named[1])) and command.choices:
            return [Completion(named[2], each) for each in command.choices(session) if named[2].lower() in each.lower()]
    if mention := re.search(r"(?<![^\s(])@(\S*)$", text):
        return await _mentions(session, mention[1])
    return []


async def _mentions(session: Session, query: str) -> list[Completion]:
    view, wanted = View(session.workspace), query.lower()
    names = [name for name in await list_files(view, session.workspace.root) if wanted in name.lower()]
    names.sort(key=lambda name: (not name.rpartition("/")[2].lower().startswith(wanted), len(name)))
    found = [Completion(f"@{query}", _mention(name), "file") for name in names[:_MOST]]
    if len(query) > 1 and "/" not in query:
        with suppress(TimeoutError):  # a cold index goes on building, for the next keystroke
            asking = asyncio.shield(session.home.index.symbols(view, query, _MOST))
            for symbol in await asyncio.wait_for(asking, _SYMBOL_SECONDS):
                place = _mention(f"{session.workspace.name(symbol.path)}:{symbol.row + 1}")
                found.append(Completion(f"@{query}", f"{symbol.name} ({place})", symbol.kind))
    return found


def _mention(name: str) -> str:
    return f'@"{name}"' if " " in name else f"@{name}"
