"""Errors, and which of them a draft added or removed."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from lsp_agent.errors import AgentError
from lsp_agent.text.diffs.merge import Drift
from lsp_agent.workspace.draft import Draft

# A message may say where something is, and that moves.
_PLACE = re.compile(r"(?<=\w):\d+(:\d+)?|(?<=line )\d+|, in cell `.*`")
# A linter's message may hold a measure, as in "too complex (12)". The same finding with another number is not new.
_MEASURE = re.compile(r"\(\d+( > \d+)?( characters)?\)")


class CheckerFailed(AgentError):
    """A checker could not start, stopped, ran out of time, or answered with an error."""


class TimedOut(CheckerFailed):
    """A checker gave no answer within `check_timeout`."""


class Related(NamedTuple):
    """Another place that an error points to, such as the definition that a call does not fit."""

    path: Path
    row: int
    message: str


class Diagnostic(NamedTuple):
    """One error that a checker reports. Rows and columns count from 0."""

    path: Path
    row: int
    message: str
    source: str
    code: str = ""
    related: tuple[Related, ...] = ()
    column: int = 0  # in UTF-16 units
    severity: str = ""  # where a checker has its own word for it


def merged(first: list[Diagnostic], second: list[Diagnostic]) -> list[Diagnostic]:
    """Joins two checkers' errors. One on a line where the first checker has one is taken to be the same fault."""
    taken = {(error.path, error.row) for error in first} if second else set()
    return first + [error for error in second if (error.path, error.row) not in taken]


def compare(
    before: Iterable[Diagnostic], after: Iterable[Diagnostic], files: Draft
) -> tuple[list[Diagnostic], list[Diagnostic]]:
    """Returns the errors that are gone, and those that are new. One that only moved with its line is neither."""
    moved = {Path(file.moved_from): path for path, file in files.items() if file.moved_from}
    before = list(before)
    with_errors = {old.path for old in before}
    drifts = {
        path: Drift(file.base or "", files[moved.get(path, path)].text or "")
        for path, file in files.items()
        if file.base is not None and path in with_errors
    }
    # For each kind of error, the old ones by the row where they are expected. None is a row that the draft rewrote.
    expected: defaultdict[tuple[object, ...], list[Diagnostic]] = defaultdict(list)
    for old in before:
        row = drifts[old.path].line(old.row) if old.path in drifts else old.row
        expected[_kind(old, moved.get(old.path, old.path)), row].append(old)
    added = []
    for new in sorted(after):
        kind = _kind(new, new.path)
        if expected[kind, new.row]:
            expected[kind, new.row].pop()
        elif expected[kind, None] and is_on_written_line(new, files):
            expected[kind, None].pop()
        else:
            added.append(new)
    return _without_moved(sorted(old for left in expected.values() for old in left), added, files)


def _without_moved(
    gone: list[Diagnostic], added: list[Diagnostic], files: Draft
) -> tuple[list[Diagnostic], list[Diagnostic]]:
    """Drops each pair of the same error on the same code, which the draft took from one place and put in another."""
    if not (gone and added):
        return gone, added
    removed = _lines_replaced({path: files[path] for path in {old.path for old in gone} & files.keys()})
    written = _lines_replaced({path: files[path].reversed() for path in {new.path for new in added} & files.keys()})
    taken_away: defaultdict[tuple[object, ...], list[Diagnostic]] = defaultdict(list)
    for old in gone:
        if line := removed.get((old.path, old.row)):
            taken_away[_kind(old, Path()), line].append(old)
    left, really_added = Counter(gone), []
    for new in added:
        if same := taken_away[_kind(new, Path()), written.get((new.path, new.row))]:
            left[same.pop()] -= 1
        else:
            really_added.append(new)
    return list(left.elements()), really_added


def _lines_replaced(files: Draft) -> dict[tuple[Path, int], str]:
    """Returns the lines of the base that these drafts take away, by path and row, without their indentation."""
    return {
        (path, row): line.strip()
        for path, file in files.items()
        for change in file.changes
        for row, line in enumerate(change.old, change.start)
    }


def is_on_written_line(error: Diagnostic, files: Draft) -> bool:
    """Whether the draft wrote the line that an error is on, or took lines away right above it."""
    written = files[error.path].reversed().changes if error.path in files else ()
    return any(change.start <= error.row <= change.end for change in written)


def _kind(error: Diagnostic, path: Path) -> tuple[object, ...]:
    return path, error.source, error.code, _MEASURE.sub("", _PLACE.sub("", error.message))
