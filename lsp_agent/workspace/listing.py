"""Lists the files of the view, without what .gitignore excludes. Symlinks are not followed."""

import asyncio
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from lsp_agent import storage
from lsp_agent.process.children import find_program, output_of
from lsp_agent.workspace.files import has_foreign_bytes
from lsp_agent.workspace.view import View
from lsp_agent.workspace.workspace import Workspace, repository_of

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_NEVER_LISTED = (".git", ".lsp-agent")


async def list_files(view: View, folder: Path, *, hidden: bool = False, containing: Sequence[str] = ()) -> list[str]:
    """The names of the files under `folder`, relative to it, with forward slashes, sorted.

    `containing` holds ripgrep's arguments for a search. It only narrows the list: the caller still has to match.
    """
    ignores = Ignores(view.workspace, folder, hidden)
    ripgrep = find_program("rg", not_under=view.workspace.untrusted_roots)
    usable = folder.is_dir() and not any(_stops_ripgrep(place / ".gitignore") for place in (folder, *folder.parents))
    found = await _ripgrep(ripgrep, folder, hidden, containing) if ripgrep and usable else None

    def with_overlay() -> list[str]:
        names = set(ignores.walk(folder, "") if found is None else found)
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
        return sorted(name for name in names if not name.startswith(private))

    return await asyncio.to_thread(with_overlay)


async def list_saved_files(workspace: Workspace, folder: Path, *, hidden: bool = False) -> list[str]:
    """The same for the disk alone."""
    return await list_files(View(replace(workspace, buffers={})), folder, hidden=hidden)


def _stops_ripgrep(rules: Path) -> bool:
    """It drops every rule after a line that is not UTF-8, such as a comment in Latin-1. Git reads on."""
    try:
        return rules.is_file() and has_foreign_bytes(rules.read_text("utf-8", "surrogateescape"))
    except OSError:
        return False


async def _ripgrep(program: Path, folder: Path, hidden: bool, containing: Sequence[str]) -> list[str] | None:
    options = ["--no-config", "--null", "--path-separator=/", "--no-messages", "--no-ignore-dot"]
    options += [f"--glob=!{name}" for name in _NEVER_LISTED] + ["--hidden"] * hidden
    options += [] if repository_of(folder) else ["--no-require-git"]
    job = ["--files-with-matches", *containing] if containing else ["--files"]
    status, output = await output_of([program, *options, *job, "."], cwd=folder)
    if status > 1 and not output:  # a pattern that it does not know, such as a look-ahead
        return await _ripgrep(program, folder, hidden, ()) if containing else None
    names = [name.removeprefix("./") for name in os.fsdecode(output).split("\0")[:-1]]
    # A `!.name` rule in .gitignore makes ripgrep list a hidden file.
    return names if hidden else [name for name in names if "/." not in "/" + name]


class Ignores:
    """The same rules without ripgrep, and for files that are not on disk yet."""

    def __init__(self, workspace: Workspace, start: Path, hidden: bool, rules: str = ".gitignore") -> None:
        self._top = repository_of(start) or workspace.root_of(start) or start
        self._start, self._hidden, self._rules = start, hidden, rules
        self._rules_in = cache(self._load_rules)

    def walk(self, folder: Path, prefix: str) -> Iterator[str]:
        try:
            entries = list(os.scandir(folder))
        except OSError:
            return
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            if self._excludes(folder, entry.name, is_folder):
                continue
            if is_folder:
                yield from self.walk(folder / entry.name, f"{prefix}{entry.name}/")
            elif entry.is_file(follow_symlinks=False):
                yield prefix + entry.name

    def hides(self, path: Path, *, is_folder: bool = False) -> bool:
        steps = [path, *path.parents][: len(path.parts) - len(self._start.parts)]
        return any(self._excludes(step.parent, step.name, is_folder or step != path) for step in steps)

    def _excludes(self, folder: Path, name: str, is_folder: bool) -> bool:
        if name in _NEVER_LISTED or (name.startswith(".") and not self._hidden):
            return True
        for prefix, rules in self._rules_in(folder):
            if (ignored := rules.check_file(prefix + name + "/" * is_folder).include) is not None:
                return ignored
        return False

    def _load_rules(self, folder: Path) -> list[tuple[str, "GitIgnoreSpec"]]:
        """The rules that hold in `folder`, innermost first, each with the way from its own folder to here."""
        from pathspec import GitIgnoreSpec

        sources = [folder / self._rules, *([folder / ".git/info/exclude"] if folder == self._top else [])]
        texts = [source.read_text("utf-8-sig", "replace") for source in sources if source.is_file()]
        own = [("", GitIgnoreSpec.from_lines(filter(_is_rule, text.splitlines()))) for text in texts]
        if folder == self._top:
            return own
        # The folder that was asked for is searched even if the rules above it exclude it.
        outer = [(f"{prefix}{folder.name}/", rules) for prefix, rules in self._rules_in(folder.parent)]
        return own + [(prefix, rules) for prefix, rules in outer if not rules.match_file(prefix)]


def _is_rule(line: str) -> bool:
    """Git skips a line that is not a valid pattern; pathspec raises."""
    from pathspec import GitIgnoreSpec

    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True
