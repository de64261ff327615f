"""The lines that a task is about, and their replacement by a fenced block."""

from pathlib import Path

import msgspec

from lsp_agent.errors import Refusal
from lsp_agent.index.grammars import language_of
from lsp_agent.index.parsing.syntax import enclosing_definition
from lsp_agent.text.diffs.diff import with_endings_of
from lsp_agent.text.edits.fences import Block, fenced_blocks, is_fence, through_last_fence
from lsp_agent.text.lines import bare, ending, fenced, indent_of, split_lines, to_lf
from lsp_agent.workspace.model_edits import PROSE, vetted

_LONGEST_DEFINITION = 150
_MARGIN = 5


class Region(msgspec.Struct, frozen=True):
    """Some rows of a file."""

    path: Path
    text: str  # the whole file, as it was when the task began
    rows: range

    def widened(self) -> "Region":
        """Returns the definition around these rows, or a few lines each way where there is none of a fair size."""
        rows = enclosing_definition(self.path, self.text, self.rows)
        if rows is None or len(rows) > _LONGEST_DEFINITION:
            rows = range(max(self.rows.start - _MARGIN, 0), self.rows.stop + _MARGIN)
        last = len(split_lines(self.text))
        return Region(
            self.path, self.text, range(min(rows.start, self.rows.start), min(max(rows.stop, self.rows.stop), last))
        )

    @property
    def lines(self) -> list[str]:
        """The text of the rows, with their line endings."""
        return split_lines(self.text)[self.rows.start : self.rows.stop]

    def quoted(self, name: str) -> str:
        """Shows the rows to a model, in a fenced block under the file's `name`."""
        code = fenced(to_lf("".join(self.lines)), language_of(self.path) or "")
        return f"{name}, lines {self.rows.start + 1}-{self.rows.stop}:\n{code}"

    def after(self, reply: str) -> str | None:
        """Returns the file with the reply's fenced block in place of the region, or None if it has no block.

        Raises `Refusal` if that would lose text which the model meant to keep.
        """
        if (block := self.block_in(reply)) is None:
            return None
        self._require_all_in(block, reply)
        return vetted(self.path, self.text, self.replaced_by(block.text))

    def block_in(self, reply: str) -> Block | None:
        """Finds the block that holds the new text. A model that quotes the old text puts the new text last."""
        blocks = fenced_blocks(reply)
        while len(blocks) > 1 and self._is_quote(blocks[0]):
            del blocks[0]
        may_nest = self.path.suffix.lower() in PROSE or any(map(is_fence, self.lines))
        if blocks and may_nest and not any(block.labelled for block in blocks[1:]):
            return through_last_fence(reply, blocks[0])
        return blocks[-1] if blocks else None

    def replaced_by(self, block: str) -> str:
        """Returns the file with `block`, indented to suit, in place of the region."""
        lines, old = split_lines(self.text), self.lines
        new = "".join(_aligned(split_lines(block), old))
        if old and not ending(old[-1]):
            new = bare(new)
        text = "".join([*lines[: self.rows.start], new, *lines[self.rows.stop :]])
        return with_endings_of(self.text, text)

    def _is_quote(self, block: Block) -> bool:
        return _content(split_lines(block.text)) == _content(self.lines)

    def _require_all_in(self, block: Block, reply: str) -> None:
        """A model may spread its answer over several blocks, or leave out the fence around Markdown."""
        lines, own = split_lines(to_lf(reply)), _content(self.lines)
        skipped = set(block.rows)
        for other in fenced_blocks(reply):
            if _content(split_lines(other.text)) <= own:  # only a quote
                skipped.update(other.rows)
        kept = own & _content(split_lines(block.text))
        strayed = (own - kept) & _content([line for row, line in enumerate(lines) if row not in skipped])
        is_inner = any(inner.text == block.text for inner in fenced_blocks("".join(self.lines)))
        if is_inner or len(strayed) > min(len(kept), 1):
            raise Refusal(
                "Part of the new text is outside the reply's last fenced block, and would be lost. "
                "Put all of it in one block, fenced with four backticks."
            )


def _content(lines: list[str]) -> set[str]:
    return {line.strip() for line in lines if line.strip() and not is_fence(line)}


def _aligned(new: list[str], old: list[str]) -> list[str]:
    """Gives `new` the indentation and the outer blank lines of `old`.

    Models drop the indentation that a method has in its class, and the blank lines around a selection.
    """
    old_rows, new_rows = ([row for row, line in enumerate(lines) if line.strip()] for lines in (old, new))
    if not old_rows or not new_rows:
        return new
    wanted, given = indent_of(old[old_rows[0]]), indent_of(new[new_rows[0]])
    body = new[new_rows[0] : new_rows[-1] + 1]
    if all(line.startswith(given) for line in body if line.strip()):
        body = [wanted + line.removeprefix(given) if line.strip() else line for line in body]
    return [*old[: old_rows[0]], *body, *old[old_rows[-1] + 1 :]]
