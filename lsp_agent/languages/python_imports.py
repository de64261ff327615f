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

from lsp_agent.errors import Refusal
from lsp_agent.text.lines import newline_of, split_lines
from lsp_agent.workspace.view import View

_MOST_FILES = 1000


class _Import(NamedTuple):
    module: tuple[str, ...]  # empty for a plain `import`
    what: str  # with its `as`


def with_import(view: View, path: Path, text: str, name: str) -> list[str]:
    """`text` with each import that may be the missing one, the commonest first."""
    packages = list(takewhile(lambda folder: (folder / "__init__.py").exists(), path.parents))
    top = packages[-1].parent if packages else path.parent
    files = packages[-1].rglob("*.py") if packages else top.glob("*.py")
    used, defined = Counter[_Import](), []
    for file in sorted(set(islice(files, _MOST_FILES)) - {path}):
        parts = file.relative_to(top).with_suffix("").parts
        with suppress(Refusal, OSError):
            statements = _statements(source) if name in (source := view.read(file)) else []
            used.update(_bindings(statements, parts[:-1], name))
            if any(isinstance(each, ast.ClassDef | ast.FunctionDef) and each.name == name for each in statements):
                defined.append(_Import(parts[:-1] if file.stem == "__init__" else parts, name))
    package = path.parent.relative_to(top).parts
    direct = [each for each, _ in used.most_common() if not (defined and each.module == package[: len(each.module)])]
    return [new for each in dict.fromkeys([*direct, *defined]) if (new := _added(text, package, each))]


def _statements(source: str) -> list[ast.stmt]:
    try:
        return ast.parse(source).body
    except (SyntaxError, ValueError):
        return []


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
    statements, lines = _statements(text), split_lines(text)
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
