"""CodebaseGraph's answers, as the model reads them."""

import re
from contextlib import suppress
from pathlib import Path

from lsp_agent.agent.calls.tool import Context
from lsp_agent.errors import Refusal
from lsp_agent.index.grammars import family_of, language_of, source_of
from lsp_agent.index.parsing.definitions import LARGEST_SOURCE, Definition
from lsp_agent.index.parsing.imports import imported_files
from lsp_agent.index.parsing.kinds import CALLABLE
from lsp_agent.index.snapshot import Found, Snapshot, references_in, unsaved_entry
from lsp_agent.text.lines import count_of, numbered, split_lines
from lsp_agent.workspace.view import View

_MOST_WITH_SOURCE, _MOST_SYMBOLS, _MOST_REFERENCES = 3, 50, 200
_MOST_LINES, _MOST_CHARACTERS = 120, 5000  # of one definition's source
_LANGUAGES = "Python, JavaScript, TypeScript, Go, Rust, Java, C and C++"


def document_symbols(view: View, path: Path) -> str:
    """Lists a file's definitions as an indented outline."""
    lines, ends = [], [0]
    for each in _defined_in(view, path):
        ends = [end for end in ends if end > each.start]
        lines.append(f"{'  ' * len(ends)}{_rows(each)}: {each.signature}")
        if not ends and each.container not in each.signature:  # as in a Rust `impl`
            lines[-1] += f"  (in {each.container})"
        if each.kind not in ("variable", "constant", "field"):
            ends.append(each.end)
    return "\n".join(dict.fromkeys(lines)) or "The file defines nothing."


