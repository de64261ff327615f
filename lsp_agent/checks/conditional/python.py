"""Finds the Python code for other platforms and versions, which type checkers take to be unreachable."""

import ast
import operator
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from lsp_agent.checks.callers import module_name
from lsp_agent.checks.project.files import Files
from lsp_agent.checks.python.guesses import tree_of

_NAMES_A_PLATFORM = re.compile(r"(?i:win|mac|osx|linux|posix|unix|platform|version|py(?:thon)?_?\d)")
CONDITION = re.compile(rf"sys\.(?:platform|version_info)|os\.name|if [\w .()]*{_NAMES_A_PLATFORM.pattern}")
GUESS = "?"  # a system's key for the result of a comparison of versions that we cannot work out
_COMPARISONS: dict[type, Callable[[Any, Any], object]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


class Constants:
    """Works out a module's constants, such as `WINDOWS = os.name == "nt"`. It may import them from one of `paths`."""

    def __init__(self, paths: Collection[Path], files: Files) -> None:
        self._paths, self._files = paths, files

    def of(self, text: str, system: Mapping[str, object], *, follow_imports: bool = True) -> dict[str, object]:
        """Returns the value of each name at the top of a module, if `system` settles it."""
        known, dotted = dict(system), set(re.findall(r"(\w+)\.(\w+)", text))

        def value_of(module: str, name: str) -> object:
            if follow_imports and module not in ("sys", "os") and _NAMES_A_PLATFORM.search(name):
                return self._imported(module.rpartition(".")[2], name, system)
            return system.get(f"{module}.{name}")

        for node in tree_of(text).body:
            match node:
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                    known[name] = _value(value, known)
                case ast.Import(names) | ast.ImportFrom(_, names):
                    for each in names:
                        alias = each.asname or each.name
                        known[alias] = value_of(getattr(node, "module", None) or "", each.name)
                        members = (member for owner, member in dotted if owner == alias)
                        known |= {f"{alias}.{member}": value_of(each.name, member) for member in members}
        return {name: value for name, value in known.items() if value is not None}

    def _imported(self, module: str, name: str, system: Mapping[str, object]) -> object:
        for path in self._paths:
            if module == module_name(path):
                value = self.of(self._files.text(path) or "", system, follow_imports=False).get(name)
                if value is not None:
                    return value
        return None


def skipped_rows(text: str, systems: Sequence[Mapping[str, object]], constants: Constants | None) -> list[range]:
    """Returns the rows that never run on one of `systems`. Without `constants` it follows no name, like mypy."""
    values = (constants.of(text, system) if constants else system for system in systems)
    return [rows for known in values for rows in _skipped_rows(text, frozenset(known.items()))]


@lru_cache(maxsize=256)  # each revision of a draft asks the same of the files around it
def _skipped_rows(text: str, values: frozenset[tuple[str, object]]) -> list[range]:
    tree, known = tree_of(text), dict(values)
    skipped: list[Sequence[ast.stmt | ast.expr]] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.IfExp) and (holds := _value(node.test, known)) is not None:
            skipped.append([node.orelse if holds else node.body])
        for block in (getattr(node, "body", None), getattr(node, "orelse", None)):
            if isinstance(block, list):
                skipped += _unreachable(block, known)
    return [range(dead[0].lineno - 1, dead[-1].end_lineno or 0) for dead in skipped if dead]


def _unreachable(block: list[ast.stmt], known: dict[str, object]) -> Iterator[list[ast.stmt]]:
    for index, node in enumerate(block):
        if not isinstance(node, ast.If | ast.Assert) or (holds := _value(node.test, known)) is None:
            continue
        if isinstance(node, ast.Assert):
            leaves = not holds
        else:
            taken, other = (node.body, node.orelse) if holds else (node.orelse, node.body)
            yield other
            leaves = bool(taken) and _is_an_exit(taken[-1])
        if leaves:
            yield block[index + 1 :]


def _is_an_exit(node: ast.stmt) -> bool:
    is_call = isinstance(node, ast.Expr) and ast.unparse(node).startswith(("sys.exit(", "exit(", "pytest.skip("))
    return is_call or isinstance(node, ast.Return | ast.Raise)


def _value(node: ast.expr, known: dict[str, object]) -> object:
    """Returns an expression's value if the system settles it, or else None."""
    match node:
        case ast.Name(name):
            return known.get(name)
        case ast.Attribute(ast.Name(module), name) if f"{module}.{name}" in known:
            return known.get(f"{module}.{name}")
        case ast.UnaryOp(ast.Not(), operand) if (value := _value(operand, known)) is not None:
            return not value
        case ast.BoolOp(joined_by, operands):
            deciding, values = isinstance(joined_by, ast.Or), [_value(each, known) for each in operands]
            if deciding in values:
                return deciding
            return None if None in values else not deciding
        case ast.Call(ast.Attribute(subject, "startswith"), [ast.Constant(str(start))]):
            return value.startswith(start) if isinstance(value := _value(subject, known), str) else None
        case ast.Subscript(subject, part) if isinstance(version := _value(subject, known), tuple):
            return {"0": version[0], "1": version[1], ":2": version[:2], "0:2": version[:2]}.get(ast.unparse(part))
        case ast.Attribute(subject, name) if isinstance(version := _value(subject, known), tuple):
            return {"major": version[0], "minor": version[1]}.get(name)
        case ast.Compare() if "version_info" in ast.unparse(node):
            return _compared(node, known)
        case ast.Compare(subject, [ast.Eq() | ast.NotEq() | ast.In() | ast.NotIn() as test], [other]):
            value = _value(subject, known)
            options = other.elts if isinstance(other, ast.Tuple | ast.List | ast.Set) else [other]
            constants = [each.value for each in options if isinstance(each, ast.Constant)]
            if isinstance(value, str) and len(constants) == len(options):
                return (value in constants) == isinstance(test, ast.Eq | ast.In)
    return None


def _compared(node: ast.Compare, known: dict[str, object]) -> object:
    """Returns the result of a comparison of versions. A checker may work out more kinds of them than this does."""
    with suppress(KeyError, TypeError, ValueError):
        (test,), (other,) = node.ops, node.comparators
        if (version := _value(node.left, known)) is not None:
            return _COMPARISONS[type(test)](version, ast.literal_eval(other))
    return known.get(GUESS)
