"""Orders test files by how likely a change is to break them.

The import graph cannot do this, since most test files reach most of a package through it. The evidence used here is:
changed tests, past failures, file names, and uses of the changed symbols.
"""

import math
import re
from collections.abc import Collection, Iterable
from pathlib import Path, PurePath
from typing import NamedTuple

from lsp_agent.checks.backends.tests.project import Project
from lsp_agent.checks.backends.tests.runners import belongs_to_tests, language_of
from lsp_agent.checks.backends.tests.suites import Suite
from lsp_agent.index import grammars
from lsp_agent.index.parsing.definitions import LARGEST_SOURCE, definitions
from lsp_agent.workspace.draft import FileDraft

_MOST_NEAREST = 3  # besides the tests that changed or failed before
_NEAR_ENOUGH = 0.4  # of the best score
_MOST_SYMBOLS = 40
_MOST_SOURCES_READ = 2000
_SAME_NAME, _SYMBOL, _CONTAINER, _MODULE, _CALLER = 12.0, 3.0, 1.0, 1.0, 0.3  # the weights of the evidence
_SAYS_NOTHING = frozenset({"test", "tests", "spec", "init", "index", "mod", "lib", "main", "src", "impl"})


class Ranking(NamedTuple):
    """A suite's test files, the likeliest to break first."""

    files: list[str]
    nearest: list[str]  # the first few. If they do not run, the change is unchecked
    related: list[str]  # all with any evidence. If one cannot be loaded, the change is unchecked


def rank(project: Project, suite: Suite, failed_before: Collection[str]) -> Ranking:
    """Ranks the suite's test files."""
    changed = project.change.files
    sources = {path: file for path, file in changed.items() if path.name != "package.json"}
    texts = {name: project.read(suite.folder / name) or "" for name in suite.files}
    weights = _terms(sources)
    for stem in _callers(project, suite, [term for term, weight in weights.items() if weight == _SYMBOL]):
        weights.setdefault(stem, _CALLER)
    scores = _scores_for_terms(texts, weights)
    names = [_name_words(path) for path in sources if not belongs_to_tests(project.change.name(path))]
    symbol_words = {word for term, weight in weights.items() if weight >= _CONTAINER for word in _words(term)}
    for name in suite.files:
        own = _name_words(PurePath(name))
        if own:
            scores[name] += _SAME_NAME * max((len(own & each) / len(own | each) for each in names), default=0)
            scores[name] += _SYMBOL * len(own & symbol_words) / len(own)
    folders = {path.parent for path in sources}

    def distance(name: str) -> int:
        parts = (suite.folder / name).parent.parts
        return min((len(set(parts) ^ set(folder.parts)) for folder in folders), default=0)

    edited = {*changed, *(path.parent.parent / path.stem for path in changed if path.parent.name == "__snapshots__")}
    certain = [name for name in suite.files if suite.folder / name in edited]
    certain.sort(key=lambda name: -scores[name])
    again = [name for name in suite.files if name in failed_before and name not in certain][:_MOST_NEAREST]
    others = sorted(set(suite.files) - {*certain, *again}, key=lambda name: (-scores[name], distance(name), name))
    enough = _NEAR_ENOUGH * max(scores.values(), default=0)
    near = [name for name in others[:_MOST_NEAREST] if scores[name] > 0 and scores[name] >= enough]
    nearest = [*certain, *again, *near] if certain or near else [*again, *others[:1]]
    return Ranking([*certain, *again, *others], nearest, [name for name in suite.files if scores[name] > 0])


def _terms(files: dict[Path, FileDraft]) -> dict[str, float]:
    """Returns the words that a test of the change would have in it, each with its weight."""
    weights: dict[str, float] = {}
    for path, file in files.items():
        if stem := _module_name(path):
            weights.setdefault(stem, _MODULE)
        for name, container in _changed_symbols(path, file):
            is_special = name.startswith("__") or name == "constructor"  # it is used through its class
            if container:
                weights[container] = max(weights.get(container, 0), _SYMBOL if is_special else _CONTAINER)
            if not is_special:
                weights[name] = _SYMBOL
    return dict(sorted(weights.items(), key=lambda term: -term[1])[:_MOST_SYMBOLS])


def _changed_symbols(path: Path, file: FileDraft) -> Iterable[tuple[str, str]]:
    """Yields the innermost definition around each changed line, before and after, with the class that holds it."""
    language = grammars.language_of(path)
    old_rows: list[int] = []
    new_rows: list[int] = []
    growth = 0
    for change in file.changes:
        old_rows += range(change.start, change.end)
        new_rows += range(change.start + growth, change.start + growth + len(change.new))
        growth += change.growth
    for text, rows in ((file.base, old_rows), (file.text, new_rows)):
        if language and text and rows and len(text) <= LARGEST_SOURCE:
            found = [each for each in definitions(language, grammars.source_of(text)) if not each.local]
            innermost = {row: each for each in found for row in range(each.row, each.end_row + 1)}
            for definition in dict.fromkeys(innermost[row] for row in rows if row in innermost):
                yield definition.name, definition.container.rpartition(".")[2]


def _callers(project: Project, suite: Suite, symbols: list[str]) -> list[str]:
    """Returns the names of the modules that use these symbols."""
    if not symbols:
        return []
    uses = re.compile(rf"\b(?:{'|'.join(map(re.escape, symbols))})\b")
    names = [name for name in project.names_under(suite.folder) if language_of(name) == suite.runner.language]
    sources = [suite.folder / name for name in names if not belongs_to_tests(name)]
    if len(sources) > _MOST_SOURCES_READ:
        folders = {path.parent for path in project.change.files}
        sources = [path for path in sources if path.parent in folders]
    texts = {path: project.read(path) or "" for path in sources}
    users = [path for path, text in texts.items() if any(each in text for each in symbols) and uses.search(text)]
    return list(filter(None, map(_module_name, users)))[:_MOST_SYMBOLS]


def _scores_for_terms(texts: dict[str, str], weights: dict[str, float]) -> dict[str, float]:
    """Scores as a search engine would: a term counts for more the fewer files have it."""
    scores = dict.fromkeys(texts, 0.0)
    for term, weight in weights.items():
        word = re.compile(rf"{re.escape(term)}\b(?<![A-Za-z0-9]{re.escape(term)})")
        counts = {name: count for name, text in texts.items() if term in text and (count := len(word.findall(text)))}
        for name, count in counts.items():
            rarity = math.log(1 + len(texts) / len(counts))
            scores[name] += weight * rarity * 2 * count / (count + 2)
    return scores


def _module_name(path: Path) -> str:
    stem = path.name.partition(".")[0]
    return path.parent.name if stem.strip("_") in _SAYS_NOTHING else stem


def _name_words(path: PurePath) -> set[str]:
    return _words(path.name.rpartition(".")[0]) or _words(path.parent.name)


def _words(name: str) -> set[str]:
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])", name)} - _SAYS_NOTHING
    return {word.removesuffix("s") for word in words}
