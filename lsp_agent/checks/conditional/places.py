"""The places in a file that a change could break."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lsp_agent.index.grammars import parse, source_of
from lsp_agent.index.parsing.mentions import mentions
from lsp_agent.workspace.draft import FileDraft

# A blank line or a comment. `#` also starts C's directives and Rust's attributes.
_NO_CODE = re.compile(r"\s*(?:$|//|/\*|\*[\s/]|#(?!!?\[|\s*(?:if|el|endif|define|undef|include|pragma|error)))")


class Place(NamedTuple):
    """A line that was written or that uses a changed name, or the two lines around a deletion. Rows count from 0."""

    first: int
    last: int
    name: str = ""  # the changed name that it uses

    def is_in(self, rows: range) -> bool:
        """Whether it lies within `rows`."""
        return self.first in rows and self.last in rows


def edited_places(file: FileDraft) -> Iterator[Place]:
    """Yields where a draft writes or deletes code, in the rows of its new text."""
    shift = 0
    for change in file.changes:
        start, shift = change.start + shift, shift + change.growth
        written = [start + index for index, line in enumerate(change.new) if not _NO_CODE.match(line)]
        yield from (Place(row, row) for row in written)
        if not written and not all(map(_NO_CODE.match, change.old)):
            yield Place(start - 1, start + len(change.new))


def using_places(path: Path, text: str, names: list[str]) -> list[Place]:
    """Returns where a file's code has one of `names`."""
    present = [name for name in names if name in text]
    if not (present and (tree := parse(path, text))):
        return []
    source = source_of(text)
    return [Place(row, row, name) for name in present for _, row in mentions(name, source, tree.root_node)]
