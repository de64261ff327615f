"""Finds the lines that use a changed definition, where no checker can say. It tells apart the commonest namesakes."""

import re
import sys
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from lsp_agent.checks.callers import interfaces, module_name
from lsp_agent.index.grammars import language_of, parse, source_of
from lsp_agent.index.parsing.mentions import mentions
from lsp_agent.text.lines import split_lines
from lsp_agent.workspace.draft import Draft

_IMPORTS = r"(?:#\s*(?:include|import)|import|from|(?:pub\S* )?(?:use|mod))\b"
_PYTHON_IMPORT = re.compile(r"^\s*(?:import|from) +([\w.]+)", re.MULTILINE)
_QUALIFIER = re.compile(rb"(?<![\w.])(\w+)(?:\.\w+)*(\.|::)\Z")


class Target(NamedTuple):
    """A definition whose uses a change may break."""

    name: str
    owner: str = ""  # the type that it is a member of
    is_module: bool = False  # a whole file, which is used where it is imported


def targets_of(files: Draft) -> list[Target]:
    """Returns the definitions and modules that a change removes or alters, and the Rust types that gain a member."""
    found = {Target(_imported_as(path), is_module=True) for path, file in files.items() if file.deletes}
    for path, old, new in interfaces(files):
        kept = {(each.name, each.signature) for each in new}
        for each in old - new:
            if not (each.owner and (each.name, each.signature) in kept):  # else only its type has a new name
                found.add(Target(each.name, each.owner))
        if path.suffix == ".rs":
            found.update(Target(each.owner) for each in new - old if each.owner and "fn " not in each.signature)
    return sorted(found)


def _imported_as(path: Path) -> str:
    return module_name(path) if path.suffix in (".py", ".rs") else path.name


def uses_in(path: Path, text: str, targets: list[Target]) -> Iterator[tuple[int, str]]:
    """Yields the row of each use in a file's code, with the name that it uses."""
    for target in targets:
        if target.name in text and _may_be_meant(target, path, text):
            yield from ((row, target.name) for row in _rows_that_use(target, path, text))


@lru_cache(maxsize=256)  # each revision of a draft asks the same of the files around it
def _rows_that_use(target: Target, path: Path, text: str) -> list[int]:
    if target.is_module:
        name = re.escape(target.name)
        imports = re.compile(rf"\s*(?:{_IMPORTS}.*(?<![\w-]){name}\b|{name}(?: as \w+)?,\s*$)")  # or a line of a list
        return [row for row, line in enumerate(split_lines(text)) if imports.match(line)]
    if not (tree := parse(path, text)):
        return []
    source, language = source_of(text), language_of(path)
    aliases = re.findall(rf"\b{re.escape(target.name)} as (\w+)", text)
    return [
        row
        for word in (target.name, *aliases)
        for offset, row in mentions(word, source, tree.root_node)
        if not _belongs_elsewhere(source[max(offset - 100, 0) : offset], target, language)
    ]


def _may_be_meant(target: Target, path: Path, text: str) -> bool:
    """Whether a file can be using the target. For a member, Python code must name its type or import other code."""
    if path.suffix != ".py" or target.owner in text:
        return True
    name = re.escape(target.name)
    if re.search(rf"self\.{name} *[:=]|def {name}\(", text) and not re.search(rf"(?<!\bself)\.{name}\b", text):
        return False  # it has a member of that name, and uses only its own
    return not sys.stdlib_module_names.issuperset(name.partition(".")[0] for name in _PYTHON_IMPORT.findall(text))


def _belongs_elsewhere(before: bytes, target: Target, language: str | None) -> bool:
    """Whether what stands before a name makes it another's, as in `subprocess.run` and `Vec::new`."""
    if before.endswith(b"  def ") and not target.owner:
        return True
    if target.owner and language == "python" and not before.endswith((b".", b"def ")):
        return True
    if not (found := _QUALIFIER.search(before)):
        return False
    qualifier = found[1].decode()
    if language == "python":
        return qualifier in sys.stdlib_module_names
    return language == "rust" and qualifier[0].isupper() and qualifier not in (target.owner, "Self")
