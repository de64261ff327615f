"""Reads the fenced blocks of a model's reply, which may themselves hold fences."""

import re

import msgspec

from lsp_agent.text.lines import split_lines, to_lf

_FENCE = re.compile(r"([ \t]*)(`{3,}|~{3,}(?=\w|\s*$))[ \t]*([^`\n]*?)\s*")


class Block(msgspec.Struct, frozen=True):
    """A fenced block. `rows` are those of the reply between its two fences."""

    text: str
    rows: range
    labelled: bool  # its opening fence names a language


def is_fence(line: str) -> bool:
    """Tells whether a line opens or closes a fenced block."""
    return _FENCE.fullmatch(line) is not None


def fenced_blocks(reply: str) -> list[Block]:
    """Returns the outermost blocks. Unlike in CommonMark, a fence that names a language opens a block in a block."""
    lines = split_lines(to_lf(reply))
    fences = [(row, found) for row, line in enumerate(lines) if (found := _FENCE.fullmatch(line))]
    blocks = []
    while fences:
        (start, opener), *fences = fences
        if (end := _closing_row(opener, fences)) is not None:
            blocks.append(Block("".join(lines[start + 1 : end]), range(start + 1, end), bool(opener[3])))
            fences = [(row, found) for row, found in fences if row > end]
    return blocks


def through_last_fence(reply: str, block: Block) -> Block:
    """Extends a block to the reply's last fence like its own, for text in which bare fences are to be expected."""
    lines = split_lines(to_lf(reply))
    own = lines[block.rows.stop].strip()
    end = max(row for row, line in enumerate(lines) if line.strip() == own)
    return Block("".join(lines[block.rows.start : end]), range(block.rows.start, end), block.labelled)


def _closing_row(opener: re.Match[str], later: list[tuple[int, re.Match[str]]]) -> int | None:
    alike = [(row, found) for row, found in later if found[2].startswith(opener[2])]
    depth = 1
    for row, found in alike:
        if len(found[1]) <= len(opener[1]):  # a deeper one is in a docstring or a list
            depth += 1 if found[3] else -1
        if not depth:
            return row
    # With an odd number of fences the text holds half of a pair, or else the reply was cut short.
    return alike[-1][0] if alike and not alike[-1][1][3] else None
