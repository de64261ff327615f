"""Finds the names in a defining node, under the declarators, patterns and qualifiers that languages put them in."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Node

_NAMES = ("identifier", "identifier_pattern", "operator_name", "destructor_name", "primitive_type")
_NAME_FIELDS = ("declarator", "name", "left", "property", "key")
_PATTERNS = ("_pattern", "pattern_list", "structured_binding_declarator", "nested_namespace_specifier")
_PATHS = ("qualified_identifier", "nested_identifier", "member_expression", "attribute")
_IMPORT = re.compile(rb"require\(|await import\(")
_EXPORTS = re.compile(r"(?:module\.)?exports$|\.prototype$|^(?:this|window|globalThis)$")


class Name(NamedTuple):
    """A name that a node declares."""

    node: "Node"
    owner: str  # as in `Owner::name`, `Owner.prototype.name` or a Go method's receiver
    is_function: bool  # by its C declarator


def declared(node: "Node", value: "Node | None", source: bytes) -> Iterator[Name]:
    """Yields the names that a defining node declares."""
    type = node.type
    is_code = value is not None and value.type.endswith(("function", "function_expression", "class"))
    if type.endswith("_specifier") and not node.child_by_field_name("body"):  # `struct point p;` defines no struct
        return
    if (type == "pair" and not is_code) or (value and _IMPORT.match(source, value.start_byte)):
        return
    if type in ("required_parameter", "optional_parameter"):  # `constructor(private name)` makes a field
        if any(child.type in ("accessibility_modifier", "readonly") for child in node.children):
            yield from _unwrapped(node.children_by_field_name("pattern"), "self", source)
        return
    owner = receiver_of(node, source) if type == "method_declaration" else ""
    itself = [node] if type == "property_identifier" else []
    tops = next(filter(None, map(node.children_by_field_name, _NAME_FIELDS)), itself)
    for name in _unwrapped(tops, owner, source):
        if type == "assignment_expression":
            if name.owner == "this" and not is_code:
                yield name._replace(owner="self")
            elif name.owner and (is_code or name.owner.endswith("exports")) and _text(name.node, source) != "exports":
                yield name._replace(owner=_EXPORTS.sub("", name.owner))
        elif type != "assignment" or name.owner in ("", "self"):
            yield name


def receiver_of(node: "Node", source: bytes) -> str:
    """Names the type that a Go method or a Rust `impl` is for."""
    found = node.child_by_field_name("type" if node.type == "impl_item" else "receiver")
    words = re.findall(r"\w+", re.split(r"[<\[]", _text(found, source))[0]) if found else []
    return words[-1] if words else ""


def _unwrapped(tops: list["Node"], owner: str, source: bytes) -> Iterator[Name]:
    todo = [Name(top, owner, False) for top in reversed(tops)]
    while todo:
        node, owner, is_function = name = todo.pop()
        type, field = node.type, node.child_by_field_name
        inner = node.named_children
        if type in _PATHS and inner:
            qualifier = _text(inner[0], source).partition("<")[0] if len(inner) > 1 else ""
            todo.append(Name(inner[-1], f"{owner}.{qualifier}".strip("."), is_function))
        elif type.endswith(_NAMES):
            if node.end_byte > node.start_byte and _text(node, source) != "_":
                yield name
        elif type in ("pair_pattern", "assignment_pattern", "object_assignment_pattern"):
            todo += [Name(part, owner, False) for part in (field("value") or field("left"),) if part]
        elif type.endswith(_PATTERNS):
            todo += [Name(part, owner, False) for part in reversed(inner)]
        elif type.endswith(("declarator", "type", "template_function", "template_method")) and inner:
            # What is nearest to the name decides: `*f()` is a function, and `(*f)()` is a pointer.
            is_function = type == "function_declarator" or (is_function and type != "pointer_declarator")
            todo.append(Name(field("declarator") or field("name") or inner[0], owner, is_function))


def _text(node: "Node", source: bytes) -> str:
    return source[node.start_byte : node.end_byte].decode("utf-8", "replace")
