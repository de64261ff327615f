"""One folder's index on disk. Each call opens it anew, so any thread or process may use, replace or delete it."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lsp_agent import storage
from lsp_agent.index.stored.location import VERSION, store_path

if TYPE_CHECKING:
    from lsp_agent.index.parsing.definitions import Definition
    from lsp_agent.index.stored.entries import Entry

_MOST_BY_STEM = 5

_TABLES = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS files (id INTEGER PRIMARY KEY, name BLOB UNIQUE, stamp TEXT, skipped INTEGER);
CREATE TABLE IF NOT EXISTS words (file INTEGER PRIMARY KEY, words BLOB);
CREATE TABLE IF NOT EXISTS definitions (
    file INTEGER, name TEXT, kind, container, row, end_row, start, end, local, signature
);
CREATE INDEX IF NOT EXISTS by_name ON definitions (name);
CREATE INDEX IF NOT EXISTS by_file ON definitions (file);
CREATE TABLE IF NOT EXISTS ranking (place INTEGER PRIMARY KEY, name BLOB UNIQUE, stem TEXT, outline TEXT);
CREATE INDEX IF NOT EXISTS by_stem ON ranking (stem);
CREATE TABLE IF NOT EXISTS ranked (yes);
PRAGMA user_version = {VERSION};
COMMIT;
"""
_DEFINITIONS = "SELECT f.name, f.stamp, d.* FROM definitions d JOIN files f ON f.id = d.file WHERE "


