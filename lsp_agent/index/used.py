"""Finds the definitions that some rows of a file use, without waiting for the index."""

import os
import re
import sqlite3
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from lsp_agent.errors import Refusal
from lsp_agent.index.grammars import family_of, language_of, parse_source, source_of
from lsp_agent.index.parsing.definitions import Definition, definitions, sites
from lsp_agent.index.parsing.imports import imported_files
from lsp_agent.index.parsing.kinds import CALLABLE, DATA, TYPES
from lsp_agent.index.parsing.mentions import WORD, is_code, words
from lsp_agent.index.parsing.parameters import is_parameter
from lsp_agent.index.stored.stamps import stamp_of
from lsp_agent.index.stored.store import IndexStore
from lsp_agent.workspace.view import View

_SECONDS = 0.01  # of this thread's time, after which no further import is parsed
_LARGEST_FILE, _LARGEST_IMPORT, _MOST_NAMES, _MOST_MEANINGS = 500_000, 150_000, 200, 3
_MOST_PLACES = 500
_MEMBERS = ("method", "field")
_CONSTRUCTORS = ("__init__", "constructor", "new")


class Search:
    """Looks for each name in the file itself, then in what it imports, then in the stored index."""

    def __init__(self, view: View, roots: list[Path], path: Path) -> None:
        self._view, self._roots, self._path = view, roots, path
        self._overlay = view.overlay()
        self._stores = [IndexStore(root, lock_timeout=0.005) for root in roots]
        self._called: set[str] = set()
        self._wanted: dict[str, bool] = {}  # each name, and whether it follows a dot
        self._found: list[tuple[Path, Definition]] = []

    def run(self, rows: range) -> list[tuple[Path, Definition]]:
        """Finds the definitions that `rows` use. Functions and types come before data."""
        text, language = self._view.find(self._path), language_of(self._path)
        if text is None or language is None or len(text) > _LARGEST_FILE:
            return []
        self._in_own_file(language, source_of(text), rows)
        stored = self._stored()
        deadline = time.thread_time() + _SECONDS
        for path in self._imports(text):
            with suppress(Refusal, OSError, sqlite3.Error):
                store, name = self._place_of(path)
                if stored and path not in self._overlay and store.has(name, stamp_of(path)):
                    if any(file == path and self._fits(each) for file, _, each in stored):
                        self._take(path, store.defined_in(name))
                elif time.thread_time() < deadline and self._may_define(source := source_of(self._view.read(path))):
                    self._take(path, definitions(language_of(path) or language, source))
        self._guess(stored)
        return sorted(self._found, key=lambda found: found[1].kind in DATA)

    def _in_own_file(self, language: str, source: bytes, rows: range) -> None:
        root, lines = parse_source(language, source).root_node, source.split(b"\n")
        start, end = (sum(len(line) + 1 for line in lines[:row]) for row in (rows.start, rows.stop))
        for word in WORD.finditer(source, start, end):
            name = word[0].decode("utf-8", "replace")
            is_member = source.endswith((b".", b"->", b"::"), 0, word.start())
            if source.startswith((b"(", b"!"), word.end()):
                self._called.add(name)
            if self._wanted.get(name) or len(self._wanted) >= _MOST_NAMES or not is_code(source, root, *word.span()):
                continue
            if is_member or not is_parameter(root, *word.span()):
                self._wanted[name] = is_member
        own = [site.definition for site in sites(language, source, root)]
        for each in own:
            if each.row in rows:
                self._wanted.pop(each.name, None)
        outside = [each for each in own if each.row not in rows]
        around = [each.qualified for each in outside if each.row < rows.start <= each.end_row]
        self._take(self._path, [each for each in outside if each.container in around], in_scope=True)
        self._take(self._path, outside)

    def _imports(self, text: str) -> Iterator[Path]:
        root = next((root for root in self._roots if self._path.is_relative_to(root)), None)
        seen = {self._path}
        for spelled in islice(imported_files(self._path, text, root), _MOST_PLACES) if root else ():
            if not self._wanted:
                return
            if os.path.isfile(spelled) or spelled in self._overlay:
                path = Path(os.path.realpath(spelled))
                if path not in seen and language_of(path) and any(map(path.is_relative_to, self._roots)):
                    seen.add(path)
                    yield path

    def _may_define(self, source: bytes) -> bool:
        if len(source) > _LARGEST_IMPORT:
            return False
        present = {word.decode("utf-8", "replace") for word in words(source)} & self._wanted.keys()
        if family_of(self._path) != "python":
            return bool(present)
        return not present.isdisjoint(re.findall(r"(?m)(?:def |class |^type |^)(\w+) ?[(:=\[]", source.decode()))

    def _place_of(self, path: Path) -> tuple[IndexStore, str]:
        store = next(store for store in self._stores if path.is_relative_to(store.root))
        return store, path.relative_to(store.root).as_posix()

    def _stored(self) -> list[tuple[Path, str, Definition]]:
        """What the index has of the wanted names, each with its file's stamp."""
        found = []
        for store in self._stores:
            with suppress(sqlite3.Error, OSError):
                rows = store.named(list(self._wanted)) if store.path.exists() else []
                paths = {name: store.root / name for name in {row[0] for row in rows}}
                found += [(paths[name], stamp, each) for name, stamp, each in rows]
        return found

    def _guess(self, stored: list[tuple[Path, str, Definition]]) -> None:
        """Matches the remaining names to stored definitions.

        A name that is called or capitalised, and is defined once in the project, very likely means that one.
        """
        meanings: dict[str, list[tuple[Path, str, Definition]]] = {}
        for path, stamp, each in stored:
            likely = each.name in self._called or each.name[0].isupper()
            if likely and self._fits(each) and family_of(path) == family_of(self._path):
                meanings.setdefault(each.name, []).append((path, stamp, each))
        for (path, stamp, each), *others in meanings.values():
            if not others and path != self._path and path not in self._overlay and stamp and stamp_of(path) == stamp:
                self._found.append((path, each))

    def _fits(self, each: Definition) -> bool:
        if each.local or each.kind == "namespace" or each.name not in self._wanted:
            return False
        return self._wanted[each.name] or each.kind not in _MEMBERS

    def _take(self, path: Path, candidates: list[Definition], *, in_scope: bool = False) -> None:
        implicit_this = in_scope and family_of(path) in ("java", "c")
        taken: dict[str, list[Definition]] = {}
        for each in candidates:
            if self._fits(each) or (each.name in self._wanted and (implicit_this or (in_scope and each.local))):
                taken.setdefault(each.name, []).append(each)
        for name, meanings in taken.items():
            if not in_scope and meanings[0].kind in _MEMBERS and name not in self._called:
                continue  # some other object's attribute
            del self._wanted[name]
            types = [each.qualified for each in meanings if each.kind in TYPES]
            makers = [e for e in candidates if e.container in types and e.kind in CALLABLE and e.name in _CONSTRUCTORS]
            self._found += [(path, each) for each in (*meanings[:_MOST_MEANINGS], *makers[:1])]
