"""Finds the C and C++ functions that a change leaves without a body. Only a linker would notice."""

from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

from lsp_agent.checks.callers import callers_of
from lsp_agent.checks.project.files import Files
from lsp_agent.index.grammars import language_of, source_of
from lsp_agent.index.parsing.definitions import LARGEST_SOURCE, definitions
from lsp_agent.workspace.draft import Draft


def callers_of_missing_bodies(changed: Draft, project: Collection[Path], after: Files) -> dict[Path, str]:
    """Returns the sources that use a function that has lost its body, or is newly declared without one."""
    old = Counter(each for path, file in changed.items() for each in _functions(path, file.base))
    new = Counter(each for path, file in changed.items() for each in _functions(path, file.text))
    names = {name for name, has_body in old - new if has_body} | {name for name, body in new - old if not body}
    now = {each for path in after.containing(project, names) for each in _functions(path, after.text(path))}
    missing = sorted(name for name in names if (name, False) in now and (name, True) not in now)
    return callers_of(missing, [path for path in project if not path.suffix.startswith(".h")], after)


def _functions(path: Path, text: str | None) -> Iterator[tuple[str, bool]]:
    """Yields each function's name, and whether it has a body or needs none, as with `= 0` and `= default`."""
    if text and (language := language_of(path)) and len(text) <= LARGEST_SOURCE:
        source = source_of(text)
        for each in definitions(language, source):
            if each.kind in ("function", "method", "macro") and not each.local:
                after_parameters = source[each.start : each.end].rpartition(b")")[2]
                yield each.name, not after_parameters.endswith(b";") or b"=" in after_parameters
