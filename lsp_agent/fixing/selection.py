"""Which errors a run takes on, and in which groups."""

import os
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import webencodings
from msgspec.structs import replace

from lsp_agent.agent.git import git
from lsp_agent.agent.region import Region
from lsp_agent.agent.session.session import Session
from lsp_agent.checks.diagnostics import Diagnostic, compare
from lsp_agent.checks.python.notebooks import is_notebook
from lsp_agent.errors import Refusal, UsageError
from lsp_agent.fixing.cells import by_cell
from lsp_agent.index.grammars import language_of
from lsp_agent.workspace.draft import Draft, FileDraft
from lsp_agent.workspace.view import View

Group = tuple[Region, list[Diagnostic]]
_LONGEST_JOINED = 60  # lines


@dataclass(frozen=True)
class Selection:
    paths: Sequence[Path]
    since: str | None = None  # only the errors that were added since this git revision
    shard: tuple[int, int] = (1, 1)  # which part, counted from 1, of how many
    limit: int | None = None


async def select(session: Session, selection: Selection) -> tuple[list[Diagnostic], list[Diagnostic]]:
    """The errors to fix, and all that there are under the paths."""
    workspace = session.workspace
    everything: list[Diagnostic] = []
    chosen: list[Diagnostic] = []
    for root in sorted({root for path in selection.paths if (root := workspace.root_of(path))}):
        paths = [path for path in selection.paths if workspace.root_of(path) == root]
        back = await _back_to(session, root, selection.since) if selection.since else None
        everything += (now := await session.home.checker.errors(root, paths))
        if back is not None:
            since = {path: replace(file.reversed(), moved_from=file.moved_from) for path, file in back.items()}
            origins = [Path(file.moved_from) for file in back.values() if file.moved_from]
            then = await session.home.checker.errors_in(View(workspace, back), root, [*paths, *origins])
            now = compare(then, now, since)[1]
        chosen += now
    part, parts = selection.shard
    # By file, so that the shards' patches never conflict.
    mine = [error for error in chosen if zlib.crc32(os.fsencode(workspace.name(error.path))) % parts == part - 1]
    return sorted(mine), everything


def group_errors(view: View, errors: Sequence[Diagnostic]) -> list[Group]:
    """Errors in one definition go together, and so do those in short ones that touch. `errors` are sorted."""
    groups: list[Group] = []
    for path, in_file in groupby(errors, lambda error: error.path):
        text = view.read(path)
        if is_notebook(path):
            groups += by_cell(path, text, list(in_file))
            continue
        for error in in_file:
            if groups and groups[-1][0].path == path and error.row in groups[-1][0].rows:
                groups[-1][1].append(error)
                continue
            region = Region(path, text, range(error.row, error.row + 1)).widened()
            if groups and (joined := _joined(groups[-1][0], region)):
                groups[-1] = joined, [*groups[-1][1], error]
            else:
                groups.append((region, [error]))
    return groups


def _joined(first: Region, second: Region) -> Region | None:
    rows = range(min(first.rows.start, second.rows.start), second.rows.stop)
    touch = first.path == second.path and second.rows.start <= first.rows.stop
    return Region(first.path, first.text, rows) if touch and len(rows) <= _LONGEST_JOINED else None


async def _back_to(session: Session, root: Path, revision: str) -> Draft:
    """The draft that puts the source files back to where the branch left `revision`."""
    try:
        fork = (await git(session.workspace, root, "merge-base", "--end-of-options", revision, "HEAD")).decode().strip()
    except Refusal:
        raise UsageError(
            f"--since: git finds no commit that `{revision}` shares with HEAD. Fetch its history."
        ) from None
    changed = await git(session.workspace, root, "diff", "-z", "--name-only", "--no-renames", "--relative", fork)
    untracked = await git(session.workspace, root, "ls-files", "-z", "--others", "--exclude-standard")
    known = set((await git(session.workspace, root, "ls-tree", "-z", "-r", "--name-only", fork)).split(b"\0"))
    draft, is_checked = {}, session.home.checker.service.knows
    for name in filter(None, (changed + untracked).split(b"\0")):
        if (language_of(path := root / os.fsdecode(name)) or is_checked(path)) and not path.is_symlink():
            old = (
                await git(session.workspace, root, "cat-file", "blob", f"{fork}:./{os.fsdecode(name)}")
                if name in known
                else None
            )
            text = None if old is None else webencodings.decode(old, "utf-8", "surrogateescape")[0]
            draft[path] = FileDraft.between(path, session.workspace.read(path), text)
    moves = await git(
        session.workspace, root, "diff", "-z", "--name-status", "-M", "--diff-filter=R", "--relative", fork
    )
    fields = [root / os.fsdecode(field) for field in moves.split(b"\0")]
    for source, target in zip(fields[1::3], fields[2::3], strict=True):
        if source in draft and target in draft:  # its old errors came with it
            draft[target] = replace(draft[target], moved_from=str(source))
    return {path: file for path, file in draft.items() if file.hunks}