class IndexStore:
    """The database of one folder. Files go by their names under `root`. Any method may raise `sqlite3.Error`."""

    def __init__(self, root: Path, lock_timeout: float = 30) -> None:
        self.root = root
        self.path = store_path(root)
        self._lock_timeout = lock_timeout  # seconds to wait for a writer

    def stamps(self) -> dict[str, str]:
        """Maps each stored file to its stamp."""
        return {os.fsdecode(name): stamp for name, stamp in self._rows("SELECT name, stamp FROM files")}

    def skipped(self) -> list[str]:
        """Lists the files that could not be indexed."""
        return [os.fsdecode(name) for (name,) in self._rows("SELECT name FROM files WHERE skipped")]

    def named(self, names: Sequence[str]) -> list[tuple[str, str, "Definition"]]:
        """Finds the definitions of these names, each with its file's name and stamp."""
        return self._definitions(f"d.name IN ({_marks(names)})", *names)

    def has(self, name: str, stamp: str) -> bool:
        """Tells whether a file is stored with this stamp."""
        query = "SELECT 1 FROM files WHERE name = ? AND stamp = ? AND stamp != ''"
        return bool(self._rows(query, os.fsencode(name), stamp))

    def defined_in(self, name: str) -> list["Definition"]:
        """Lists a file's definitions."""
        return [each for _, _, each in self._definitions("f.name = ?", os.fsencode(name))]

    def resembling(self, pattern: str, limit: int) -> list[tuple[str, str, "Definition"]]:
        """Finds the shortest names that match a LIKE pattern."""
        best = r"SELECT rowid FROM definitions WHERE name LIKE ? ESCAPE '\' ORDER BY length(name) LIMIT ?"
        return self._definitions(f"d.rowid IN ({best})", pattern, limit)

    def containing(self, word: bytes) -> list[str]:
        """Lists the files that hold a word."""
        query = "SELECT name FROM words JOIN files ON id = file WHERE instr(words, ?)"
        return [os.fsdecode(name) for (name,) in self._rows(query, b" %s " % word)]

    def update(self, entries: Mapping[str, "Entry"], gone: Iterable[str] = ()) -> None:
        """Stores `entries` and forgets the files that are `gone`, in one transaction."""
        with self._open() as database:
            database.execute("BEGIN IMMEDIATE")
            database.execute("DELETE FROM ranked")
            for name in map(os.fsencode, (*gone, *entries)):
                for (file,) in database.execute("SELECT id FROM files WHERE name = ?", (name,)).fetchall():
                    for table, key in (("definitions", "file"), ("words", "file"), ("files", "id")):
                        database.execute(f"DELETE FROM {table} WHERE {key} = ?", (file,))
            for key, (stamp, words, definitions) in entries.items():
                values = (os.fsencode(key), stamp, words is None)
                file = database.execute("INSERT INTO files VALUES (NULL, ?, ?, ?)", values).lastrowid
                database.execute("INSERT INTO words VALUES (?, ?)", (file, words or b""))
                database.executemany(f"INSERT INTO definitions VALUES ({file}{', ?' * 9})", definitions)

    def exported(self) -> list[tuple[str, str, "Definition"]]:
        """Lists what is defined outside every class and function."""
        return self._definitions("NOT local AND kind NOT IN ('method', 'field', 'member', 'constructor')")

    def words(self, names: Sequence[str]) -> list[tuple[str, bytes]]:
        """Returns the words of each of these files."""
        query = f"SELECT name, words FROM files JOIN words ON id = file WHERE name IN ({_marks(names)})"
        return [(os.fsdecode(name), words) for name, words in self._rows(query, *map(os.fsencode, names))]

    def is_ranked(self) -> bool:
        """Tells whether the ranking is up to date."""
        return bool(self._rows("SELECT 1 FROM ranked"))

    def definers(self, names: Sequence[str], most: int) -> dict[str, list[str]]:
        """Maps each file to those of `names` that it defines. Names with over `most` definitions are left out."""
        rare = f"SELECT name FROM definitions WHERE name IN ({_marks(names)}) GROUP BY name HAVING count() <= ?"
        query = f"SELECT DISTINCT f.name, d.name FROM definitions d JOIN files f ON id = file WHERE d.name IN ({rare})"
        found: dict[str, list[str]] = {}
        for file, name in self._rows(query, *names, most):
            found.setdefault(os.fsdecode(file), []).append(name)
        return found

    def ranking(self, first: Sequence[str], words: Sequence[str], limit: int) -> list[tuple[str, str]]:
        """Lists files with their outlines: `first`, then those whose stem is among `words`, then the most used."""
        select = "SELECT name, outline FROM ranking {} ORDER BY place LIMIT ?"
        rows = self._rows(select.format(f"WHERE name IN ({_marks(first)})"), *map(os.fsencode, first), limit)
        rows += self._rows(select.format(f"WHERE stem IN ({_marks(words)})"), *words, _MOST_BY_STEM)
        rows += self._rows(select.format(""), limit)
        return [(os.fsdecode(name), outline) for name, outline in dict.fromkeys(rows)]

    def set_ranking(self, outlines: Iterable[tuple[str, str, str]]) -> None:
        """Replaces the ranking with these files, stems and outlines, in order."""
        with self._open() as database:
            database.execute("DELETE FROM ranking")
            rows = ((os.fsencode(name), stem, outline) for name, stem, outline in outlines)
            database.executemany("INSERT INTO ranking VALUES (NULL, ?, ?, ?)", rows)
            database.execute("INSERT INTO ranked VALUES (1)")

    def discard(self) -> None:
        """Deletes the database, so that it is built again."""
        for path in (self.path.with_name(self.path.name + "-journal"), self.path):
            path.unlink(missing_ok=True)

    def _definitions(self, condition: str, *values: object) -> list[tuple[str, str, "Definition"]]:
        from lsp_agent.index.parsing.definitions import Definition

        rows = self._rows(_DEFINITIONS + condition, *values)
        return [(os.fsdecode(row[0]), row[1], Definition._make(row[3:])) for row in rows]

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._open() as database:
            return database.execute(query, values).fetchall()

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        if not self.path.exists():
            storage.private_folder(self.path.parent)
            self.path.touch(0o600)
        with closing(sqlite3.connect(self.path, self._lock_timeout)) as database, database:
            database.execute("PRAGMA synchronous = OFF")  # it is only a cache
            if not database.execute("PRAGMA user_version").fetchone()[0]:
                database.executescript(_TABLES)
            yield database


def _marks(values: Sequence[object]) -> str:
    return ",".join("?" * len(values))
