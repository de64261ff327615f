"""Which errors a run takes on, and in which groups."""

import os
import zlib
from collections.abc import Sequence
from functools import partial
from itertools import groupby
from pathlib import Path

import msgspec
from msgspec.structs import replace

from lsp_agent.agent.region import Region
from lsp_agent.agent.session.session import Session
from lsp_agent.agent.since import back_to
from lsp_agent.checks.diagnostics import Diagnostic, compare
from lsp_agent.checks.python.notebooks import is_notebook
from lsp_agent.fixing.cells import by_cell
from lsp_agent.index.grammars import language_of
from lsp_agent.workspace.view import View

Group = tuple[Region, list[Diagnostic]]
_LONGEST_JOINED = 60  # lines


class Selection(msgspec.Struct, frozen=True):
    """Says which errors to fix."""

    paths: Sequence[Path]
    since: str | None = None  # only the errors that were added since this git revision
    shard: tuple[int, int] = (1, 1)  # which part, counted from 1, of how many
    limit: int | None = None


async def select(session: Session, selection: Selection) -> tuple[list[Diagnostic], list[Diagnostic]]:
    """Returns the errors to fix, and all that there are under the paths."""
    workspace = session.workspace
    everything: list[Diagnostic] = []
    chosen: list[Diagnostic] = []
    for root in sorted({root for path in selection.paths if (root := workspace.root_of(path))}):
        paths = [path for path in selection.paths if workspace.root_of(path) == root]
        back = (
            await back_to(workspace, root, selection.since, partial(_is_source, session)) if selection.since else None
        )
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
    """Groups sorted errors, one group for each model request.

    Errors in one definition go together, and so do those in short ones that touch.
    """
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


def _is_source(session: Session, path: Path) -> bool:
    return bool(language_of(path)) or session.home.checker.service.knows(path)
