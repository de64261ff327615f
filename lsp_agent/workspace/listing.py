"""Lists the files of the view, without what .gitignore excludes. Symlinks are not followed."""

import asyncio
import os
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from lsp_agent import storage
from lsp_agent.process.children import find_program, output_of
from lsp_agent.workspace.ignores import NEVER_LISTED, Ignores
from lsp_agent.workspace.view import View
from lsp_agent.workspace.workspace import Workspace, repository_of

_MOST_SCANNED, _MOST_NAMED = 3000, 12  # folders, and names, for a note


async def list_files(view: View, folder: Path, *, hidden: bool = False, containing: Sequence[str] = ()) -> list[str]:
    """Lists the files under `folder`, relative to it, with forward slashes, sorted.

    `containing` holds ripgrep's arguments for a search. It only narrows the list: the caller still has to match.
    """
    ignores = Ignores(view.workspace, folder, hidden)
    ripgrep = find_program("rg", not_under=view.workspace.untrusted_roots)
    found = await _ripgrep(ripgrep, folder, hidden, containing) if ripgrep and folder.is_dir() else None

    def with_overlay() -> list[str]:
        if found is None or any(map(_trips_ripgrep, [*map(str, ignores.outer_files()), *_rule_files(folder, found)])):
            names = {scan.prefix + name for scan in ignores.walk() for name in scan.files}
        else:
            names = set(found)
        for path, text in view.overlay().items():
            if path != folder and path.is_relative_to(folder):
                name = path.relative_to(folder).as_posix()
                if text is None:
                    names.discard(name)
                elif name not in names and not ignores.hides(path):
                    names.add(name)
        # Reading our own settings and state needs a yes, which a search of a folder around them does not have.
        own = (home for home in (storage.home("config"), storage.home("state")) if folder in home.parents)
        private = tuple(f"{home.relative_to(folder).as_posix()}/" for home in own)
        return sorted((name for name in names if not name.startswith(private)) if private else names)

    return await asyncio.to_thread(with_overlay)


async def list_saved_files(workspace: Workspace, folder: Path, *, hidden: bool = False) -> list[str]:
    """Lists the files under `folder` on disk alone, as `list_files` does."""
    return await list_files(View(replace(workspace, buffers={})), folder, hidden=hidden)


async def note_on_skipped(view: View, folder: Path, hidden: bool, withheld: Callable[[Path], object]) -> str:
    """Names what a search of `folder` passed over, so that finding nothing is not taken for there being nothing."""

    def note() -> str:
        links, skipped = [], []
        for scan in islice(Ignores(view.workspace, folder, hidden).walk(), _MOST_SCANNED):
            links += [scan.prefix + name for name in sorted(scan.links)]
            skipped += [scan.prefix + name for name in sorted(scan.skipped) if not _is_clutter(name)]
        skipped.sort(key=lambda name: name.rstrip("/").rpartition("/")[2].startswith("."))
        kinds = {"Symlinks": listed(links), "Ignored or hidden": listed(skipped)}
        parts = " ".join(f"{kind}: {names}." for kind, names in kinds.items() if names)
        return f"\n[Not searched, unless given as path. {parts}]" if parts else ""

    def listed(names: list[str]) -> str:
        prefix = "" if folder == view.workspace.root else f"{view.workspace.name(folder)}/"
        shown = [prefix + name for name in names[:_MOST_NAMED] if not withheld(folder / name)]
        more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
        return ", ".join(shown) + more

    return await asyncio.to_thread(note)


def _is_clutter(name: str) -> bool:
    return name.rstrip("/") in (*NEVER_LISTED, "__pycache__", ".gitignore", ".DS_Store")


def _rule_files(folder: Path, names: Iterable[str]) -> list[str]:
    """The places of the ignore files that ripgrep read on its way to `names`."""
    folders = {""}
    for name in {name.rpartition("/")[0] for name in names}:
        while name not in folders:
            folders.add(name)
            name = name.rpartition("/")[0]
    return [f"{folder}/{name}/.gitignore" for name in folders]


def _trips_ripgrep(rules: str) -> bool:
    """Whether ripgrep would misread an ignore file.

    Unlike git, it drops every rule after a line that is not UTF-8, and before version 15 the one after a BOM.
    """
    if not os.path.isfile(rules):
        return False
    try:
        return Path(rules).read_text("utf-8").startswith("\ufeff")
    except (UnicodeError, OSError):
        return True


async def _ripgrep(program: Path, folder: Path, hidden: bool, containing: Sequence[str]) -> list[str] | None:
    options = ["--no-config", "--null", "--path-separator=/", "--no-messages", "--no-ignore-dot"]
    options += [f"--glob=!{name}" for name in NEVER_LISTED]
    if hidden:
        options.append("--hidden")
    if not repository_of(folder):
        options.append("--no-require-git")
    job = ["--files-with-matches", *containing] if containing else ["--files"]
    status, output = await output_of([program, *options, *job, "."], cwd=folder)
    if status > 1 and not output:  # a pattern that it does not know, such as a look-ahead
        return await _ripgrep(program, folder, hidden, ()) if containing else None
    listed = os.fsdecode(output)
    names = ("\0" + listed).replace("\0./", "\0").split("\0")[1:-1]
    if hidden or "/." not in listed:
        return names
    return [name for name in names if "/." not in "/" + name]  # a `!.name` rule makes ripgrep list a hidden file
