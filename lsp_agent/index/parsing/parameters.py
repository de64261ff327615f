"""Tells a function's parameters from the definitions that have the same names."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node

_NOT_NAMES = ("type", "value", "right", "default_value")  # the fields of a parameter that use other definitions


def is_parameter(root: "Node", start: int, end: int) -> bool:
    """Says whether the word in these bytes names a parameter: of a function around it, or in a keyword argument."""
    word = root.descendant_for_byte_range(start, end)
    if word is None or word.parent is None:
        return False
    if word.parent.type == "keyword_argument" and word.parent.child_by_field_name("name") == word:
        return True
    node: Node | None = word.parent
    while node:
        if parameters := _parameters_of(node):
            names = list(_names_in(parameters))
            if parameters.start_byte <= start < parameters.end_byte:  # a default or a type is looked up outside
                if word in names:
                    return True
            elif any(name.text == word.text for name in names):
                return True
        node = node.parent
    return False


def _parameters_of(function: "Node") -> "Node | None":
    holder = function.child_by_field_name("declarator") or function  # C has them a level down
    return holder.child_by_field_name("parameters") or holder.child_by_field_name("parameter")


def _names_in(parameters: "Node") -> Iterator["Node"]:
    left = [parameters]
    while left:
        node = left.pop()
        if node.type in ("identifier", "shorthand_property_identifier_pattern"):
            yield node
        left += [child for at, child in enumerate(node.children) if node.field_name_for_child(at) not in _NOT_NAMES]
