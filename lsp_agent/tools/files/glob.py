import asyncio
import os
import re
from collections.abc import Callable
from typing import Annotated

import msgspec

from lsp_agent.agent.calls.tool import SEARCH_LIMIT, Context, Effects, tool
from lsp_agent.errors import Refusal
from lsp_agent.workspace.listing import list_files


class Arguments(msgspec.Struct):
    pattern: str
    path: Annotated[str, msgspec.Meta(description="Folder to search; default the workspace")] = "."
    hidden: bool = False


def _split(args: Arguments) -> tuple[str, str]:
    """The folder to search and the pattern within it. A pattern may start outside `path`."""
    start = re.match(r"(?:/|~/|\.\./|[A-Za-z]:/)(?:[^*?\[{/]+/)*", args.pattern)
    if not start:
        return args.path, args.pattern
    return os.path.join(args.path, start[0]), "/" + args.pattern[start.end() :]


@tool("Glob", effects=lambda args: Effects(args.pattern, reads=[_split(args)[0]]), limit=SEARCH_LIMIT)
async def glob(args: Arguments, context: Context) -> str:
    """Lists the files that match a pattern such as src/**/*.{ts,tsx}, newest first. A pattern with no slash matches
    at any depth. Ignored and hidden files are left out."""
    view, (place, pattern) = context.view, _split(args)
    folder = view.workspace.resolve(place)
    names = await list_files(view, folder, hidden=args.hidden or names_hidden(pattern))
    if not names and not folder.is_dir():
        raise Refusal(f"{place} is not a folder.")

    def age(name: str) -> float:
        if view.draft and folder / name in view.draft:
            return -float("inf")
        try:
            return -os.stat(f"{folder}/{name}").st_mtime
        except OSError:
            return 0

    found = await asyncio.to_thread(lambda: sorted(filter(matcher(pattern), names), key=age))
    prefix = "" if folder == view.workspace.root else view.workspace.name(folder) + "/"
    return "\n".join(prefix + name for name in found) or "No files match."


def names_hidden(pattern: str) -> bool:
    return re.search(r"(?:^|[/{,])\.[^./]", re.sub(r"\*\{.*?\}", "*", pattern)) is not None


def matcher(pattern: str) -> Callable[[str], bool]:
    from wcmatch import glob as wc

    flags = wc.GLOBSTAR | wc.BRACE | wc.DOTGLOB | wc.NEGATE | wc.NEGATEALL | wc.FORCEUNIX
    anchored = pattern.removeprefix("./").removeprefix("/")
    try:
        return wc.compile(anchored, flags=flags | (wc.MATCHBASE if anchored == pattern else 0)).match
    except Exception as error:  # wcmatch keeps its error's class private
        raise Refusal(f"The pattern cannot be used: {error}. Simplify it.") from error
