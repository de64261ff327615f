"""What a task's first request is told about the code. Nothing here waits for the index or starts a process."""

import asyncio
import os
import re
from collections.abc import Iterable
from pathlib import Path

from lsp_agent.errors import Refusal
from lsp_agent.index.index import Index, Withheld, nothing
from lsp_agent.index.stored.location import store_path
from lsp_agent.text.lines import well_formed
from lsp_agent.workspace.view import View

_MOST_RANKED, _MOST_WORDS, _MOST_DEFINERS = 300, 60, 3
_LOOKS_LIKE_CODE = re.compile(r"`([\w.]+)[`(]|(\w+)\(|\b(\w+_\w+|\w+[A-Z]\w*)|(?<=\w )([A-Z]\w+)")


async def signatures_used(
    index: Index, view: View, path: Path, rows: range, budget: int, withheld: Withheld = nothing
) -> str:
    """Gives `path:line: signature` for each definition that `rows` use, in at most `budget` characters."""

    def lines() -> list[str]:
        from lsp_agent.index.used import Search

        try:
            found = Search(view, index.roots, path).run(rows)
        except (Refusal, OSError):
            return []
        return [
            f"{view.workspace.name(file)}:{each.row + 1}: {each.signature}"
            + (f"  (in {each.container})" if each.container else "")
            for file, each in dict.fromkeys(found)
            if not withheld(file)
        ]

    return _within(budget, await asyncio.to_thread(lines))


async def outline(index: Index, view: View, prompt: str, budget: int, withheld: Withheld = nothing) -> str:
    """Gives a line of `path: names` for each file: first those that `prompt` points to, then the most used."""
    roots = [root for root in index.roots if store_path(root).exists()]
    return await asyncio.to_thread(_outline, roots[0], view, prompt, budget, withheld) if roots else ""


async def file_names(view: View, prompt: str, budget: int, withheld: Withheld = nothing) -> str:
    """Gives a line for each file: first those whose names are words of `prompt`, then those nearest to the top."""
    from lsp_agent.workspace.listing import list_files

    root, words = view.workspace.root, set(re.findall(r"\w+", prompt.lower()))
    names = await list_files(view, root) if root in view.workspace.granted else []

    def lines() -> str:
        names.sort(key=lambda name: (Path(name).stem.lower() not in words, name.count("/")))
        return _within(budget, (name for name in names if not withheld(root / name)))

    return await asyncio.to_thread(lines)


def _outline(root: Path, view: View, prompt: str, budget: int, withheld: Withheld) -> str:
    import sqlite3

    from lsp_agent.index.stored.store import IndexStore

    store, prompt = IndexStore(root, lock_timeout=0.005), well_formed(prompt[:4000])
    spelled = dict.fromkeys(name for groups in _LOOKS_LIKE_CODE.findall(prompt) for name in "".join(groups).split("."))
    words = list(dict.fromkeys(re.findall(r"[a-z]{4,}", prompt.lower())))[:_MOST_WORDS]
    try:
        defining = store.definers(list(spelled)[:_MOST_WORDS], _MOST_DEFINERS)
        ranked = store.ranking(list(defining), words, _MOST_RANKED)
    except (sqlite3.Error, OSError):
        return ""
    prefix = "" if root == view.workspace.root else view.workspace.name(root) + "/"
    deleted = {str(path) for path, file in view.draft.items() if file.deletes}

    def line(name: str, names: str) -> str:
        listed = names.split(", ")
        first = [each for each in defining.get(name, ()) if each not in listed and f"{each}()" not in listed]
        return f"{prefix}{name}: {', '.join([*first, *listed])}"

    present = (row for row in ranked if os.path.isfile(file := os.path.join(root, row[0])) and file not in deleted)
    return _within(budget, (line(*row) for row in present if not withheld(root / row[0])))


def _within(budget: int, lines: Iterable[str]) -> str:
    kept = []
    for line in lines:
        if len(line) <= budget:
            kept.append(line)
            budget -= len(line) + 1
        elif budget < 100:
            break
    return "\n".join(kept)
