"""JavaScript's modules: the script in a file, and what it imports and exports."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from lsp_agent.index.grammars import language_of, source_of

if TYPE_CHECKING:
    from tree_sitter import Node

COMPONENTS = (".vue", ".svelte")
_SCRIPT = re.compile(rb"""<!--.*?-->|^[ \t]*<script\b((?:"[^"]*"|'[^']*'|[^>"'])*)(?<!/)>(.*?)</script>""", re.S | re.M)
_RUNS_TYPESCRIPT = re.compile(rb"#!.*\b(tsx|ts-node|bun|deno|(strip|transform)-types)\b")
_BLANK = bytes(byte if byte == 10 else 32 for byte in range(256))


class Import(NamedTuple):
    """One `import`, `export ... from` or `require`."""

    module: str
    node: "Node"
    names: list["Node"]  # those that it asks for by name


def script_of(path: Path, text: str) -> tuple[str, bytes]:
    """Returns a file's grammar and source. All but a component's scripts is blanked, so that places stay put."""
    source = source_of(text)
    if path.suffix not in COMPONENTS:
        return language_of(path) or ("typescript" if _RUNS_TYPESCRIPT.match(source) else "javascript"), source
    grammar, script = "javascript", bytearray(source.translate(_BLANK))
    for block in _SCRIPT.finditer(source):
        written_in = re.search(rb"""\b(?:lang|type)=["']?([\w/+-]+)""", block[1] or b"")
        name = written_in[1].decode() if written_in else "js"
        if block[2] and name in ("js", "jsx", "module", "ts", "typescript", "tsx"):
            script[block.start(2) : block.end(2)] = block[2]
            grammar = {"ts": "typescript", "typescript": "typescript", "tsx": "tsx"}.get(name, grammar)
    return grammar, bytes(script)


def import_at(node: "Node") -> Import | None:
    """Returns the import that a node is, if it is one and names its module in a plain string."""
    names = []
    if node.type == "call_expression":
        function, arguments = node.child_by_field_name("function"), node.child_by_field_name("arguments")
        if not (function and arguments and text_of(function) in ("require", "import")):
            return None
        source = arguments.named_children[0] if arguments.named_children else None
    else:
        source = node.child_by_field_name("source")
        names = [name for each in _specifiers(node) if (name := each.child_by_field_name("name"))]
    return Import(text_of(source)[1:-1], node, names) if source and source.type == "string" else None


def exports(root: "Node") -> set[str] | None:
    """Returns the names that an ES module exports, or None if they cannot be told from its text."""
    statements = [node for node in root.named_children if node.type == "export_statement"]
    if not statements or root.has_error:
        return None
    names = {"default"}
    for statement in statements:
        if any(child.type in ("*", "=") for child in statement.children):
            return None
        for each in _specifiers(statement):
            names.add(text_of(each.child_by_field_name("alias") or each.child_by_field_name("name")))
        for child in statement.named_children:
            if child.type == "namespace_export":
                names.add(text_of(child.named_children[-1]))
        if declaration := statement.child_by_field_name("declaration"):
            names.update(_declared(declaration))
    return names


def _declared(declaration: "Node") -> Iterator[str]:
    if name := declaration.child_by_field_name("name"):
        yield from re.findall(r"[\w$]+", text_of(name))  # which may be a pattern
    else:
        for child in declaration.named_children:
            yield from _declared(child)


def _specifiers(statement: "Node") -> Iterator["Node"]:
    for child in statement.named_children:
        if child.type in ("import_clause", "named_imports", "export_clause"):
            yield from _specifiers(child)
        elif child.type in ("import_specifier", "export_specifier"):
            yield child


def text_of(node: "Node | None") -> str:
    """Returns a node's source, or nothing if there is no node."""
    return node.text.decode(errors="replace") if node and node.text else ""
