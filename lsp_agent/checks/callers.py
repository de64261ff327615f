"""Finds, by name alone, the files that a change could break. It is for those that no checker has looked at."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from lsp_agent.checks.javascript.names import is_own_name
from lsp_agent.checks.project.files import Files
from lsp_agent.checks.python.notebooks import is_foreign, is_notebook
from lsp_agent.checks.reach import keeps_its_interface
from lsp_agent.index.grammars import family_of, language_of, parse_source, source_of
from lsp_agent.index.parsing.definitions import LARGEST_SOURCE, definitions
from lsp_agent.index.parsing.mentions import mentions, words
from lsp_agent.text.lines import is_minified
from lsp_agent.workspace.draft import Draft

_CALLED_AS_THEIR_CLASS = ("__init__", "__new__", "constructor")
_PASSED_ON = re.compile(rb"^(?:export (?:type )?\{([^}]*)|from \S+ import (\([^)]*|.*))", re.MULTILINE)


class Offer(NamedTuple):
    """A name that a file offers to others. One that it only re-exports has no signature."""

    name: str
    container: str = ""
    signature: str = ""

    @property
    def owner(self) -> str:
        """The name of the type or the namespace that holds it."""
        return self.container.rpartition(".")[2]


def altered_names(files: Draft) -> list[str]:
    """Returns the names that are removed, moved, given another signature or value, or no longer re-exported."""
    return sorted({each.name for _, old, new in interfaces(files) for each in old - new})


def interfaces(files: Draft) -> Iterator[tuple[Path, set[Offer], set[Offer]]]:
    """Yields each file whose interface may have changed, with what it offered before and offers now."""
    for path, file in files.items():
        if file.base is None or len(file.base) > LARGEST_SOURCE or is_minified(file.base):
            continue
        if (language := language_of(path)) and not keeps_its_interface(path, file):
            old, new = (offered(path, language, source_of(text or "")) for text in (file.base, file.text))
            yield path, old, new


def removed_names(changed: Draft, project: Iterable[Path], after: Files) -> list[str]:
    """Returns the names that a change removes, and that no file of `project` defines any longer."""
    gone = {name for path, file in changed.items() for name in _defined(path, file.base) - _defined(path, file.text)}
    for path in after.containing(project, gone):
        gone -= _defined(path, after.text(path), local=True)
    return sorted(gone)


def _defined(path: Path, text: str | None, *, local: bool = False) -> set[str]:
    if not (text and (language := language_of(path)) and len(text) <= LARGEST_SOURCE):
        return set()
    return {each.name for each in definitions(language, source_of(text)) if local or not each.local}


def module_name(path: Path) -> str:
    """Returns the last part of the name by which a source file is imported. Some files stand for their folder."""
    folders_own = {".py": "__init__", ".pyi": "__init__", ".rs": "mod"}.get(path.suffix, "index")
    return path.parent.name if path.stem == folders_own else path.stem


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
def offered(path: Path, language: str, source: bytes) -> set[Offer]:
    """Returns what a file offers to others."""
    offers = set()
    for each in definitions(language, source):
        if not each.local:
            offer = Offer(each.name, each.container, each.signature)
            offers.add(offer._replace(name=offer.owner) if each.name in _CALLED_AS_THEIR_CLASS else offer)
    if language != "python" or path.stem == "__init__":
        offers.update(Offer(word.decode()) for lists in _PASSED_ON.findall(source) for word in words(b"".join(lists)))
    return offers
