"""The draft that takes the working tree back to a git revision, so that errors can be compared with that revision's."""

import os
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from pathlib import Path

import webencodings
from msgspec.structs import replace

from lsp_agent.agent.git import git
from lsp_agent.errors import Refusal, UsageError
from lsp_agent.workspace.disk.entries import Entry
from lsp_agent.workspace.draft import Draft, FileDraft
from lsp_agent.workspace.workspace import Workspace

_ABSENT, _LINK, _SUBMODULE = "000000", "120000", "160000"  # git's modes


async def back_to(workspace: Workspace, root: Path, revision: str | None, wanted: Callable[[Path], bool]) -> Draft:
    """Returns the draft that puts the `wanted` files back to where the branch left `revision`, or to HEAD."""
    fork = await _fork(workspace, root, revision)
    draft: dict[Path, FileDraft] = {}
    async for path, old in _changed_files(workspace, root, fork, wanted):
        text = None if old is None else webencodings.decode(old, "utf-8", "surrogateescape")[0]
        draft[path] = FileDraft.between(path, workspace.read(path), text)
    options = ("--name-status", "-M", "--diff-filter=R", "--relative")
    moves = await _listed(workspace, root, "diff", "-z", *options, fork) if fork else []
    for source, target in zip(moves[1::3], moves[2::3], strict=True):
        if root / source in draft and root / target in draft:  # its old errors came with it
            draft[root / target] = replace(draft[root / target], moved_from=str(root / source))
    return {path: file for path, file in draft.items() if file.hunks}


async def with_other_changes(texts: Draft, workspace: Workspace, root: Path, revision: str | None) -> Draft:
    """Adds to a draft of `back_to` what lines cannot express: tracked binary files, symlinks and executable bits."""
    if not (fork := await _fork(workspace, root, revision)):
        return texts
    draft = dict(texts)
    for name, summary in (await _differences(workspace, root, fork)).items():
        old_mode, new_mode, old_id, _, status = summary.lstrip(":").split()
        path = root / name
        if _SUBMODULE in (old_mode, new_mode) or not (status == "D" or os.path.lexists(path)):
            continue
        if path in texts and old_mode in (new_mode, _ABSENT):
            continue
        with suppress(Refusal, OSError):  # one that is too large stays as it is
            now, old = workspace.entry(path), None
            if old_mode != _ABSENT:
                data = await git(workspace, root, "cat-file", "blob", old_id)
                old = Entry(data, is_link=True) if old_mode == _LINK else Entry(data, int(old_mode, 8) & 0o777)
            if any(entry and not entry.decoded for entry in (now, old)):
                draft[path] = FileDraft.between_entries(path, now, old)
            elif now and old and old_mode != new_mode:
                text = texts.get(path) or FileDraft(workspace.read(path), ())
                draft[path] = text.with_mode(path, now.mode, old.mode)
            elif old and old.decoded and not now and path in texts:
                draft[path] = replace(texts[path], form=old.decoded[1])
    return {path: file for path, file in draft.items() if file.hunks}


async def _differences(workspace: Workspace, root: Path, commit: str) -> dict[str, str]:
    """Git's summary of each tracked file that differs from `commit`, by name."""
    options = ("--raw", "--no-abbrev", "--no-renames", "--relative", "--ignore-submodules=none")
    fields = await _listed(workspace, root, "diff", "-z", *options, commit)
    return dict(zip(fields[1::2], fields[0::2], strict=True))


async def _fork(workspace: Workspace, root: Path, revision: str | None) -> str | None:
    """The commit to compare with, or None before the first one."""
    if revision is None:
        commits = await git(workspace, root, "rev-list", "--max-count=1", "--ignore-missing", "HEAD")
        return commits.decode().strip() or None
    try:
        return (await git(workspace, root, "merge-base", "--end-of-options", revision, "HEAD")).decode().strip()
    except Refusal:
        message = f"--since: git finds no commit that `{revision}` shares with HEAD. Fetch its history."
        raise UsageError(message) from None


async def _changed_files(
    workspace: Workspace, root: Path, commit: str | None, wanted: Callable[[Path], bool]
) -> AsyncIterator[tuple[Path, bytes | None]]:
    """Each file that differs from `commit`, with what it held there. Without a commit, every file is new."""
    if commit:
        changed = await _differences(workspace, root, commit)
        new = await _listed(workspace, root, "ls-files", "-z", "--others", "--exclude-standard")
    else:
        changed, new = (
            {},
            await _listed(workspace, root, "ls-files", "-z", "--cached", "--others", "--exclude-standard"),
        )
    for name in new:
        if name not in changed and wanted(root / name) and not (root / name).is_symlink():
            yield root / name, None
    for name, summary in changed.items():
        old_mode, new_mode, old_id, _, status = summary.lstrip(":").split()
        path = root / name
        if new_mode == _SUBMODULE and (path / ".git").exists():
            earlier = await _require_commit(workspace, path, old_id) if old_mode == _SUBMODULE else None
            async for found in _changed_files(workspace, path, earlier, wanted):
                yield found
        elif _SUBMODULE in (old_mode, new_mode) or not wanted(path) or path.is_symlink():
            continue
        elif status == "D" or os.path.exists(path):  # else a sparse checkout leaves it out, and would have then
            yield path, None if old_mode == _ABSENT else await git(workspace, root, "cat-file", "blob", old_id)


async def _require_commit(workspace: Workspace, submodule: Path, commit: str) -> str:
    try:
        await git(workspace, submodule, "cat-file", "-e", commit)
    except Refusal:
        name = workspace.name(submodule)
        raise UsageError(f"--since: the submodule {name} lacks commit {commit[:12]}. Fetch its history.") from None
    return commit


async def _listed(workspace: Workspace, folder: Path, *arguments: str) -> list[str]:
    return os.fsdecode(await git(workspace, folder, *arguments)).split("\0")[:-1]
