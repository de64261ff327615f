"""Finds the names that a script uses and does not define.

Each definition is taken to hold for its whole function. That misses a few faults, and invents none.
"""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

import msgspec

from lsp_agent.checks.javascript.modules import Import, import_at, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

# Globals that start with a capital are too many to list, so an unknown one of those is never certain to be a fault.
_GLOBALS = frozenset(
    """
    arguments undefined globalThis eval isFinite isNaN parseFloat parseInt decodeURI decodeURIComponent encodeURI
    encodeURIComponent escape unescape console setTimeout clearTimeout setInterval clearInterval setImmediate
    clearImmediate queueMicrotask structuredClone atob btoa fetch crypto performance navigator reportError require
    module exports process global gc window self document location history screen frames parent top opener event
    origin localStorage sessionStorage indexedDB caches cookieStore customElements alert confirm prompt open close
    print focus blur stop scroll scrollTo scrollBy scrollX scrollY pageXOffset pageYOffset innerWidth innerHeight
    outerWidth outerHeight screenX screenY devicePixelRatio visualViewport matchMedia getComputedStyle getSelection
    requestAnimationFrame cancelAnimationFrame requestIdleCallback cancelIdleCallback addEventListener
    removeEventListener dispatchEvent postMessage importScripts createImageBitmap isSecureContext crossOriginIsolated
    speechSynthesis scheduler navigation trustedTypes clients registration skipWaiting onmessage onload onerror chrome
    browser jQuery define describe it test expect suite context specify before after beforeEach afterEach beforeAll
    afterAll setup teardown fit xit xdescribe fdescribe fail spyOn jasmine jest vi cy assert should expectTypeOf
    defineProps defineEmits defineExpose defineOptions defineSlots defineModel withDefaults Array ArrayBuffer BigInt
    Boolean Buffer Date Error Function Infinity Intl JSON Map Math NaN Number Object Promise Proxy RangeError Reflect
    RegExp Set String Symbol SyntaxError TypeError URL URLSearchParams Uint8Array WeakMap WeakSet
    """.split()  # noqa: SIM905
)
_FUNCTIONS = re.compile(r"(generator_)?function(_declaration|_expression)?|arrow_function|method_definition")
_NAMED = re.compile(
    r".*(_declaration|function_expression|_function|function_signature|_module)|class|module|import_alias"
)
_TYPES = re.compile(
    r".*_type|type_(annotation|arguments|parameters|query|predicate.*)|nested_type_identifier|implements_clause"
    r"|(index|method|abstract_method|function)_signature|(interface|type_alias)_declaration|asserts.*"
)
_PATTERN_FIELDS = {"variable_declarator": "name", "arrow_function": "parameter", "catch_clause": "parameter"}
_NOT_BOUND = ("right", "value", "type", "key")  # the fields of a pattern that hold other things than its names
_DECLARATIONS = ("variable_declarator", "function_declaration", "class_declaration")
_USES = ("identifier", "shorthand_property_identifier")


class _Scope(msgspec.Struct):
    parent: "_Scope | None" = None
    names: set[str] = set()

    def has(self, name: str, below: "_Scope | None" = None) -> bool:
        return self is not below and (name in self.names or bool(self.parent and self.parent.has(name, below)))


class Names(msgspec.Struct):
    """What one script uses and defines."""

    undefined: dict[str, "Node"]  # each with its first use
    top_level: set[str]
    imports: list[Import]


