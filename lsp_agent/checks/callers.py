"""Finds, by name alone, the files that a change could break. It is for those that no checker has looked at."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from lsp_agent.checks.javascript.names import is_own_name
from lsp_agent.checks.project.files import Files
from lsp_agent.checks.python.notebooks import is_foreign, is_notebook
from lsp_agent.checks.reach import keeps_its_interface
from lsp_agent.index.grammars import family_of, language_of, parse_source, source_of
from lsp_agent.index.parsing.definitions import LARGEST_SOURCE, definitions
from lsp_agent.index.parsing.mentions import mentions, words
from lsp_agent.text.lines import is_minified
from lsp_agent.workspace.draft import Draft

_Interface = set[tuple[str, ...]]  # each name, and for a definition also its container and signature
_SEVERAL_WORDS = re.compile(r"[a-z](?:_[a-z]|[A-Z])")
_CALLED_AS_THEIR_CLASS = ("__init__", "__new__", "constructor")
_PASSED_ON = re.compile(rb"^(?:export (?:type )?\{([^}]*)|from \S+ import (\([^)]*|.*))", re.MULTILINE)


def altered_names(files: Draft) -> list[str]:
    """Returns the names that are removed, moved, given another signature or value, or no longer re-exported."""
    return sorted({name for old, new in _interfaces(files) for name, *_ in old - new})


def names_to_look_for(files: Draft) -> dict[str, set[str]]:
    """Returns the altered names, each with its clues. In a file that has none of those, the name means another thing.

    Many types have a member such as `close`, so its clue is its type's name. Other names are their own clues.
    """
    found = defaultdict[str, set[str]](set)
    for old, new in _interfaces(files):
        kept = {(name, *rest[1:]) for name, *rest in new}
        for name, *rest in old - new:
            owner = rest[0].rpartition(".")[2] if rest else ""
            if not (owner and (name, *rest[1:]) in kept):  # else only its type has a new name
                found[name].add(owner if owner and not _SEVERAL_WORDS.search(name) else name)
    return found


def _interfaces(files: Draft) -> Iterator[tuple[_Interface, _Interface]]:
    """Yields what each file offers to others, before and after, where that may differ."""
    for path, file in files.items():
        if file.base is None or len(file.base) > LARGEST_SOURCE or is_minified(file.base):
            continue
        if (language := language_of(path)) and not keeps_its_interface(path, file):
            yield _offered(path, language, source_of(file.base)), _offered(path, language, source_of(file.text or ""))


def removed_names(changed: Draft, project: Iterable[Path], after: Files) -> list[str]:
    """Returns the names that a change removes, and that no file of `project` defines any longer."""
    gone = {
        name
        for path, file in changed.items()
        for name in defined_names(path, file.base) - defined_names(path, file.text)
    }
    for path in after.containing(project, gone):
        gone -= defined_names(path, after.text(path), local=True)
    return sorted(gone)


def defined_names(path: Path, text: str | None, *, local: bool = False) -> set[str]:
    """Returns the names that a file defines. With `local`, that includes those inside functions."""
    if not (text and (language := language_of(path)) and len(text) <= LARGEST_SOURCE):
        return set()
    return {each.name for each in definitions(language, source_of(text)) if local or not each.local}


def callers_of(names: list[str], paths: Iterable[Path], files: Files) -> dict[Path, str]:
    """Returns those of `paths` that use one of `names`, each with such a name."""
    found = {}
    for path in files.containing(paths, names):
        text = files.text(path) or ""
        used = next((name for name in names if name in text and _uses(path, source_of(text), name)), None)
        if used and not (is_notebook(path) and is_foreign(text)):
            found[path] = used
    return found


@lru_cache(maxsize=256)  # each revision of a draft asks the same of the files around it
def _uses(path: Path, source: bytes, name: str) -> bool:
    if name.encode() not in words(source):
        return False
    language = language_of(path) if len(source) <= LARGEST_SOURCE else None
    if not language:
        return True
    root = parse_source(language, source).root_node
    offsets = [mention.offset for mention in mentions(name, source, root)]
    return bool(offsets) and not (family_of(path) == "javascript" and is_own_name(name, root, offsets))


@lru_cache(maxsize=16)
def _offered(path: Path, language: str, source: bytes) -> _Interface:
    offered: _Interface = {
        (
            each.container.rpartition(".")[2] if each.name in _CALLED_AS_THEIR_CLASS else each.name,
            each.container,
            each.signature,
        )
        for each in definitions(language, source)
        if not each.local
    }
    if language != "python" or path.stem == "__init__":
        offered.update((word.decode(),) for lists in _PASSED_ON.findall(source) for word in words(b"".join(lists)))
    return offered
