"""Finds the C and C++ functions that a change leaves without a body. Only a linker would notice."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path

from lsp_agent.checks.callers import callers_of
from lsp_agent.checks.project.files import Files
from lsp_agent.checks.project.projects import is_header
from lsp_agent.index.grammars import language_of, source_of
from lsp_agent.index.parsing.definitions import LARGEST_SOURCE, definitions
from lsp_agent.workspace.draft import Draft

_STATIC = re.compile(r"[^(]*\bstatic\b")
_Counts = Counter[tuple[str, str]]  # by a function's class and its name. Overloads count together.


def callers_of_missing_bodies(changed: Draft, project: Collection[Path], after: Files) -> dict[Path, str]:
    """Returns the sources that use a function that has lost its body, or that a header newly declares without one."""
    old_declared, old_bodies = _count((path, file.base) for path, file in changed.items())
    new_declared, new_bodies = _count((path, file.text) for path, file in changed.items())
    lost = (old_bodies - new_bodies) - (old_declared - new_declared)
    promised = (new_declared - old_declared) - (new_bodies - old_bodies)
    naming = after.containing(project, {name for _, name in lost + promised})
    declared, bodies = _count((path, after.text(path)) for path in naming)
    missing = {name for owner, name in lost if declared[owner, name] > bodies[owner, name]}
    missing |= {name for owner, name in promised if not bodies[owner, name]}
    return callers_of(sorted(missing), [path for path in project if not is_header(path)], after)


def _count(files: Iterable[tuple[Path, str | None]]) -> tuple[_Counts, _Counts]:
    """Counts the functions that headers declare, and the bodies that other files can link to."""
    declared, bodies = _Counts(), _Counts()
    for path, text in files:
        if not (text and (language := language_of(path)) and len(text) <= LARGEST_SOURCE):
            continue
        source = source_of(text)
        for each in definitions(language, source):
            if each.kind not in ("function", "method") or each.local:
                continue
            key = each.container.rpartition(".")[2], each.name
            ending = source[each.start : each.end].rpartition(b")")[2]
            if not ending.endswith(b";") or b"=" in ending:  # `= 0` and `= default` need no body
                bodies[key] += is_header(path) or not _STATIC.match(each.signature)
            elif is_header(path):
                declared[key] += 1
    return declared, bodies
