"""The lines that a task is about, and their replacement by a fenced block."""

import re
from dataclasses import dataclass
from pathlib import Path

from lsp_agent.index.grammars import language_of
from lsp_agent.index.syntax import enclosing_definition
from lsp_agent.text.diff import with_endings_of
from lsp_agent.text.lines import bare, ending, fenced, indent_of, split_lines, to_lf

_LONGEST_DEFINITION = 150
_MARGIN = 5
_BLOCK = re.compile(r"^[ \t]*(`{3,})[^`\n]*\n(.*?)^[ \t]*\1[ \t]*$", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Region:
    path: Path
    text: str  # the whole file, as it was when the task began
    rows: range

    def widened(self) -> "Region":
        """The definition around these rows, or a few lines each way where there is none of a fair size."""
        rows = enclosing_definition(self.path, self.text, self.rows)
        if rows is None or len(rows) > _LONGEST_DEFINITION:
            rows = range(max(self.rows.start - _MARGIN, 0), self.rows.stop + _MARGIN)
        last = len(split_lines(self.text))
        return Region(
            self.path, self.text, range(min(rows.start, self.rows.start), min(max(rows.stop, self.rows.stop), last))
        )

    @property
    def lines(self) -> list[str]:
        return split_lines(self.text)[self.rows.start : self.rows.stop]

    def quoted(self, name: str) -> str:
        code = fenced(to_lf("".join(self.lines)), language_of(self.path) or "")
        return f"{name}, lines {self.rows.start + 1}-{self.rows.stop}:\n{code}"

    def after(self, reply: str) -> str | None:
        """The file with the reply's fenced block, if it has one, in place of the region."""
        if (block := last_block(reply)) is None:
            return None
        lines, old = split_lines(self.text), self.lines
        new = "".join(_aligned(split_lines(block), old))
        if old and not ending(old[-1]):
            new = bare(new)
        text = "".join([*lines[: self.rows.start], new, *lines[self.rows.stop :]])
        return with_endings_of(self.text, text)


def last_block(reply: str) -> str | None:
    """A model that quotes the old code puts the new code last."""
    blocks = _BLOCK.findall(to_lf(reply))
    return blocks[-1][1] if blocks else None


def _aligned(new: list[str], old: list[str]) -> list[str]:
    """Models drop the indentation that a method has in its class, and the blank lines around a selection."""
    old_rows, new_rows = ([row for row, line in enumerate(lines) if line.strip()] for lines in (old, new))
    if not old_rows or not new_rows:
        return new
    wanted, given = indent_of(old[old_rows[0]]), indent_of(new[new_rows[0]])
    body = new[new_rows[0] : new_rows[-1] + 1]
    if all(line.startswith(given) for line in body if line.strip()):
        body = [wanted + line.removeprefix(given) if line.strip() else line for line in body]
    return [*old[: old_rows[0]], *body, *old[old_rows[-1] + 1 :]]
