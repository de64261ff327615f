"""What one file defines. The tree is walked, since a query takes longer to compile than most files take to parse."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from lsp_agent.index.grammars import parse_source
from lsp_agent.index.parsing.kinds import CALLABLE, DATA, KINDS, TYPES
from lsp_agent.index.parsing.names import declared, receiver_of
from lsp_agent.text.lines import clipped

if TYPE_CHECKING:
    from tree_sitter import Node

LARGEST_SOURCE = 8 << 20
_LONGEST_SIGNATURE, _LONG_LINE = 240, 120
_INITIALISERS = (".__init__", ".constructor")  # where fields are made
_PYTHON_DEFINES = re.compile(rb"(?:def|class|type)[\s\\]|lambda")

_FUNCTION_VALUES = frozenset({"arrow_function", "function_expression", "generator_function", "lambda"})
_OPENS_FUNCTION = _FUNCTION_VALUES | {
    "func_literal",
    "lambda_expression",
    "closure_expression",
    "static_initializer",
    "class_static_block",
}
# These belong to the source of the definition that they hold.
_WRAPPERS = frozenset(
    {"decorated_definition", "export_statement", "template_declaration", "ambient_declaration", "lexical_declaration"}
    | {"variable_declaration", "type_declaration", "const_declaration", "var_declaration"}
)
_WORTH_A_LOOK = _WRAPPERS | {"block", "statement_block"}
_HOLD_THEIR_PEERS = ("assignment", "assignment_expression", "type_definition", "declaration")  # as in `a = b = 1`
_HOLDS_NOTHING = frozenset(
    {"comment", "string", "identifier", "import_statement", "import_from_statement", "call", "list", "dictionary"}
    | {"tuple", "decorator", "array", "initializer_list", "token_tree", "parameter_list", "literal_value"}
)
_VALUE_KINDS = dict.fromkeys(_FUNCTION_VALUES, "function") | {
    "class": "class",
    "struct_type": "struct",
    "interface_type": "interface",
}


class Definition(NamedTuple):
    """A name that a file defines, and where."""

    name: str
    kind: str
    container: str  # the names of what holds it, joined by dots
    row: int  # of the name
    end_row: int  # inclusive
    start: int  # in the bytes of `source_of(text)`
    end: int
    local: bool  # it is inside a function
    signature: str

    @property
    def qualified(self) -> str:
        """Its name after those of its containers."""
        return f"{self.container}.{self.name}" if self.container else self.name


class Site(NamedTuple):
    """A definition with its place in the tree."""

    definition: Definition
    node: "Node"
    name: "Node"
    body: "Node | None"


class _Scope(NamedTuple):
    container: str = ""
    kind: str = ""  # the container's
    local: bool = False


def definitions(language: str, source: bytes) -> list[Definition]:
    """Parses a source, and lists what it defines."""
    return [site.definition for site in sites(language, source, parse_source(language, source).root_node)]


def sites(language: str, source: bytes, root: "Node") -> Iterator[Site]:
    """Yields the definitions under `root`, in the order of the text. A function's own variables are left out."""
    kinds = KINDS[language]
    todo: list[tuple[Node, _Scope, Node | None]] = [(node, _Scope(), None) for node in reversed(root.named_children)]
    while todo:
        node, scope, wrapper = todo.pop()
        type = node.type
        if type in _HOLDS_NOTHING:
            continue
        inner, kind = scope, kinds.get(type)
        if scope.kind == "enum" and type == "property_identifier":
            kind = "member"
        if kind == "scope":
            inner = _Scope(_within(scope.container, receiver_of(node, source)), "class", scope.local)
        elif kind:
            for site in _sites_of(node, wrapper or node, kind, scope, source):
                yield site
                found = site.definition
                if found.kind in CALLABLE or type not in _HOLD_THEIR_PEERS:
                    inner = _Scope(
                        _within(found.container, found.name), found.kind, found.local or found.kind in CALLABLE
                    )
        if type in _OPENS_FUNCTION and inner.kind not in CALLABLE:
            inner = _Scope(scope.container, "function", True)
        if inner is not scope and inner.kind in CALLABLE and _defines_nothing(language, node, inner, source):
            continue
        children = node.named_children
        if type == "for_statement":  # its counter is nobody else's business
            children = [child for child in children if child.type not in _WRAPPERS]
        if inner.kind in CALLABLE and type not in _WRAPPERS and not inner.container.endswith(_INITIALISERS):
            # Most of a function is short statements, which define nothing that we keep.
            children = [
                child
                for child in children
                if child.start_point[0] != child.end_point[0]
                or child.type in kinds
                or child.type in _WORTH_A_LOOK
                or child.end_byte - child.start_byte > _LONG_LINE
            ]
        wraps = type in _WRAPPERS and (
            len(children) == 1 or not type.endswith("declaration") or type == "template_declaration"
        )
        todo += [(child, inner, (wrapper or node) if wraps else None) for child in reversed(children)]


