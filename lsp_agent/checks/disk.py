"""What is on disk under one root, looked at anew for each check. A watcher could be late, and so wrong."""

import asyncio
import fnmatch
import os
import re
import time
from collections.abc import Sequence
from pathlib import Path

from lsp_agent.checks.specs import Spec, script_kind
from lsp_agent.index.stamps import changed_at, is_settled
from lsp_agent.workspace.ignores import Ignores
from lsp_agent.workspace.listing import list_saved_files
from lsp_agent.workspace.workspace import Workspace

Stamps = dict[str, tuple[int, int, int]]
_NOT_SOURCES = {"node_modules", "__pycache__", "site-packages", ".ipynb_checkpoints", ".yarn"}


class Disk:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.stamps: Stamps = {}  # of sources and settings, git-ignored ones too; the same object until one changes
        self.listed: list[Path] = []  # those that are not ignored
        self._pattern = re.compile("")
        self._folders: dict[str, tuple[int, list[str], list[str]]] = {}
        self._hidden = not Path.home().resolve().is_relative_to(root)  # the home folder's hidden ones are no project

    async def refresh(self, specs: Sequence[Spec], workspace: Workspace) -> None:
        names = {name for spec in specs for name in (*spec.configs, *spec.markers, ".gitignore")}
        suffixes = {re.escape(suffix) for spec in specs for suffix in (*spec.extensions, *spec.kin)}
        pattern = re.compile(
            "|".join([rf".*(?:{'|'.join(sorted(suffixes))})\Z", *map(fnmatch.translate, sorted(names))])
        )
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
        self.stamps = stamps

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
        if folder != str(self.root) and any(entry.name in ("pyvenv.cfg", "CACHEDIR.TAG") for entry in entries):
            return [], []
        folders = [e for e in entries if e.is_dir(follow_symlinks=False) and e.name not in _NOT_SOURCES]
        files = [entry for entry in entries if self._pattern.match(entry.name) and entry.is_file()]
        scripts = [entry for entry in entries if "." not in entry.name and entry.is_file()]
        return (
            [e.path for e in folders if e.name[0] != "." or not ignores.hides(Path(e.path), is_folder=True)],
            [e.path for e in files + (scripts if scripts and not ignores.hides(Path(folder), is_folder=True) else [])],
        )
