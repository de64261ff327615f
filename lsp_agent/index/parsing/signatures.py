"""Tells which signatures an edit has altered, so that their callers can be brought up to date."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import PurePath
from typing import NamedTuple

from lsp_agent.index.grammars import language_of, parse_source, source_of
from lsp_agent.index.parsing.definitions import Definition, Site, sites, tokens
from lsp_agent.index.parsing.kinds import CALLABLE, TYPES
from lsp_agent.index.parsing.syntax import broken_nodes

_LARGEST = 1 << 20  # it runs while the user types
_UNSEEN_BY_CALLERS = ("comment", "modifiers", "_modifier", "decorator", "storage_class_specifier")


class SignatureChange(NamedTuple):
    """A definition whose callers may have to change."""

    name: str
    row: int  # of the name, in the new text
    old: str
    new: str
    old_name: str  # what callers still use; it differs from `name` after a rename
    end_row: int = 0  # of the definition, inclusive
    container: str = ""


class _Shape(NamedTuple):
    definition: Definition
    header: tuple[bytes, ...]  # its tokens, without the name
    body: bytes  # without the name and white space
    header_parses: bool
    errors: int


def changed_signatures(path: PurePath, old_text: str, new_text: str) -> list[SignatureChange]:
    """Finds changes to a function's parameters or return type, and renamed functions and types."""
    language = language_of(path)
    if language is None or old_text == new_text or max(len(old_text), len(new_text)) > _LARGEST:
        return []
    old, new = _shapes(language, old_text), _shapes(language, new_text)
    return sorted(
        (
            SignatureChange(now.name, now.row, was.signature, now.signature, was.name, now.end_row, now.container)
            for before, after in _pairs(old, new)
            if before.header_parses and after.header_parses and after.errors <= before.errors
            for was, now in [(before.definition, after.definition)]
        ),
        key=lambda change: change.row,
    )


def changed_since_any(path: PurePath, old_texts: Iterable[str], new_text: str) -> list[SignatureChange]:
    """Finds the changes since any of several earlier texts. Where they differ on a definition, the last one counts."""
    found = {change.row: change for old in old_texts for change in changed_signatures(path, old, new_text)}
    return [found[row] for row in sorted(found)]


def _pairs(old: list[_Shape], new: list[_Shape]) -> Iterator[tuple[_Shape, _Shape]]:
    by_name: defaultdict[str, tuple[list[_Shape], list[_Shape]]] = defaultdict(lambda: ([], []))
    for side, shapes in enumerate((old, new)):
        for shape in shapes:
            by_name[shape.definition.qualified][side].append(shape)
    lost, gained = [], []
    for befores, afters in by_name.values():  # more than one of each where there are overloads
        gone = [each for each in befores if all(each.header != other.header for other in afters)]
        come = [each for each in afters if all(each.header != other.header for other in befores)]
        if len(gone) == len(come):
            yield from (pair for pair in zip(gone, come, strict=True) if pair[1].definition.kind in CALLABLE)
        else:
            lost += gone
            gained += come
    for before in lost:
        if after := next((after for after in gained if _is_renamed(before, after)), None):
            gained.remove(after)
            yield before, after


def _is_renamed(before: _Shape, after: _Shape) -> bool:
    was, now = before.definition, after.definition
    stayed = before.header == after.header or was.row == now.row
    return (was.container, was.kind, before.body) == (now.container, now.kind, after.body) and stayed


@lru_cache(maxsize=8)
def _shapes(language: str, text: str) -> list[_Shape]:
    source = source_of(text)
    found = sites(language, source, parse_source(language, source).root_node)
    return [
        _shape(site, source) for site in found if site.definition.kind in CALLABLE | TYPES and not site.definition.local
    ]


def _shape(site: Site, source: bytes) -> _Shape:
    definition, node, name, body = site
    end = body.start_byte if body else node.end_byte
    leaves = [leaf for leaf in tokens(node, end, _UNSEEN_BY_CALLERS) if not leaf.type.endswith(_UNSEEN_BY_CALLERS)]
    parts = [source[leaf.start_byte : leaf.end_byte].replace(b"'", b'"') for leaf in leaves if leaf != name]
    header = tuple(part for part, after in zip(parts, [*parts[1:], b""], strict=False) if (part, after) != (b",", b")"))
    rest = b"".join(source[end : node.end_byte].split()).replace(definition.name.encode(), b"")
    errors = [each.start_byte for each in broken_nodes(node)]
    in_error = node.parent is not None and node.parent.is_error
    return _Shape(definition, header, rest, not in_error and all(at > end for at in errors), len(errors))