class GraphQuery:
    """Answers one call of the tool about `symbol`, as seen at `row` of `path` if those are given."""

    def __init__(self, snapshot: Snapshot, context: Context, symbol: str, path: Path | None, row: int | None) -> None:
        self._snapshot, self._context, self._view, self._row = snapshot, context, context.view, row
        self._folder = path if path and path.is_dir() else None
        self._path = None if self._folder else path
        self._own = _defined_in(self._view, self._path) if self._path else []
        symbol = symbol or next((each.qualified for each in self._own if each.row == row), "")
        parts = [part for part in re.split(r"\.|::|->|(?<=\w)#", re.sub(r"^[@*&]|!?(?:\(\))?$", "", symbol)) if part]
        if not parts:
            raise Refusal("Give the name to look for as symbol.")
        *self._owners, self._name = parts

    def answer(self, operation: str) -> str:
        """Returns the text for an operation, with a note on any files that could not be searched."""
        answers = {"goToDefinition": self._definitions, "findReferences": self._references}
        text = answers.get(operation, self._symbols)()
        if skipped := self._snapshot.skipped():
            names = ", ".join(map(self._view.workspace.name, skipped[:3]))
            if len(skipped) > 3:
                names += ", …"
            text += f"\n[Not searched, being binary, unreadable or over {LARGEST_SOURCE >> 20} MB: {names}]"
        return text

    def _definitions(self) -> str:
        own = [Found(self._path, each) for each in self._own if self._path and each.name == self._name]
        found = self._meant(list(dict.fromkeys([*own, *self._snapshot.definitions(self._name)])))
        if not found:
            near = dict.fromkeys(each.name for _, each in self._snapshot.search(self._name, 8))
            hint = f"Similar names: {', '.join(near)}." if near else "It may be local, or come from a library."
            return f"No definition of {self._name} was found. {hint}"
        parts = [self._with_source(each) for each in found[:_MOST_WITH_SOURCE]]
        if rest := found[_MOST_WITH_SOURCE:]:
            parts.append(f"{count_of(len(rest), 'other')}:\n{self._listed(rest)}")
        return "\n\n".join(parts)

    def _references(self) -> str:
        owner = "".join(self._owners[-1:])
        found = self._snapshot.references(self._name, _MOST_REFERENCES + 1, self._path, self._folder, owner)
        if self._path and not any(each.path == self._path for each in found):  # it may be ignored, and so not indexed
            found[:0] = references_in(self._view, self._path, self._name)
        lines = [f"{self._view.workspace.name(path)}:{row + 1}: {line}" for path, row, line in found[:_MOST_REFERENCES]]
        if len(found) > _MOST_REFERENCES:
            note = f"[Stopped after {_MOST_REFERENCES}. Give a folder as file_path to search only there.]"
            lines.append(self._context.note_omission(note))
        # In C, a prototype and its definition are one thing in two files.
        meanings = {(family_of(p) == "c" or p, d.container) for p, d in self._snapshot.definitions(self._name)}
        if lines and len(meanings) > 1:
            lines.append(f"[Several things are named {self._name}, and these may refer to any. LSP tells them apart.]")
        return "\n".join(lines) or f"No references to {self._name} were found."

    def _symbols(self) -> str:
        narrowed = self._owners or self._folder
        found = self._meant(self._snapshot.search(self._name, 5000 if narrowed else _MOST_SYMBOLS + 1))
        return self._listed(found) or f"No symbol's name is like {self._name}."

    def _meant(self, found: list[Found]) -> list[Found]:
        """Keeps the definitions that fit the qualifier, if any do, and puts the nearest to where the symbol was seen
        first.
        """
        found = [each for each in found if not self._folder or each.path.is_relative_to(self._folder)]
        if self._owners:
            owner = self._owners[-1]
            members = [each for each in found if each.definition.container.rpartition(".")[2] == owner]
            found = members or [each for each in found if owner in (each.path.stem, each.path.parent.name)] or found
        if (seen := self._path) is None:
            return found
        imported = set(imported_files(seen, self._view.read(seen), self._view.workspace.root_of(seen) or seen.parent))
        around = {each.qualified for each in self._own if each.row <= (self._row or 0) <= each.end_row}

        def distance(each: Found) -> tuple[bool, ...]:
            here = each.path == seen
            on_row, in_scope = each.definition.row == self._row, each.definition.container in around
            near = (here and on_row, here and in_scope, here, each.path in imported)
            return tuple(not test for test in (*near, family_of(each.path) == family_of(seen)))

        return sorted(found, key=distance)

    def _with_source(self, found: Found) -> str:
        path, each = found
        heading = f"{self._view.workspace.name(path)}:{_rows(each)}: {each.kind} {each.qualified}"
        with suppress(Refusal, OSError):
            source = source_of(self._view.read(path))
            indent = source[source.rfind(b"\n", 0, each.start) + 1 : each.start]
            start = each.start - len(indent) if indent.isspace() else each.start
            text = source[start : each.end].decode("utf-8", "replace")
            lines, first = split_lines(text[:_MOST_CHARACTERS])[:_MOST_LINES], source.count(b"\n", 0, each.start) + 1
            heading += "\n" + numbered(lines, first)
            if sum(map(len, lines)) < len(text):
                more = "Read shows the rest" if each.kind in CALLABLE else "documentSymbol lists its members"
                heading += "\n" + self._context.note_omission(f"[Cut short at line {first + len(lines) - 1}. {more}.]")
        return heading

    def _listed(self, found: list[Found]) -> str:
        name = self._view.workspace.name
        lines = [f"{name(path)}:{each.row + 1}: {each.kind} {each.qualified}" for path, each in found[:_MOST_SYMBOLS]]
        if len(found) > len(lines):
            lines.append("[There are more. Qualify the name, as in Class.name.]")
        return "\n".join(lines)


def _defined_in(view: View, path: Path) -> list[Definition]:
    text, name = view.read(path), view.workspace.name(path)
    if not language_of(path):
        raise Refusal(f"CodebaseGraph reads {_LANGUAGES}, and {name} is none of them. Use Grep or LSP.")
    entry = unsaved_entry(path, text)
    if entry.words is None:
        raise Refusal(f"{name} is over the limit of {LARGEST_SOURCE >> 20} MB. Use Grep.")
    return entry.definitions


def _rows(each: Definition) -> str:
    return f"{each.row + 1}-{each.end_row + 1}" if each.end_row > each.row else str(each.row + 1)