def names_in(root: "Node") -> Names:
    """Walks a script's syntax tree."""
    top = _Scope()
    imports: list[tuple[Import, _Scope]] = []
    uses: list[tuple[Node, _Scope]] = []
    todo = [(root, top)]
    while todo:
        node, scope = todo.pop()
        kind = node.type
        if kind in _USES:
            uses.append((node, scope))
            continue
        if kind in ("import_statement", "export_statement", "call_expression") and (found := import_at(node)):
            imports.append((found, scope))
        if _NAMED.fullmatch(kind) and (name := node.child_by_field_name("name")):
            scope.names.add(text_of(name))
        if _FUNCTIONS.fullmatch(kind):
            scope = _Scope(scope)
        scope.names.update(_bound_by(node))
        top.names.update(_declared_global(node))
        todo += ((child, scope) for child in reversed(_parts_with_uses(node)))
    undefined: dict[str, Node] = {}
    for node, scope in uses:
        name_used = text_of(node)
        if not (name_used in _GLOBALS or scope.has(name_used) or _is_html_tag(node, name_used)):
            undefined.setdefault(name_used, node)
    return Names(undefined, top.names, [each for each, scope in imports if not _is_bundled(each, scope, top)])


def is_own_name(name: str, root: "Node", offsets: list[int]) -> bool:
    """Whether the mentions of `name` at these offsets all mean something that the script declares itself."""
    is_declared = False
    for offset in offsets:
        node = root.descendant_for_byte_range(offset, offset + 1)
        if not (node and node.parent) or node.type not in _USES or node.parent.type.startswith(("import", "export")):
            return False
        if node.parent.type in _DECLARATIONS and node.parent.child_by_field_name("name") == node:
            if re.search(r"\b(require|import)\(", text_of(node.parent.child_by_field_name("value"))):
                return False
            is_declared = True
    return is_declared and name not in names_in(root).undefined


def _is_bundled(wanted: Import, scope: _Scope, top: _Scope) -> bool:
    """In a bundle, each module is a function that is given its own `require`, which reads no files."""
    return text_of(wanted.node.child_by_field_name("function")) == "require" and scope.has("require", below=top)


def _parts_with_uses(node: "Node") -> list["Node"]:
    kind = node.type
    if kind in ("import_statement", "ambient_declaration", "jsx_namespace_name") or _TYPES.fullmatch(kind):
        return []
    if kind == "export_statement" and (
        node.child_by_field_name("source") or b"as namespace" in (node.text or b"")[:24]
    ):
        return []
    if kind == "export_specifier":
        return node.named_children[:1]
    return node.named_children


def _bound_by(node: "Node") -> Iterator[str]:
    kind = node.type
    if kind in ("import_statement", "ambient_declaration"):
        yield from re.findall(r"[\w$]+", text_of(node))
    elif kind == "formal_parameters":
        yield from _names_in_pattern(node)
    elif kind == "for_in_statement":
        yield from _names_in_pattern(node.child_by_field_name("left"))
    elif kind in _PATTERN_FIELDS:
        yield from _names_in_pattern(node.child_by_field_name(_PATTERN_FIELDS[kind]))
    elif kind == "enum_body":  # a member's value may use those before it
        yield from (text_of(member.child_by_field_name("name") or member) for member in node.named_children)


def _declared_global(node: "Node") -> Iterator[str]:
    """Names that the script shows to come from outside: by a `global` comment, or by asking whether they exist."""
    if node.type == "comment" and re.match(r"/\*\s*globals?\b", text_of(node)):
        yield from re.findall(r"[\w$]+", text_of(node))
    elif node.type == "unary_expression" and (asked := re.fullmatch(r"typeof[\s(]+([\w$]+)\)?", text_of(node))):
        yield asked[1]


def _names_in_pattern(pattern: "Node | None") -> Iterator[str]:
    if pattern is None:
        return
    if pattern.type in ("identifier", "shorthand_property_identifier_pattern"):
        yield text_of(pattern)
    for index, child in enumerate(pattern.children):
        role = pattern.field_name_for_child(index)
        if role not in _NOT_BOUND or (pattern.type, role) == ("pair_pattern", "value"):
            yield from _names_in_pattern(child)


def _is_html_tag(node: "Node", name: str) -> bool:
    return name[:1].islower() and bool(node.parent and node.parent.type.endswith("_element"))
