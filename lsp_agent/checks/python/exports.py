"""Python's `__all__`. ty neither checks nor renames its strings, and ruff passes over them in `__init__.py`."""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from lsp_agent.errors import Refusal
from lsp_agent.index.grammars import parse_source, source_of
from lsp_agent.index.parsing.definitions import tokens
from lsp_agent.index.parsing.mentions import mentions, words
from lsp_agent.text.positions import width

if TYPE_CHECKING:
    from tree_sitter import Node

Find = Callable[[Path], str | None]
_MAKES_NAMES = re.compile(rb"\b(?:globals|locals|vars)\(\)|\bsys\.modules\b|global_enum")
_ONLY_PART = {
    "function_definition": "name",
    "class_definition": "name",
    "attribute": "object",
    "keyword_argument": "value",
    "import_from_statement": "name",
    "aliased_import": "alias",
}
_GLOBAL = re.compile(rb"^[ \t]*global ([^#\n]*)", re.MULTILINE)
_IMPORTS_ALL = re.compile(rb"\bfrom +(\.*)([\w.]*) +import +\*")


class Export(NamedTuple):
    """One entry of `__all__`."""

    path: Path
    row: int
    column: int  # in UTF-16 units
    name: str
    is_submodule: bool  # which `import *` would load instead


def stranded(changed: Collection[Path], before: Find, after: Find) -> list[Export]:
    """Returns the entries that a change leaves without their name, which can make `from module import *` fail."""
    modules = [path for path in changed if path.suffix in (".py", ".pyi")]

    @cache
    def lost() -> set[str]:
        had, has = (
            {name for path in modules for name in _names(source_of(find(path) or ""))} for find in (before, after)
        )
        return had - has

    found = []
    for path in sorted({*modules, *(folder / "__init__.py" for module in modules for folder in module.parents)}):
        with suppress(Refusal, OSError):
            source = source_of(after(path) or "")
            if not (unbound := list(_unbound(path, source, after))):
                continue
            if _IMPORTS_ALL.search(source):  # which may bring in any name, but for one that is gone
                if gone := [each for each in unbound if each.name in lost()]:
                    kept = _with_imported(path, after, set())
                    found += [each for each in gone if each.name not in kept]
            else:
                old = {(each.name, each.is_submodule) for each in _unbound(path, source_of(before(path) or ""), before)}
                found += [each for each in unbound if (each.name, each.is_submodule) not in old]
    return found


def may_define(text: str, name: str) -> bool:
    """Whether a module may have a name. If it makes names as it runs, it may have any."""
    source = source_of(text)
    if _MAKES_NAMES.search(source) or _IMPORTS_ALL.search(source):
        return True
    return not _names(source).isdisjoint([name, "__getattr__"])


def _names(source: bytes) -> set[str]:
    """Those that stand in the module's own scope. Where one is only used there, the checker objects."""
    found = {word for names in _GLOBAL.findall(source) for word in words(names)}
    todo = [parse_source("python", source).root_node]
    while todo:
        node = todo.pop()
        if node.type == "identifier":
            found.add(source[node.start_byte : node.end_byte])
        todo += node.children_by_field_name(_ONLY_PART[node.type]) if node.type in _ONLY_PART else node.named_children
    return {name.decode() for name in found}


def _with_imported(path: Path, find: Find, seen: set[Path]) -> set[str]:
    """A module's names, and those of the project's modules that it imports with `*`."""
    seen.add(path)
    source = source_of(find(path) or "")
    names = _names(source)
    for dots, module in _IMPORTS_ALL.findall(source):
        for folder in path.parents[len(dots) - 1 : len(dots)] if dots else path.parents:
            stem = folder.joinpath(*module.decode().split("."))
            for file in {Path(f"{stem}{end}") for end in (".py", ".pyi", "/__init__.py", "/__init__.pyi")} - seen:
                with suppress(Refusal, OSError):
                    names |= _with_imported(file, find, seen)
    return names


def _unbound(path: Path, source: bytes, find: Find) -> Iterator[Export]:
    if b"__all__" not in source or _MAKES_NAMES.search(source):
        return
    root, names = parse_source("python", source).root_node, _names(source)
    if "__getattr__" in names:
        return
    for offset, _ in mentions("__all__", source, root):
        statement = root.descendant_for_byte_range(offset, offset + len("__all__ "))
        while statement and statement.type != "expression_statement":
            statement = statement.parent
        if not statement or statement.start_byte != offset or source.startswith(b"__all__.remove", offset):
            continue
        for string in tokens(statement, statement.end_byte, ("string", "comprehension", "generator_expression")):
            quoted = re.fullmatch(r"""["'](\w+)["']""", source[string.start_byte : string.end_byte].decode())
            if _is_entry(string, source) and quoted and (name := quoted[1]) not in names:
                row, inside = string.start_point
                lead = source[string.start_byte - inside : string.start_byte + 1].decode()
                yield Export(path, row, width(lead, "utf-16"), name, _has_submodule(path, name, find))


def _is_entry(node: "Node", source: bytes) -> bool:
    is_listed = node.parent is not None and node.parent.type in ("list", "tuple", "expression_list")
    return node.type == "string" and (is_listed or source.endswith(b"__all__.append(", 0, node.start_byte))


def _has_submodule(path: Path, name: str, find: Find) -> bool:
    if path.stem != "__init__":
        return False
    stem = path.with_name(name)
    files = [stem / "__init__.py", *(stem.with_suffix(suffix) for suffix in (".py", ".pyi", ".pyx"))]
    return any(find(file) is not None for file in files) or (stem.is_dir() and not files[0].exists())
