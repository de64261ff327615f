"""Finds the Python code for other platforms, which type checkers take to be unreachable."""

import ast
import os
import re
import sys
from collections.abc import Iterator

from lsp_agent.checks.python.guesses import tree_of

CONDITION = re.compile(r"\bsys\.platform\b|\bos\.name\b")


def skipped_rows(text: str, *, by_mypy: bool) -> list[range]:
    """Returns the rows that never run here. mypy goes by `sys.platform` alone; others also follow constants."""
    tree = tree_of(text)
    known: dict[str, object] = {"sys.platform": sys.platform}
    if not by_mypy:
        known["os.name"] = os.name
        for node in tree.body:
            match node:
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                    known[name] = _value(value, known)
    blocks = (getattr(node, field, None) for node in ast.walk(tree) for field in ("body", "orelse"))
    skipped = (dead for block in blocks if isinstance(block, list) for dead in _unreachable(block, known))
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
            leaves = bool(taken) and isinstance(taken[-1], ast.Return | ast.Raise)
        if leaves:
            yield block[index + 1 :]


def _value(node: ast.expr, known: dict[str, object]) -> object:
    """Returns an expression's value if the platform settles it, or else None."""
    match node:
        case ast.Name(name):
            return known.get(name)
        case ast.Attribute(ast.Name(module), name):
            return known.get(f"{module}.{name}")
        case ast.UnaryOp(ast.Not(), operand) if (value := _value(operand, known)) is not None:
            return not value
        case ast.BoolOp(operator, operands):
            deciding, values = isinstance(operator, ast.Or), [_value(each, known) for each in operands]
            if deciding in values:
                return deciding
            return None if None in values else not deciding
        case ast.Call(ast.Attribute(subject, "startswith"), [ast.Constant(str(start))]):
            return value.startswith(start) if isinstance(value := _value(subject, known), str) else None
        case ast.Compare(subject, [ast.Eq() | ast.NotEq() | ast.In() | ast.NotIn() as test], [other]):
            value = _value(subject, known)
            options = other.elts if isinstance(other, ast.Tuple | ast.List | ast.Set) else [other]
            constants = [each.value for each in options if isinstance(each, ast.Constant)]
            if isinstance(value, str) and len(constants) == len(options):
                return (value in constants) == isinstance(test, ast.Eq | ast.In)
    return None
