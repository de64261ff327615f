"""Answers from the stored index, with the draft and the editor's buffers laid over it."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from lsp_agent.errors import Refusal
from lsp_agent.index.grammars import family_of, language_of, parse_source, source_of
from lsp_agent.index.parsing.definitions import Definition, sites
from lsp_agent.index.parsing.kinds import DATA
from lsp_agent.index.parsing.mentions import WORD, line_at, mentions
from lsp_agent.index.stored.entries import entry_of
from lsp_agent.index.stored.folder import Folder
from lsp_agent.index.stored.ranking import is_peripheral
from lsp_agent.index.stored.store import IndexStore
from lsp_agent.text.lines import well_formed
from lsp_agent.workspace.view import View

unsaved_entry = lru_cache(maxsize=128)(entry_of)


class Symbol(NamedTuple):
    """A definition, as a search for symbols gives it."""

    name: str
    kind: str  # a key of `kinds.SYMBOL_KINDS`
    path: Path
    row: int
    container: str


class Reference(NamedTuple):
    """A line that uses a name."""

    path: Path
    row: int
    line: str


class Found(NamedTuple):
    """A definition and its file."""

    path: Path
    definition: Definition


class Snapshot:
    """Answers one question, from the index as a view sees it."""

    def __init__(self, view: View, folders: Sequence[Folder], withheld: Callable[[Path], object]) -> None:
        self._view, self._folders, self._withheld = view, folders, cache(withheld)
        self._overlay = view.overlay()
        self._unsaved = {
            path: unsaved_entry(path, text)
            for path, text in self._overlay.items()
            if text is not None and language_of(path) and self._belongs(path) and not withheld(path)
        }

    def definitions(self, name: str) -> list[Found]:
        """Finds the definitions of `name`, the likeliest first."""
        found = self._found(lambda store: store.named([well_formed(name)]), name.__eq__)
        return sorted(found, key=self._importance)

    def symbols(self, query: str, limit: int) -> list[Symbol]:
        """Returns what `search` finds, as symbols."""
        return [Symbol(d.name, d.kind, path, d.row, d.container) for path, d in self.search(query, limit)]

    def search(self, query: str, limit: int) -> list[Found]:
        """Finds whole names, then those that start with `query`, that hold it, and that hold its letters in order."""
        query = well_formed(query)[:200].replace("\0", "")
        found = self.definitions(query)
        for parts in ([query], ["", query], ["", *query]):
            if len(found) < limit:
                found = list(dict.fromkeys([*found, *self._resembling(parts, limit + len(found))]))
        return found[:limit]

    def references(
        self, name: str, limit: int, like: Path | None = None, under: Path | None = None, owner: str = ""
    ) -> list[Reference]:
        """Finds the lines that use `name`. `like` comes first, and then the files that also name `owner`."""
        paths = [
            path
            for path in self._containing(name)
            if (under is None or path.is_relative_to(under)) and (like is None or family_of(path) == family_of(like))
        ]
        likelier = self._containing(owner)
        paths.sort(key=lambda path: (path != like, path not in likelier, str(path)))
        return list(islice((each for path in paths for each in references_in(self._view, path, name)), limit))

    def skipped(self) -> list[Path]:
        """Lists the source files that are too large, binary or unreadable."""
        stored = {folder.root / name for folder in self._folders for name in folder.store.skipped()}
        unsaved = {path for path, entry in self._unsaved.items() if entry.words is None}
        return sorted({*filter(self._shows_stored, stored), *unsaved})

    def _containing(self, name: str) -> set[Path]:
        word = max(WORD.findall(name.encode("utf-8", "replace")), key=len, default=b"")
        if not word:
            return set()
        stored = {folder.root / file for folder in self._folders for file in folder.store.containing(word)}
        unsaved = {path for path, entry in self._unsaved.items() if b" %s " % word in (entry.words or b"")}
        return set(filter(self._shows_stored, stored)) | unsaved

    def _resembling(self, parts: list[str], limit: int) -> list[Found]:
        """Names that start with the first part, and have the others after it in order."""
        like = "".join(re.sub(r"[\\%_]", r"\\\g<0>", part) + "%" for part in parts)
        pattern = re.compile(re.escape(parts[0]) + "".join(f"(?>.*?{re.escape(part)})" for part in parts[1:]), re.I)
        hidden = sum(len(entry.definitions) for entry in self._unsaved.values())
        found = self._found(lambda store: store.resembling(like, limit + hidden), pattern.match)
        return sorted(found, key=lambda each: (len(each.definition.name), self._importance(each)))

    def _found(
        self, stored: Callable[[IndexStore], Iterable[tuple[str, str, Definition]]], matches: Callable[[str], object]
    ) -> Iterator[Found]:
        for folder in self._folders:
            for name, _, definition in stored(folder.store):
                if self._shows_stored(path := folder.root / name):
                    yield Found(path, definition)
        for path, entry in self._unsaved.items():
            yield from (Found(path, definition) for definition in entry.definitions if matches(definition.name))

    def _shows_stored(self, path: Path) -> bool:
        return path not in self._overlay and not self._withheld(path)

    def _importance(self, found: Found) -> tuple[object, ...]:
        path, each = found
        name = str(path).removeprefix(str(self._view.workspace.root))
        return bool(each.local), is_peripheral(name), each.kind in DATA, bool(each.container), name, each.start

    def _belongs(self, path: Path) -> bool:
        """Whether a file is part of the index.

        An ignored or outside file does not join the index by being open in the editor.
        """
        for folder in self._folders:
            if path.is_relative_to(folder.root):
                listed = path.relative_to(folder.root).as_posix() in folder.names
                return listed or path in self._view.draft or not path.exists()
        return path in self._view.workspace.granted


def references_in(view: View, path: Path, name: str) -> Iterator[Reference]:
    """Yields each line of a file that uses `name` other than to define it."""
    try:
        source, language = source_of(view.read(path)), language_of(path)
    except (Refusal, OSError):  # it has just changed
        return
    if language:
        root = parse_source(language, source).root_node
        if found := list(mentions(name, source, root)):
            defining = {site.name.start_byte for site in sites(language, source, root)}
            lines = (Reference(path, row, line_at(source, offset)) for offset, row in found if offset not in defining)
            yield from dict.fromkeys(lines)
