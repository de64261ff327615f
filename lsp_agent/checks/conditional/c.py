"""Finds out which branches of the preprocessor's conditions are left out, by planting `#error` in them."""

import re
from collections.abc import Awaitable, Callable, Sequence

from lsp_agent.checks.conditional.places import Place, is_code
from lsp_agent.text.lines import split_lines

CONDITION = re.compile(r"^\s*#\s*if", re.MULTILINE)
_DIRECTIVE = re.compile(r"\s*#\s*(if|el|endif)")
_GUARD = re.compile(r"#\s*(?:ifndef\s+|if\s+!\s*defined\W+)(\w+).*\s+#\s*define\s+\1\b")
_CANNOT_BREAK = re.compile(r'\s*(?:#\s*(?:error|warning)\b|(?:extern\s*"C"\s*\{?|[{}])\s*(?:$|/[*/]))')


async def skipped_rows(
    text: str, places: Sequence[Place], messages_for: Callable[[str], Awaitable[str]], *, is_header: bool
) -> list[range]:
    """Returns those of the branches around `places` that the compiler did not reach.

    `messages_for` compiles the file with another text. Of a header's errors, it gives only the first.
    """
    lines = split_lines(text)
    innermost = {row: rows for rows in reversed(_branches(lines)) for row in rows[:-1]}
    around = list(dict.fromkeys(innermost[place.first] for place in places if place.first in innermost))
    around = [rows for rows in around if any(map(_can_break, lines[rows[0] + 1 : rows[-1]]))]
    if not around:
        return []
    said = ""
    for branches in [[rows] for rows in around] if is_header else [around]:
        planted = list(lines)
        for rows in branches:
            planted[rows[-1]] = f"#error at {_mark(rows)}\n{lines[rows[-1]]}"
        said += await messages_for("".join(planted))
    return [rows for rows in around if _mark(rows) not in said]


def _can_break(line: str) -> bool:
    return is_code(line) and not _CANNOT_BREAK.match(line)


def _mark(rows: range) -> str:
    return f"row-{rows.start}-of-the-draft"


def _branches(lines: Sequence[str]) -> list[range]:
    """Returns the rows of each branch with the directives at both its ends, the inner ones first.

    A header's guard is left out.
    """
    starts: list[int] = []
    branches = []
    for row, line in enumerate(lines):
        if directive := _DIRECTIVE.match(line):
            if directive[1] != "if" and starts:
                start = starts.pop()
                if starts or not _GUARD.match("".join(lines[start : start + 3]).lstrip()):
                    branches.append(range(start, row + 1))
            if directive[1] != "endif":
                starts.append(row)
    return branches
