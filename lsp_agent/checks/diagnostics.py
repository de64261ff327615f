"""Errors, and which of them a draft added."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from lsp_agent.checks.specs import Spec
from lsp_agent.text.merge import Drift
from lsp_agent.workspace.draft import Draft
from lsp_agent.workspace.uris import path_of

_path_of = lru_cache(maxsize=4096)(path_of)
# A message may say where something is, and that moves.
_PLACE = re.compile(r"(?<=\w):\d+(:\d+)?|(?<=line )\d+|, in cell `.*`")

UNFOLLOWED = "so its use went unchecked. Install the project and its dependencies in a virtual environment"


class Related(NamedTuple):
    path: Path
    row: int
    message: str


class Diagnostic(NamedTuple):
    path: Path
    row: int
    message: str
    source: str
    code: str = ""
    related: tuple[Related, ...] = ()
    column: int = 0  # in UTF-16 units


class Answer(NamedTuple):
    errors: list[Diagnostic]
    unseen: set[Path]
    doubt: str = ""  # why there may be more errors


def is_error(spec: Spec, item: Mapping[str, Any]) -> bool:
    if spec.lints:
        return str(item.get("code") or "invalid-syntax").startswith(spec.lints)
    return item.get("severity") in (None, 1)


def errors_of(spec: Spec, reports: Mapping[Path, Iterable[Mapping[str, Any]]]) -> list[Diagnostic]:
    return [
        diagnostic_of(spec, path, item) for path, items in reports.items() for item in items if is_error(spec, item)
    ]


def diagnostic_of(spec: Spec, path: Path, item: Mapping[str, Any]) -> Diagnostic:
    related = tuple(
        Related(place, note["location"]["range"]["start"]["line"], note["message"])
        for note in item.get("relatedInformation") or ()
        if (place := _path_of(note["location"]["uri"]))
    )
    message = item["message"].partition("\n\n")[0]  # what follows is advice, which names this machine's paths
    start, code = item["range"]["start"], str(item.get("code") or "")
    return Diagnostic(path, start["line"], message, spec.name, code, related, start["character"])


def merged(checked: list[Diagnostic], linted: list[Diagnostic]) -> list[Diagnostic]:
    """A linter's error on a line where the checker has one is taken to be the same fault."""
    taken = {(error.path, error.row) for error in checked} if linted else set()
    return checked + [error for error in linted if (error.path, error.row) not in taken]


def compare(before: Iterable[Diagnostic], after: Iterable[Diagnostic], files: Draft) -> tuple[int, list[Diagnostic]]:
    """How many errors are gone, and which are new. One that only moved with its line is neither."""
    moved = {Path(file.moved_from): path for path, file in files.items() if file.moved_from}
    drifts = {
        path: Drift(file.base or "", files[moved.get(path, path)].text or "")
        for path, file in files.items()
        if file.base is not None
    }
    # For each kind of error, the rows where it is expected. None is a row that the draft rewrote.
    expected: defaultdict[tuple[object, ...], list[int | None]] = defaultdict(list)
    for old in before:
        row = drifts[old.path].line(old.row) if old.path in drifts else old.row
        expected[_kind(old, moved.get(old.path, old.path))].append(row)
    added = []
    for new in sorted(after):
        rows = expected[_kind(new, new.path)]
        if new.row in rows:
            rows.remove(new.row)
        elif None in rows and _is_rewritten(new, files):
            rows.remove(None)
        else:
            added.append(new)
    return sum(map(len, expected.values())), added


def _kind(diagnostic: Diagnostic, path: Path) -> tuple[object, ...]:
    return path, diagnostic.source, diagnostic.code, _PLACE.sub("", diagnostic.message)


def _is_rewritten(diagnostic: Diagnostic, files: Draft) -> bool:
    written = files[diagnostic.path].reversed().changes if diagnostic.path in files else ()
    return any(change.start <= diagnostic.row <= change.end for change in written)
