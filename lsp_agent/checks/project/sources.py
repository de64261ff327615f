"""The sources and settings on disk, looked at anew for each check. A watcher could be late, and so wrong."""

import asyncio
import fnmatch
import os
import re
import time
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path

from lsp_agent.checks.project.projects import Project, divide
from lsp_agent.checks.specs import Language, script_kind
from lsp_agent.index.stored.stamps import changed_at, is_settled
from lsp_agent.process.children import find_program, output_of
from lsp_agent.workspace.disk.caches import CACHE_MARKS
from lsp_agent.workspace.ignores import Ignores
from lsp_agent.workspace.listing import list_saved_files
from lsp_agent.workspace.workspace import Workspace, repository_of

Stamps = dict[str, tuple[int, int, int]]
_NOT_SOURCES = {"node_modules", "__pycache__", "site-packages", ".ipynb_checkpoints", ".yarn"}


@lru_cache(maxsize=64)
def name_pattern(globs: frozenset[str]) -> re.Pattern[str]:
    """Joins globs for file names into one expression."""
    suffixes = {glob for glob in globs if re.fullmatch(r"\*\.\w+", glob)}
    by_suffix = rf".*\.(?:{'|'.join(sorted(glob[2:] for glob in suffixes)) or '/'})\Z"
    return re.compile("|".join([by_suffix, *map(fnmatch.translate, sorted(globs - suffixes))]))


class Sources:
    """The files that checkers may read, under all of a workspace's roots."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.stamps: Stamps = {}  # of git-ignored files too
        self.listed: list[Path] = []  # those that are part of the project: tracked, or not ignored
        self.overlooked: list[Path] = []  # those among them that a language server would not find by itself
        self.ignored: list[str] = []  # the rest of `stamps`
        self.version = 0  # rises whenever a file changes
        self._listed_set: set[Path] = set()
        self._roots: dict[Path, _Root] = {}
        self._projects: dict[str, tuple[object, list[Project]]] = {}

    async def refresh(self, languages: Collection[Language]) -> None:
        """Looks at the disk again."""
        before = [root.stamps for root in self._roots.values()]
        self._roots = {path: self._roots.get(path) or _Root(path) for path in self.workspace.roots}
        roots = list(self._roots.values())
        for root in roots:
            await root.refresh(languages, self.workspace)
        if [root.stamps for root in roots] != before:
            self.version += 1
            self.stamps = {name: stamp for root in roots for name, stamp in root.stamps.items()}
            self.listed = [path for root in roots for path in root.listed]
            self._listed_set = set(self.listed)
            self.ignored = [name for root in roots for name in root.ignored]
            self.overlooked = [path for path in self.listed if "." not in path.name or path.suffix == ".ipynb"]
            self.overlooked += [path for root in roots for path in root.tracked_but_ignored]

    def projects(self, language: Language, also: Collection[Path] = ()) -> list[Project]:
        """Returns a language's projects. `also` are files to count though they are ignored, or not on disk."""
        unlisted = set(also) - self._listed_set
        question = language, self.workspace.roots, self._listed_set, unlisted
        known = self._projects.get(language.name)
        if known is None or known[0] != question:
            known = self._projects[language.name] = (
                question,
                divide(language, self.workspace, self._listed_set | unlisted),
            )
        return known[1]


class _Root:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.stamps: Stamps = {}  # of sources and settings, git-ignored ones too; the same object until one changes
        self.listed: list[Path] = []
        self.tracked_but_ignored: list[Path] = []
        self.ignored: list[str] = []
        self._pattern = re.compile("")
        self._folders: dict[str, tuple[int, list[str], list[str]]] = {}
        self._hidden = not Path.home().resolve().is_relative_to(root)  # the home folder's hidden ones are no project

    async def refresh(self, languages: Collection[Language], workspace: Workspace) -> None:
        """Looks at the disk again."""
        pattern = name_pattern(frozenset({".gitignore"}.union(*(language.patterns for language in languages))))
        if pattern != self._pattern:
            self._pattern, self._folders = pattern, {}
        ignores = Ignores(workspace, self.root, self._hidden)
        stamps = await asyncio.to_thread(self._walk, ignores)
        if stamps == self.stamps:
            return
        changed = {os.path.basename(name) for name, _ in stamps.items() ^ self.stamps.items()}
        if ".gitignore" in changed and self.stamps:
            self._folders = {}
            stamps = await asyncio.to_thread(self._walk, ignores)
        if stamps.keys() != self.stamps.keys() or ".gitignore" in changed or any("." not in name for name in changed):
            listed = await list_saved_files(workspace, self.root, hidden=self._hidden)
            self.listed = await asyncio.to_thread(self._sources_among, listed, stamps)
            tracked = await self._tracked_but_ignored(workspace) if len(self.listed) < len(stamps) else []
            self.tracked_but_ignored = sorted(set(self._sources_among(tracked, stamps)).difference(self.listed))
            self.listed += self.tracked_but_ignored
            unlisted = stamps.keys() - set(map(str, self.listed))
            self.ignored = sorted(name for name in unlisted if "." in os.path.basename(name))
        self.stamps = stamps

    async def _tracked_but_ignored(self, workspace: Workspace) -> list[str]:
        git = find_program("git", not_under=workspace.untrusted_roots)
        if not (git and repository_of(self.root)):
            return []
        # A file monitor is the only program of the repository's own that this command could start.
        command = [str(git), "-c", "core.fsmonitor=", "ls-files", "-z", "--cached", "--ignored", "--exclude-standard"]
        _, output = await output_of(command, cwd=self.root)
        return os.fsdecode(output).split("\0")[:-1]

    def _sources_among(self, names: list[str], stamps: Stamps) -> list[Path]:
        top = os.path.join(self.root, "")
        paths = (self.root / name for name in names if top + name.replace("/", os.sep) in stamps)
        return [path for path in paths if "." in path.name or script_kind(path)]

    def _walk(self, ignores: Ignores) -> Stamps:
        stamps: Stamps = {}
        todo, began = [str(self.root)], time.time_ns()
        while todo:
            folder = todo.pop()
            changed, known = changed_at(folder), self._folders.get(folder)
            if known is None or known[0] != changed:
                try:
                    found = self._scan(folder, ignores)
                except OSError:
                    continue
                known = self._folders[folder] = (changed if is_settled(changed, began) else -1, *found)
            todo += known[1]
            for name in known[2]:
                try:
                    status = os.stat(name)
                except OSError:
                    continue
                stamps[name] = status.st_mtime_ns, status.st_size, status.st_ino
        return stamps

    def _scan(self, folder: str, ignores: Ignores) -> tuple[list[str], list[str]]:
        """Hidden folders, and files with no extension, are mostly caches and data when they are ignored."""
        entries = list(os.scandir(folder))
        if folder != str(self.root) and any(entry.name in CACHE_MARKS for entry in entries):
            return [], []
        folders = [e for e in entries if e.is_dir(follow_symlinks=False) and e.name not in _NOT_SOURCES]
        files = [entry for entry in entries if self._pattern.match(entry.name) and entry.is_file()]
        scripts = [entry for entry in entries if "." not in entry.name and entry.is_file()]
        return (
            [e.path for e in folders if e.name[0] != "." or not ignores.hides(Path(e.path), is_folder=True)],
            [e.path for e in files + (scripts if scripts and not ignores.hides(Path(folder), is_folder=True) else [])],
        )
