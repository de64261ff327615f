"""Places the chunks of a patch in a text. All text here has LF endings."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import islice, pairwise, takewhile

import msgspec
from msgspec.structs import replace

from lsp_agent.errors import Refusal
from lsp_agent.text.diffs.diff import Change, apply_changes, common_ends
from lsp_agent.text.edits.indent import reindent
from lsp_agent.text.edits.match import LineIndex, ambiguous, not_found
from lsp_agent.text.lines import indent_of


class Chunk(msgspec.Struct):
    """One section of a patch: the lines to find, and those to put in their place."""

    old: list[str] = []
    new: list[str] = []
    anchors: list[str] = []  # lines that come before it, outermost first
    at_end: bool = False
    in_order: bool = True  # it follows the chunk before it
    hint: int | None = None  # the row that a unified diff gives
    final_newline: bool | None = None  # set where a unified diff adds or removes it

    def add(self, line: str) -> None:
        """Takes one line of a diff. An empty one is empty context."""
        if not line.startswith("+"):
            self.old.append(line[1:])
        if not line.startswith("-"):
            self.new.append(line[1:])


def apply_chunks(text: str, chunks: Sequence[Chunk]) -> str:
    """Returns the text with the chunks applied. Refuses one whose place is missing or ambiguous."""
    lines = text.removesuffix("\n").split("\n") if text else []
    final_newline = text.endswith("\n") or not text
    changes: list[Change] = []
    index = LineIndex(lines)
    for chunk in chunks:
        changes.append(_place(index, chunk, changes[-1] if changes and chunk.in_order else Change(0, (), ())))
        if chunk.final_newline is not None and changes[-1].end == len(lines):
            final_newline = chunk.final_newline
    changes = sorted(map(_without_context, changes), key=lambda change: (change.start, change.end))
    if any(a.end > b.start for a, b in pairwise(changes)):
        raise Refusal("Two chunks change the same lines. Join them into one.")
    result = apply_changes(lines, changes)
    return "\n".join(result) + ("\n" if final_newline and result else "")


def _place(index: LineIndex, chunk: Chunk, previous: Change) -> Change:
    lines = index.lines
    anchors = _anchor_rows(index, chunk.anchors, previous.end)
    while chunk.old:
        # The second try is for a chunk that shares context with the one before.
        if rows := _matches(index, chunk, anchors, previous.end) or _matches(index, chunk, anchors, previous.start):
            break
        if chunk.old[-1] or chunk.new[-1:] != [""]:
            raise _missing(index, chunk)
        chunk = replace(chunk, old=chunk.old[:-1], new=chunk.new[:-1])  # a blank line that only sets chunks apart
    else:
        return Change(_insertion_row(lines, chunk, anchors), (), tuple(chunk.new))
    if len(rows) > 1 and chunk.hint not in rows:
        raise ambiguous(lines, rows, "Add context lines, or an `@@ line` that comes before it and stands only once")
    row = rows[0] if len(rows) == 1 or chunk.hint is None else chunk.hint
    old = lines[row : row + len(chunk.old)]
    return Change(row, tuple(old), tuple(chunk.new if old == chunk.old else reindent(chunk.new, chunk.old, lines, row)))


def _matches(index: LineIndex, chunk: Chunk, anchors: list[int], after: int) -> list[int]:
    start = len(index.lines) - len(chunk.old) if chunk.at_end else after
    if anchors:
        return sorted({row for anchor in anchors for row in _first_after(index, anchor, chunk.old, start)})
    if chunk.hint is not None and chunk.hint >= start and _is_at(index.lines, chunk.hint, chunk.old):
        return [chunk.hint]
    exact, loose = (index.find(chunk.old, loose=loose, start=start) for loose in (False, True))
    return list(exact) or list(loose)


def _is_at(lines: list[str], row: int, wanted: list[str]) -> bool:
    return lines[row : row + len(wanted)] == wanted


def _anchor_rows(index: LineIndex, anchors: list[str], after: int) -> list[int]:
    """Each row that the innermost anchor could mean."""
    rows: list[int] = []
    for anchor in anchors:
        found = list(index.find([anchor], loose=True)) or index.containing(anchor.strip())
        if rows:
            rows = sorted({found[at] for outer in rows if (at := bisect_right(found, outer)) < len(found)})
        else:  # a second chunk in one function repeats an anchor that is already behind
            rows = [row for row in found if row >= after] or found[-1:]
        if not rows:
            raise Refusal(f"Anchor `@@ {anchor}`: {not_found(index.lines, [anchor])}")
    return rows


def _first_after(index: LineIndex, anchor: int, old: list[str], start: int) -> list[int]:
    """The first match after the anchor. An exact one wins, unless it is beyond the anchor's own block."""
    lines = index.lines
    first = list(islice(index.find(old, loose=True, start=max(anchor, start)), 1))
    if not first or first == [anchor] or _is_at(lines, first[0], old):  # a chunk may quote its anchor as context
        return first
    depth = len(indent_of(lines[anchor]))
    beyond = (r for r in range(anchor + 1, len(lines)) if lines[r].strip() and len(indent_of(lines[r])) <= depth)
    block_end = next(beyond, len(lines))
    in_block = takewhile(lambda row: row <= block_end, index.find(old, loose=True, start=first[0]))
    return [row for row in in_block if _is_at(lines, row, old)][:1] or first


def _insertion_row(lines: list[str], chunk: Chunk, anchors: list[int]) -> int:
    if chunk.at_end:
        return len(lines)
    if len(anchors) > 1:
        raise ambiguous(lines, anchors, "Add context lines, or choose an anchor that stands only once")
    if anchors:
        return anchors[0] + 1
    return len(lines) if chunk.hint is None else min(chunk.hint, len(lines))


def _missing(index: LineIndex, chunk: Chunk) -> Refusal:
    if rows := list(index.find(chunk.old, loose=True)):
        return Refusal(
            f"The chunk's text is at line {rows[0] + 1}, which is not where the patch puts it. "
            "Chunks go in file order, each after its anchor."
        )
    return not_found(index.lines, chunk.old)


def _without_context(change: Change) -> Change:
    """Trims a change's context lines, which neighbouring chunks may share."""
    old, new = change.old, change.new
    head, tail = common_ends(old, new)
    return Change(change.start + head, old[head : len(old) - tail], new[head : len(new) - tail])
