"""A git worktree of the workspace, kept in our own state."""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

import msgspec

from lsp_agent import storage
from lsp_agent.agent.git import git
from lsp_agent.errors import Refusal
from lsp_agent.index.stored.location import store_path
from lsp_agent.workspace.workspace import Workspace, repository_of

_NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}")


class Worktree(msgspec.Struct, frozen=True):
    """Creates, inspects and removes the worktree `name` of the workspace `home`."""

    home: Workspace
    name: str

    @property
    def repository(self) -> Path:
        """The top of the user's repository. Raises `Refusal` if there is none."""
        if not (top := repository_of(self.home.root)):
            raise Refusal("A worktree needs a git repository, and this workspace is in none.")
        return top

    @property
    def top(self) -> Path:
        """The worktree's top folder."""
        return self.home.state / "worktrees" / storage.valid_id(self.name)

    @property
    def root(self) -> Path:
        """Where the workspace's own root is in it."""
        return self.top / self.home.root.relative_to(self.repository)

    @property
    def _own_branch(self) -> Path:
        """An empty file, which says that the branch was made for this worktree."""
        return self.top.with_suffix(".branch")

    async def add(self, *, branch: bool) -> None:
        """Creates the worktree, on a branch of its name or else detached."""
        await self.register(branch=branch)
        try:
            await self.check_out()
        except BaseException:  # half of a checkout would pass for deletions
            await self.remove()
            raise

    async def register(self, *, branch: bool) -> None:
        """Enters the worktree in the repository, with no files yet. Two must not be registered at once."""
        storage.private_folder(self.top.parent)
        if not branch:
            start = ["--detach"]
        elif await self._git("branch", "--list", self.name, cwd=self.repository):
            start = [self.name]
        else:
            start = ["-b", self.name]
        await self._git(*_NO_HOOKS, "worktree", "add", "--no-checkout", self.top, *start, cwd=self.repository)
        if "-b" in start:
            storage.write_private(self._own_branch, b"")

    async def check_out(self) -> None:
        """Fills the worktree with the files of its HEAD, and of its submodules."""
        await self._git(*_NO_HOOKS, "read-tree", "-mu", "--no-recurse-submodules", "HEAD", cwd=self.top)
        await self._check_out_submodules(self.repository, self.top)
        self.root.mkdir(parents=True, exist_ok=True)

    async def head(self) -> str:
        """Returns the id of the commit that is checked out."""
        return (await self._git("rev-parse", "HEAD", cwd=self.top)).decode().strip()

    async def changed(self, commit: str, folder: Path) -> set[str]:
        """Lists the files under `folder` that differ from `commit`, new ones too, relative to it."""
        tracked = await self._git("diff", "-z", "--name-only", "--no-renames", "--relative", commit, cwd=folder)
        new = await self._git("ls-files", "-z", "--others", "--exclude-standard", cwd=folder)
        names = set(filter(None, os.fsdecode(tracked + new).split("\0")))
        for name, pinned in (await self._submodules(commit, folder)).items():
            if (folder / name / ".git").exists():
                with suppress(Refusal):  # it lacks that commit
                    inside = await self.changed(pinned, folder / name)
                    names = names - {name} | {f"{name}/{each}" for each in inside}
        return names

    async def committed(self, commit: str, name: str) -> bytes | None:
        """Returns a file of `commit` as a checkout would write it, or None if it has no such file."""
        folder, path = self.root, self.root / name
        try:
            for parent in reversed(path.parents[: name.count("/")]):
                if (parent / ".git").exists():  # a submodule
                    pinned = await self._git(
                        "rev-parse", f"{commit}:./{parent.relative_to(folder).as_posix()}", cwd=folder
                    )
                    folder, commit = parent, pinned.decode().strip()
            return await self._git(
                "cat-file", "--filters", f"{commit}:./{path.relative_to(folder).as_posix()}", cwd=folder
            )
        except Refusal:
            return None

    async def former_mode(self, commit: str, name: str) -> int | None:
        """Git's mode for a file in `commit`, if the file is gone or has another now."""
        summary = await self._git("diff", "--summary", commit, "--", f":(literal){name}", cwd=self.root)
        found = re.match(rb" (?:mode change|delete mode) (\d+)", summary)
        return int(found[1], 8) if found else None

    async def has_unmerged_work(self) -> bool:
        """Whether removing it would lose commits or files.

        Ignored files count, since notes and `.env` are among them.
        """
        merged = (await self._git("rev-parse", "HEAD", cwd=self.repository)).decode().strip()
        uncommitted = await self._git("status", "--porcelain", "--ignored", "--untracked-files=normal", cwd=self.top)
        return bool(uncommitted or await self._git("rev-list", "-1", f"{merged}..HEAD", cwd=self.top))

    async def remove(self) -> None:
        """Deletes the worktree. A branch that was made for it goes too, if git finds it merged."""
        await self._git("worktree", "remove", "--force", self.top, cwd=self.repository)
        shutil.rmtree(self.home.state / "undo" / self.name, ignore_errors=True)
        store_path(self.root).unlink(missing_ok=True)
        if not self._own_branch.exists():
            return
        self._own_branch.unlink()
        if await self._git("branch", "--list", "--merged", "HEAD", self.name, cwd=self.repository):
            await self._git("branch", "--delete", self.name, cwd=self.repository)

    async def _submodules(self, commit: str, folder: Path) -> dict[str, str]:
        """The commit that each submodule under `folder` is pinned to, by its path from there."""
        if not ((repository_of(folder) or folder) / ".gitmodules").exists():
            return {}
        rows = os.fsdecode(await self._git("ls-tree", "-z", "-r", commit, cwd=folder)).split("\0")
        entries = (row.split("\t", 1) for row in rows if row.startswith("160000 "))
        return {name: details.split()[2] for details, name in entries}

    async def _check_out_submodules(self, source: Path, copy: Path) -> None:
        """Fills in the submodules that `source` has checked out. They borrow its objects, so nothing is fetched."""
        for name, pinned in (await self._submodules("HEAD", copy)).items():
            if not (source / name / ".git").exists():
                continue
            try:
                await self._git("cat-file", "-e", pinned, cwd=source / name)
            except Refusal:  # the user has not updated it
                continue
            objects = await self._git("rev-parse", "--path-format=absolute", "--git-path", "objects", cwd=source / name)
            (copy / name).mkdir(parents=True, exist_ok=True)
            await self._git("init", "--quiet", "--template=", cwd=copy / name)
            (copy / name / ".git/objects/info/alternates").write_bytes(objects)
            await self._git(*_NO_HOOKS, "checkout", "--quiet", "--detach", pinned, cwd=copy / name)
            await self._check_out_submodules(source / name, copy / name)

    async def _git(self, *arguments: str | Path, cwd: Path) -> bytes:
        return await git(self.home, cwd, *arguments)
