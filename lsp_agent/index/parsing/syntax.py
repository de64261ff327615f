"""Questions about one file's syntax tree."""

import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import TYPE_CHECKING

from lsp_agent.index.grammars import parse
from lsp_agent.text.lines import indent_of, split_lines

if TYPE_CHECKING:
    from tree_sitter import Node

_DEFINITION = re.compile(
    r"(generator_)?(function|method|constructor)_(definition|declaration|item)|decorated_definition"
)
_TYPE_BODY = re.compile(r"class_definition|class_declaration|impl_item|namespace_definition|mod_item")


def enclosing_definition(path: PurePath, text: str, rows: range) -> range | None:
    """Finds the rows of the innermost function that holds `rows`, or else of the top-level statement."""
    tree, lines = parse(path, text), split_lines(text)
    filled = [row for row in rows if row < len(lines) and lines[row].strip()]
    if tree is None or not filled:
        return None
    start = (filled[0], len(indent_of(lines[filled[0]])))
    node = tree.root_node.descendant_for_point_range(start, (filled[-1], len(indent_of(lines[filled[-1]])) + 1))
    while node and not _stands_alone(node):
        node = node.parent
    return range(node.start_point.row, node.end_point.row + bool(node.end_point.column)) if node else None


def _stands_alone(node: "Node") -> bool:
    parent = node.parent
    if parent is None or parent.type == "decorated_definition":
        return False
    owner = parent.parent
    if owner is None or _DEFINITION.fullmatch(node.type):
        return True
    return bool(_TYPE_BODY.fullmatch(owner.type)) and node.start_point.row > owner.start_point.row


def syntax_errors(path: PurePath, text: str) -> list[tuple[int, str]]:
    """Lists the row and a description of each place that does not parse."""
    tree = parse(path, text)
    nodes = broken_nodes(tree.root_node) if tree else ()
    return sorted(
        (node.start_point.row, f"Syntax error: missing `{node.type}`" if node.is_missing else "Syntax error")
        for node in nodes
    )


def broken_nodes(top: "Node") -> Iterator["Node"]:
    """Yields the nodes under `top` that do not parse."""
    todo = [top]
    while todo:
        node = todo.pop()
        if node.is_error or node.is_missing:
            yield node
        elif node.has_error:
            todo += node.children
