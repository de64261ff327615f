"""Pending hunks as a plugin draws them: the shapes in `lspAgent/proposals`."""

from functools import lru_cache

import msgspec

from lsp_agent.text.diffs.diff import word_diff
from lsp_agent.text.lines import bare, to_lf
from lsp_agent.workspace.draft import FileDraft
from lsp_agent.workspace.verdict import Verdict

# A line in pieces, each with whether it changed. A plugin finds columns by adding up the pieces' lengths.
Line = list[tuple[str, bool]]


class ChangeDrawing(msgspec.Struct):
    """One run of changed lines, with the words that differ marked."""

    line: int
    old: list[Line]
    new: list[Line]


class HunkDrawing(msgspec.Struct):
    """One hunk: its place in the file's present text, and its changes."""

    id: str
    line: int
    end: int
    conflict: bool
    changes: list[ChangeDrawing]
    note: str = ""  # what it does that its lines do not show


class FileDrawing(msgspec.Struct):
    """One file's hunks, for the document `version` that they were placed in."""

    uri: str
    name: str
    kind: str
    version: int | None
    hunks: list[HunkDrawing]


class ProposalDrawing(msgspec.Struct):
    """One proposal: its verdict, in words and as data, and its files."""

    id: str
    title: str
    verdict: str
    stale: bool
    check: Verdict
    files: list[FileDrawing]


def draw_file(uri: str, name: str, version: int | None, file: FileDraft) -> FileDrawing:
    """Turns a file's draft into the shape that plugins are sent."""
    hunks = []
    for hunk in file.hunks:
        changes = [ChangeDrawing(change.start, *_sides(change.old, change.new)) for change in hunk.changes]
        hunks.append(HunkDrawing(hunk.id, hunk.start, hunk.end, hunk.conflict, changes, hunk.note))
    return FileDrawing(uri, name, file.kind, version, hunks)


def _unmarked(lines: tuple[str, ...]) -> list[Line]:
    return [[(bare(line), False)] for line in lines]


@lru_cache(maxsize=4096)
def _sides(old: tuple[str, ...], new: tuple[str, ...]) -> tuple[list[Line], list[Line]]:
    if not (old and new):
        return _unmarked(old), _unmarked(new)
    segments = word_diff(*(to_lf("".join(side)) for side in (old, new)))
    sides = []
    for kind, size in (("removed", len(old)), ("added", len(new))):
        lines: list[Line] = [[]]
        for which, words in (segment for segment in segments if segment[0] in ("same", kind)):
            first, *rest = ([(piece, which == kind)] if piece else [] for piece in words.split("\n"))
            lines[-1] += first
            lines += rest
        sides.append(lines[:size])
    return sides[0], sides[1]
