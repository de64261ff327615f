"""What a git patch makes of the files, to the byte. Git works that out, on copies in a scratch repository."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path, PurePath

from msgspec.structs import replace

from lsp_agent.agent.git import git
from lsp_agent.errors import Refusal
from lsp_agent.process.scratch import scratch_folder
from lsp_agent.text.diffs.diff import with_endings_of
from lsp_agent.text.lines import to_lf
from lsp_agent.workspace.disk.entries import Entry, read_entry, with_executable_bit
from lsp_agent.workspace.view import Stage
from lsp_agent.workspace.workspace import Workspace

Outcome = dict[Path, tuple[Entry | None, Entry | None]]
_NO_CONVERSION = "* -text -filter -ident -working-tree-encoding\n"
# For a checkout with other line endings, or with more lines at the start or the end of a file.
_LENIENT = ("--ignore-whitespace", "--unidiff-zero")


class GitPatch:
    """A patch in a scratch repository, ready to be tried on copies of the files."""

    def __init__(self, workspace: Workspace, patch: Path, copies: Path) -> None:
        self._workspace, self._patch, self._copies = workspace, patch, copies

    async def names(self) -> list[str]:
        """Returns the files that it touches.

        Git lists only a moved file's new name, so the reverse patch is listed too.
        """
        listed = await self._apply("--numstat", "-z") + await self._apply("--numstat", "-z", "--reverse")
        names = sorted({os.fsdecode(row.split(b"\t", 2)[2]) for row in listed.split(b"\0") if row})
        for name in names:
            if PurePath(name).anchor or {"..", ".git"} & set(PurePath(name.lower()).parts):
                raise Refusal(f"{name} is not among the repository's files, so a git patch cannot change it.")
        return names

    async def outcome(self, paths: dict[str, Path]) -> Outcome:
        """Returns each file before and after. `paths` says where each of the patch's names is."""
        before = {name: self._copy(name, path) for name, path in paths.items()}
        if not (exact := await self._applies()):
            if await self._applies("--reverse", "--check", *_LENIENT):
                raise Refusal("The files already have this patch's changes.")
            await self._apply(*_LENIENT)
        outcome = {}
        for name, path in paths.items():
            old, new = before[name], read_entry(self._copies / name)
            if old and new:
                new = _with_mode_of(old, new if exact else _with_endings_of(old, new))
            outcome[path] = old, new
        return outcome

    async def _apply(self, *options: str) -> bytes:
        return await git(self._workspace, self._copies, "apply", "--whitespace=nowarn", *options, self._patch)

    async def _applies(self, *options: str) -> bool:
        try:
            await self._apply(*options)
        except Refusal:
            return False
        return True

    def _copy(self, name: str, path: Path) -> Entry | None:
        copy = self._copies / name
        if any(folder.is_symlink() for folder in copy.parents[: name.count("/")]):
            raise Refusal(f"{name} is beyond a symlink that the patch changes too. Use `git apply`.")
        if entry := read_entry(path):
            copy.parent.mkdir(parents=True, exist_ok=True)
            if entry.is_link:
                copy.symlink_to(entry.target)
            else:
                copy.write_bytes(entry.data)
                copy.chmod(entry.mode or 0o644)
        return entry


@asynccontextmanager
async def git_patch_of(workspace: Workspace, data: bytes) -> AsyncIterator[GitPatch]:
    """Sets up the scratch repository for a patch, and removes it afterwards."""
    async with scratch_folder() as copies:
        await git(workspace, copies, "init", "--quiet", "--template=")
        (copies / ".git/info").mkdir()
        (copies / ".git/info/attributes").write_text(_NO_CONVERSION)
        (copies / ".git/patch").write_bytes(data)
        yield GitPatch(workspace, copies / ".git/patch", copies)


def stage_outcome(stage: Stage, outcome: Outcome) -> None:
    """Adds a patch's changes to the draft."""
    for path, (old, new) in outcome.items():
        stage.merge(path.parent.resolve() / path.name, old, new)


def _with_endings_of(old: Entry, new: Entry) -> Entry:
    if not (old.decoded and new.decoded):
        return new
    text, form = new.decoded
    return Entry.of_text(with_endings_of(old.decoded[0], to_lf(text)), form)


def _with_mode_of(old: Entry, new: Entry) -> Entry:
    """Of a file's mode, git knows only whether it is executable. The other bits stay as they were."""
    if old.mode is None or new.mode is None:
        return new
    return replace(new, mode=with_executable_bit(old.mode, new.mode))
