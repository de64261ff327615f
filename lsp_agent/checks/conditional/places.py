"""The places in a file that a change could break."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lsp_agent.workspace.draft import Draft, FileDraft

# A blank line or a comment. `#` also starts C's directives and Rust's attributes.
_NO_CODE = re.compile(
    r"\s*(?:$|//|/\*|\*(?:[\s/]|$)(?!.*;\s*$)|#(?!!?\[|\s*(?:if|el|endif|define|undef|include|pragma|error)))"
)


class Place(NamedTuple):
    """A line that was written or that uses a changed name, or the two lines around a deletion. Rows count from 0."""

    first: int
    last: int
    name: str = ""  # the changed name that it uses

    def is_in(self, rows: range) -> bool:
        """Whether it lies within `rows`."""
        return self.first in rows and self.last in rows


def is_code(line: str) -> bool:
    """Whether a line is neither blank nor, by the look of it, a comment."""
    return not _NO_CODE.match(line)


def edited_places(path: Path, draft: Draft) -> Iterator[Place]:
    """Yields where a draft writes or deletes code in a file, in the rows of its new text."""
    file, shift = draft[path], 0
    if file.base is None and any(other.deletes and other.base == file.text for other in draft.values()):
        return
    if file.moved_from and (source := draft.get(Path(file.moved_from))):
        file = FileDraft.between(path, source.base, file.text)
    for change in file.changes:
        start, shift = change.start + shift, shift + change.growth
        if list(map(str.rstrip, change.old)) == list(map(str.rstrip, change.new)):
            continue
        written = [start + index for index, line in enumerate(change.new) if is_code(line)]
        yield from (Place(row, row) for row in written)
        if not written and any(map(is_code, change.old)):
            yield Place(start - 1, start + len(change.new))
