"""Which tree-sitter grammar reads which file. Each is imported when first used."""

import importlib
import re
from functools import cache, lru_cache
from pathlib import PurePath
from typing import TYPE_CHECKING

from lsp_agent.text.lines import is_minified, to_lf

if TYPE_CHECKING:
    from tree_sitter import Language, Tree

_SUFFIXES = {
    "python": ".py .pyi .pyw",
    "javascript": ".js .jsx .mjs .cjs",
    "typescript": ".ts .mts .cts",
    "tsx": ".tsx",
    "go": ".go",
    "rust": ".rs",
    "java": ".java",
    "c": ".c",
    "cpp": ".h .cc .cpp .cxx .hh .hpp .hxx",
}
_BY_SUFFIX = {suffix: language for language, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_FAMILIES = {"typescript": "javascript", "tsx": "javascript", "cpp": "c"}
# The grammar takes `class LIB_EXPORT Name {` for a function.
_CLASS_MACRO = rb"\b((?:class|struct) +)([A-Z][A-Z0-9]*_[A-Z0-9_]+(?:\([^()\n]*\))?)"
_CLASS_MACRO += rb"(?= +(?!final\b)\w+\s*(?:final\s*)?[:{])"
_SLICE, _LARGEST_KEPT = 32 << 10, 256 << 10


def language_of(path: PurePath) -> str | None:
    """Names a file's language by its suffix, if we have a grammar for it."""
    return _BY_SUFFIX.get(path.suffix.lower())


def family_of(path: PurePath) -> str | None:
    """Names the group of languages whose files can use each other's definitions."""
    language = language_of(path)
    return language and _FAMILIES.get(language, language)


def is_source(name: str) -> bool:
    """Tells whether a file has a grammar. It takes a name, since making paths for a long listing is slow."""
    return name[name.rfind(".") :].lower() in _BY_SUFFIX


@cache
def grammar(language: str) -> "Language":
    """Loads a language's grammar."""
    from tree_sitter import Language

    if language in ("typescript", "tsx"):
        return Language(getattr(importlib.import_module("tree_sitter_typescript"), f"language_{language}")())
    return Language(importlib.import_module(f"tree_sitter_{language}").language())


def parse(path: PurePath, text: str) -> "Tree | None":
    """Parses a file's text. Rows in the tree are LSP's lines, and its columns are UTF-8 bytes."""
    language = language_of(path)
    return parse_source(language, source_of(text)) if language else None


def source_of(text: str) -> bytes:
    """Encodes a text as the bytes that a tree's offsets refer to."""
    return to_lf(text).encode("utf-8", "replace")


def parse_source(language: str, source: bytes) -> "Tree":
    """Parses the bytes from `source_of`."""
    if is_minified(source):  # its tree would take seventy times its size
        source = b""
    return (_parse_again if len(source) <= _LARGEST_KEPT else _parse)(language, source)


def _parse(language: str, source: bytes) -> "Tree":
    from tree_sitter import Parser

    if language == "cpp":
        source = re.sub(_CLASS_MACRO, lambda found: found[1] + b" " * len(found[2]), source)
    parser = Parser(grammar(language))
    if len(source) <= _SLICE:
        return parser.parse(source)
    # The parser holds the interpreter's lock. Each call back for more text lets the event loop have a turn.
    return parser.parse(lambda start, _: source[start : start + _SLICE])


_parse_again = lru_cache(maxsize=1)(_parse)  # one request asks several things of the same file
