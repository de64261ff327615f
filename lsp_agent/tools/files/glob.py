"""The Glob tool."""

import asyncio
import os
import re
from collections.abc import Callable
from typing import Annotated

import msgspec

from lsp_agent.agent.calls.tool import SEARCH_LIMIT, Context, Effects, tool
from lsp_agent.errors import Refusal
from lsp_agent.workspace.listing import list_files, note_on_skipped


class Arguments(msgspec.Struct):
    pattern: str
    path: Annotated[str, msgspec.Meta(description="Folder to search; default the workspace")] = "."
    hidden: bool = False


def _split(args: Arguments) -> tuple[str, str]:
    """The folder to search and the pattern within it.

    The folders that a pattern spells out count as named, so they may be outside `path`, ignored, or symlinks.
    """
    start = re.match(r"(?!!)/?(?:[^*?\[{/\\]+/+)*(?=.)", args.pattern)
    if not start or not start[0]:
        return args.path, args.pattern
    return os.path.join(args.path, start[0]), "/" + args.pattern[start.end() :]


@tool("Glob", effects=lambda args: Effects(args.pattern, reads=[_split(args)[0]]), limit=SEARCH_LIMIT)
async def glob(args: Arguments, context: Context) -> str:
    """Lists the files that match a pattern such as src/**/*.{ts,tsx}, newest first. A pattern with no slash matches
    at any depth. Ignored and hidden files are left out."""
    view, (place, pattern) = context.view, _split(args)
    folder = view.resolve(place)
    hidden = args.hidden or names_hidden(pattern)
    names = await list_files(view, folder, hidden=hidden)
    if not names and not folder.is_dir():
        raise Refusal(f"{os.path.normpath(place)} is not a folder.")

    def age(name: str) -> float:
        if view.draft and folder / name in view.draft:
            return -float("inf")
        try:
            return -os.stat(f"{folder}/{name}").st_mtime
        except OSError:
            return 0

    found = await asyncio.to_thread(lambda: sorted(filter(matcher(pattern), names), key=age))
    if not found:
        return "No files match." + await note_on_skipped(view, folder, hidden, context.withholds)
    prefix = "" if folder == view.workspace.root else view.workspace.name(folder) + "/"
    return "\n".join(prefix + name for name in found)


def names_hidden(pattern: str) -> bool:
    """Tells whether a pattern spells out a name that starts with a dot."""
    return re.search(r"(?:^|[/{,])\.[^./]", re.sub(r"\*\{.*?\}", "*", pattern)) is not None


def matcher(pattern: str) -> Callable[[str], object]:
    """Compiles a pattern. Brackets match as a class and also as themselves, for folders such as `[slug]`."""
    from wcmatch import glob as wc

    flags = wc.GLOBSTAR | wc.BRACE | wc.DOTGLOB | wc.NEGATE | wc.NEGATEALL | wc.FORCEUNIX
    anchored = pattern.removeprefix("./").removeprefix("/")
    spellings = [anchored, re.sub(r"(?<!\\)[\[\]]", r"\\\g<0>", anchored)] if "[" in anchored else [anchored]
    try:
        wanted, unwanted = wc.translate(spellings, flags=flags | (wc.MATCHBASE if anchored == pattern else 0))
    except Exception as error:  # wcmatch keeps its error's class private
        raise Refusal(f"The pattern cannot be used: {error}. Simplify it.") from error
    # One expression is several times quicker than wcmatch's own matcher.
    return re.compile("".join(f"(?!{each})" for each in unwanted) + f"(?:{'|'.join(wanted) or '(?!)'})").match
