"""Imports a name as the code around a Python file does.

A checker would offer `from package import Name` to a module of that very package, which passes its check and then
fails as a circular import. Nor does it know the aliases that a project uses.
"""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple

from lsp_agent.checks.python.guesses import tree_of
from lsp_agent.errors import Refusal
from lsp_agent.text.lines import newline_of, split_lines
from lsp_agent.workspace.view import View

_MOST_FILES = 1000
_IMPORTED = re.compile(r"^[ \t]*(?:from|import) ([\w.]+)", re.MULTILINE)


class _Import(NamedTuple):
    module: tuple[str, ...]  # empty for a plain `import`
    what: str  # with its `as`


def with_import(view: View, path: Path, text: str, name: str) -> list[str]:
    """Returns `text` with each import that may be the missing one, the commonest first."""
    outermost = _outermost_package(view, path, text)
    top = outermost.parent if outermost else path.parent
    files = outermost.rglob("*.py") if outermost else top.glob("*.py")
    used, defined = Counter[_Import](), []
    for file in sorted(set(islice(files, _MOST_FILES)) - {path}):
        parts = file.relative_to(top).with_suffix("").parts
        with suppress(Refusal, OSError):
            statements = tree_of(source).body if name in (source := view.read(file)) else []
            used.update(_bindings(statements, parts[:-1], name))
            if any(isinstance(each, ast.ClassDef | ast.FunctionDef) and each.name == name for each in statements):
                defined.append(_Import(parts[:-1] if file.stem == "__init__" else parts, name))
    package = path.parent.relative_to(top).parts
    direct = [each for each, _ in used.most_common() if not (defined and each.module == package[: len(each.module)])]
    return [new for each in dict.fromkeys([*direct, *defined]) if (new := _added(text, package, each))]


def _outermost_package(view: View, path: Path, text: str) -> Path | None:
    """A folder with no `__init__.py` is one if the code near it says so. ty would accept an import either way."""
    regular = list(takewhile(lambda folder: (folder / "__init__.py").exists(), path.parents))
    inner = regular[-1] if regular else path.parent
    around = list(takewhile(view.workspace.root_of, path.parents))
    imported = set()
    for file in islice((file for folder in around for file in folder.glob("*.py")), _MOST_FILES):
        with suppress(Refusal, OSError):
            imported.update(_IMPORTED.findall(view.read(file)))
    for top in reversed(around):
        if top in inner.parents:
            parts = inner.relative_to(top).parts
            if any(tuple(module.split("."))[: len(parts)] == parts for module in imported):
                return top / parts[0]
    return inner if regular or any(module[0] == "." for module in _IMPORTED.findall(text)) else None


def _bindings(statements: list[ast.stmt], package: tuple[str, ...], name: str) -> Iterator[_Import]:
    for statement in statements:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            module: tuple[str, ...] = ()
            if isinstance(statement, ast.ImportFrom):
                base = package[: len(package) + 1 - statement.level] if statement.level else ()
                module = (*base, *filter(None, (statement.module or "").split(".")))
            yield from (_Import(module, ast.unparse(n)) for n in statement.names if (n.asname or n.name) == name)


def _added(text: str, package: tuple[str, ...], wanted: _Import) -> str | None:
    """In the file's own style, after the imports that it starts with."""
    statements, lines = tree_of(text).body, split_lines(text)
    head = list(takewhile(_is_preamble, statements))
    if len(head) == len(statements):
        return None
    module = ".".join(wanted.module)
    shared = max(size for size in range(len(package) + 1) if package[:size] == wanted.module[:size])
    if shared and any(isinstance(each, ast.ImportFrom) and each.level for each in head):
        module = "." * (len(package) - shared + 1) + ".".join(wanted.module[shared:])
    start = f"from {module} import " if module else "import "
    same = [each.lineno - 1 for each in head if re.fullmatch(re.escape(start) + r"[\w, ]+\s*", lines[each.lineno - 1])]
    if module and same:
        lines[same[0]] = re.sub(r"(?<=\w)(?=\s*\Z)", f", {wanted.what}", lines[same[0]], count=1)
    else:
        first = min(node.lineno for node in ast.walk(statements[0]) if isinstance(node, ast.stmt | ast.expr))
        lines.insert(head[-1].end_lineno or 0 if head else first - 1, start + wanted.what + newline_of(text))
    return "".join(lines)


def _is_preamble(statement: ast.stmt) -> bool:
    is_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_docstring or isinstance(statement, ast.Import | ast.ImportFrom)
