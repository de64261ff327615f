"""LSP positions and text edits, in each of the three position encodings."""

from collections.abc import Sequence
from typing import NamedTuple

from lsp_agent.text.diffs.diff import Change
from lsp_agent.text.lines import bare, ending, split_lines

_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
ENCODINGS = tuple(_CODECS)


class Position(NamedTuple):
    """A line and a column, both from 0."""

    line: int
    character: int


class TextEdit(NamedTuple):
    """Puts `text` in place of a range."""

    start: Position
    end: Position
    text: str


def width(text: str, encoding: str) -> int:
    """Returns how many columns `text` takes in a position encoding."""
    codec, unit = _CODECS[encoding]
    return len(text.encode(codec, "surrogatepass")) // unit


def column(line: str, character: int, encoding: str) -> int:
    """Returns the index in `line` of an LSP column. One past the end means the end."""
    content = bare(line)
    if not content.isascii():
        for index, letter in enumerate(content):
            character -= width(letter, encoding)
            if character < 0:
                return index
        return len(content)
    return min(character, len(content))


def splice(lines: list[str], edit: TextEdit, encoding: str) -> None:
    """Applies `edit` to `lines` in place, at a cost that does not grow with the file."""
    # The neighbours are split again too, since an edit can join a CR to an LF.
    first = max(min(edit.start.line, len(lines)) - 1, 0)
    window = lines[first : edit.end.line + 2]

    def offset(position: Position) -> int:
        row = position.line - first
        inside = column(window[row], position.character, encoding) if row < len(window) else 0
        return sum(map(len, window[:row])) + inside

    text = "".join(window)
    lines[first : first + len(window)] = split_lines(text[: offset(edit.start)] + edit.text + text[offset(edit.end) :])


def text_edit(lines: Sequence[str], change: Change, encoding: str) -> TextEdit:
    """Returns the edit that makes `change` in `lines`."""
    start, new = Position(change.start, 0), "".join(change.new)
    if change.end < len(lines) or not lines:
        return TextEdit(start, Position(change.end if lines else 1, 0), new)
    # Neovim has no place after the final newline, and adds a blank line for an edit there. So that newline stays put.
    final = ending(lines[-1])
    if change.start and not (change.old and change.new):
        above = lines[change.start - 1]
        start, new = Position(change.start - 1, width(bare(above), encoding)), ending(above) + new
    if not final or ending(new).endswith(final):
        return TextEdit(start, Position(len(lines) - 1, width(bare(lines[-1]), encoding)), new.removesuffix(final))
    return TextEdit(start, Position(len(lines), 0), new)