def _defines_nothing(language: str, function: "Node", scope: _Scope, source: bytes) -> bool:
    """Whether the text alone shows it. Not walking such functions saves a tenth of the time to index Python."""
    if language != "python" or scope.container.endswith(_INITIALISERS):
        return False
    body = function.child_by_field_name("body")
    return body is not None and not _PYTHON_DEFINES.search(source, body.start_byte, body.end_byte)


def _sites_of(node: "Node", whole: "Node", kind: str, scope: _Scope, source: bytes) -> Iterator[Site]:
    field = node.child_by_field_name
    value = field("value") or field("right") or (field("type") if node.type == "type_spec" else None)
    body = field("body")
    if value and value.type in _VALUE_KINDS:
        kind, body = _VALUE_KINDS[value.type], value.child_by_field_name("body")
        body = value.child(1) if node.type == "type_spec" else body
    for name, owner, is_function in declared(node, value, source):
        own = "function" if is_function and kind in DATA else kind
        container, local = scope.container, scope.local
        if owner == "self":
            if not container.endswith(_INITIALISERS):
                continue
            own, container, local, owner = "field", container.rpartition(".")[0], False, ""
        elif scope.kind in CALLABLE and (own in DATA or is_function) and not body:
            continue
        text = source[name.start_byte : name.end_byte].decode("utf-8", "replace")
        if own == "function" and (owner or scope.kind in TYPES):
            own = "method"
        elif own == "variable" and scope.kind in TYPES:
            own = "field"
        elif own == "variable" and text.isupper():
            own = "constant"
        end_row, end_column = whole.end_point
        start = node if whole.type == "decorated_definition" else whole
        definition = Definition(
            text,
            own,
            _within(container, owner),
            name.start_point[0],
            end_row - (end_column == 0),
            whole.start_byte,
            whole.end_byte,
            local,
            _signature(start, body, source),
        )
        yield Site(definition, node, name, body)


def _within(container: str, name: str) -> str:
    return (f"{container}.{name}" if container and name else container or name)[-_LONGEST_SIGNATURE:]


def _signature(node: "Node", body: "Node | None", source: bytes) -> str:
    """The text up to the body, on one line and without comments."""
    start = node.start_byte
    end = min(body.start_byte if body else node.end_byte, start + 8 * _LONGEST_SIGNATURE)
    text = source[start:end]
    if b"#" in text or b"//" in text or b"/*" in text:
        for token in reversed(list(tokens(node, end))):
            if token.type.endswith("comment"):
                text = text[: token.start_byte - start] + text[token.end_byte - start :]
    line = " ".join(text.decode("utf-8", "replace").split())
    if b"\n" in text:
        line = line.replace("( ", "(").replace(", )", ")").replace(" )", ")")
    return clipped(line.rstrip(" :;,"), _LONGEST_SIGNATURE)


def tokens(node: "Node", end: int, whole: tuple[str, ...] = ("comment",)) -> Iterator["Node"]:
    """Yields the leaves under `node` that start before `end`. A node whose type ends as one in `whole` is a leaf."""
    todo = [node]
    while todo and (node := todo.pop()).start_byte < end:
        if node.child_count and not node.type.endswith(whole):
            todo += reversed(node.children)
        else:
            yield node
