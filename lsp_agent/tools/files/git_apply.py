"""What a git patch makes of the files, to the byte. Git works that out, on copies in a scratch repository."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path, PurePath

from msgspec.structs import replace

from lsp_agent.agent.git import git
from lsp_agent.errors import Refusal
from lsp_agent.process.scratch import scratch_folder
from lsp_agent.text.diff import with_endings_of
from lsp_agent.text.lines import to_lf
from lsp_agent.workspace.files import Form, read_bytes, read_text
from lsp_agent.workspace.view import Stage
from lsp_agent.workspace.workspace import Workspace

Content = tuple[str, Form] | None
_NO_CONVERSION = "* -text -filter -ident -working-tree-encoding\n"
# For a checkout with other line endings, or with more lines at the start or the end of a file.
_LENIENT = ("--ignore-whitespace", "--unidiff-zero")


class GitPatch:
    def __init__(self, workspace: Workspace, patch: Path, copies: Path) -> None:
        self._workspace, self._patch, self._copies = workspace, patch, copies

    async def names(self) -> list[str]:
        """Git lists only a moved file's new name, so it is asked about the reverse patch too."""
        listed = await self._apply("--numstat", "-z") + await self._apply("--numstat", "-z", "--reverse")
        names = sorted({os.fsdecode(row.split(b"\t", 2)[2]) for row in listed.split(b"\0") if row})
        for name in names:
            if PurePath(name).anchor or {"..", ".git"} & set(PurePath(name.lower()).parts):
                raise Refusal(f"{name} is not among the repository's files, so a git patch cannot change it.")
        return names

    async def outcome(self, paths: dict[str, Path]) -> dict[Path, tuple[Content, Content]]:
        """Each file before and after. `paths` says where each of the patch's names is."""
        before = {name: self._copy(name, path) for name, path in paths.items()}
        if not (exact := await self._applies()):
            if await self._applies("--reverse", "--check", *_LENIENT):
                raise Refusal("The files already have this patch's changes.")
            await self._apply(*_LENIENT)
        outcome = {}
        for name, path in paths.items():
            old, new = before[name], self._read(name)
            if old and new and not exact:
                new = with_endings_of(old[0], to_lf(new[0])), new[1]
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

    def _copy(self, name: str, path: Path) -> Content:
        if path.is_symlink():
            raise Refusal(f"{name} is a symlink, which a patch cannot change.")
        if found := read_bytes(path):
            copy = self._copies / name
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(found[0])
            copy.chmod(found[1])
        return read_text(path)

    def _read(self, name: str) -> Content:
        try:
            if not (self._copies / name).is_symlink():
                return read_text(self._copies / name)
        except Refusal:
            pass
        raise Refusal(f"{name} would not be a text file, so it cannot be reviewed. Use `git apply`.")


@asynccontextmanager
async def git_patch_of(workspace: Workspace, data: bytes) -> AsyncIterator[GitPatch]:
    async with scratch_folder() as copies:
        await git(workspace, copies, "init", "--quiet", "--template=")
        (copies / ".git/info").mkdir()
        (copies / ".git/info/attributes").write_text(_NO_CONVERSION)
        (copies / ".git/patch").write_bytes(data)
        yield GitPatch(workspace, copies / ".git/patch", copies)


def stage_outcome(stage: Stage, outcome: dict[Path, tuple[Content, Content]]) -> None:
    for spelled, (old, new) in outcome.items():
        path = spelled.resolve()
        if new is None:
            stage.delete(path)
            continue
        if old is None:
            stage.create(path, new[0])
        else:
            stage.rewrite(path, old[0], new[0])
        if _essence(new[1]) != _essence(old[1] if old else Form()):
            if path not in stage.draft:
                name = stage.workspace.name(path)
                raise Refusal(
                    f"Only the mode or encoding of {name} changes, which cannot be reviewed. Use `git apply`."
                )
            stage.draft[path] = replace(stage.draft[path], form=new[1])


def _essence(form: Form) -> tuple[str, bool, bool]:
    """Of a file's mode, git knows only whether it is executable."""
    return form.encoding, form.bom, form.mode is not None and bool(form.mode & 0o100)
