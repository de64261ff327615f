"""Where tree-sitter-bash reads a line differently from bash: mended if that is simple, and else a doubt."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from tree_sitter import Node

_CONTROL = re.compile(rb"[\x00-\x08\x0b-\x1f\x7f]|\xf4\x8f\xbc")
_SUBSTITUTIONS = ("command_substitution", "process_substitution")
_EXPRESSIONS = ("unary_expression", "binary_expression")
_ONE_LINE = {"command", "file_redirect", "herestring_redirect", "redirected_statement", "test_command", *_EXPRESSIONS}
_ONE_LINE |= {"variable_assignments", "declaration_command", "unset_command"}
_SELF_CHECKED = ("string", "heredoc_body", "expansion", "arithmetic_expansion")  # words.py reads their text itself
_STATEMENTS = ("command", "list", "pipeline", "redirected_statement", "variable_assignment", "test_command")


def text_of(node: Node) -> str:
    """Returns a node's source text."""
    return (node.text or b"").decode("utf-8", "replace")


def misreadings(source: bytes, root: Node) -> Iterator[str]:
    """Yields each piece of a line that bash may read differently."""
    if _CONTROL.search(source):
        yield "a control character"
    if root.has_error:
        yield "its syntax"
    if (source[: root.start_byte] + source[root.end_byte :]).strip():
        yield "its spacing"
    nodes = [root]
    for node in nodes:
        children = node.children
        nodes += children
        if node.type == "heredoc_redirect" and not _ends_as_in_bash(source, node):
            yield "where its here-document ends"
        elif _is_misread(source, node):
            yield text_of(node)
        for left, right in pairwise(children if node.type not in _SELF_CHECKED else ()):
            gap = source[left.end_byte : right.start_byte].replace(b"\\\n", b"")
            run_together = left.type in _STATEMENTS and right.type in _STATEMENTS and node.type not in _ONE_LINE
            cut_short = node.type == "command" and left.type.endswith(("_redirect", "_assignment")) and not gap
            skipped = gap.strip(b" \t" if node.type in _ONE_LINE else b" \t\n")
            if skipped or cut_short or (run_together and b"\n" not in gap):
                yield text_of(node)


def flattened(node: Node) -> list[Node]:
    """Lists a command's words. To bash, `[ -f a ]` is a command like any other."""
    return [leaf for child in node.children for leaf in (flattened(child) if child.type in _EXPRESSIONS else [child])]


def touching(nodes: Sequence[Node]) -> list[list[Node]]:
    """Groups the nodes that are one word to bash, as those on both sides of a backslash and a line break are."""
    groups: list[list[Node]] = []
    for node in nodes:
        if groups and not _between(groups[-1][-1], node).replace(b"\\\n", b""):
            groups[-1].append(node)
        else:
            groups.append([node])
    return groups


def without_substitutions(nodes: Sequence[Node]) -> tuple[str, list[Node]]:
    """Returns a word's text with a NUL for each substitution, and those substitutions."""
    template = b""
    found: list[Node] = []
    for node in nodes:
        text, position = (node.text or b"").replace(b"\0", b"?"), 0
        for substitution in _substitutions(node):
            own = substitution.text or b""  # inside quotes, the grammar gives it the space that comes before
            template += text[position : substitution.end_byte - len(own.lstrip()) - node.start_byte] + b"\0"
            position = substitution.end_byte - node.start_byte
            found.append(substitution)
        template += text[position:]
    return template.decode("utf-8", "replace"), found


def heredoc(node: Node) -> tuple[str, bool]:
    """Returns a here-document's text, and whether bash may run something in it, which the grammar can miss."""
    pieces = {child.type: text_of(child) for child in node.children}
    body = pieces.get("heredoc_body", "")
    quoted = re.search(r"['\"\\]", pieces.get("heredoc_start", ""))
    return body, not quoted and bool(re.search(r"`|\$[(\[]|\$\{(?!\w+\})|\\\n", text_of(node)))


def after_heredoc(node: Node) -> list[Node]:
    """Returns the rest of the line after `<<END`, which the grammar puts inside the redirect."""
    if node.type != "heredoc_redirect":
        return []
    arguments = node.children_by_field_name("argument")
    rest = (child for child in node.named_children if child not in arguments)
    return [child for child in rest if not re.match("heredoc_|file_|herestring_|comment", child.type)]


def _is_misread(source: bytes, node: Node) -> bool:
    if node.type == "comment":
        return source[: node.start_byte].removesuffix(b"\\\n")[-1:] not in b" \t\n;"
    if node.type == "command_substitution":  # bash finds the closing backtick before it reads what is inside
        return bool(re.match(r"\s*(?:`.*[`\\#].*`|\$`)", text_of(node), re.DOTALL))
    if node.type in ("negated_command", "compound_statement"):  # `!a` and `{}` are names of commands
        return not re.match(r"[!{]\s", text_of(node))
    if node.type == "variable_assignment":
        return not re.match(r"[A-Za-z_][A-Za-z0-9_]*[+=\[]", text_of(node))
    if node.type.endswith("_redirect") and node.children[0].type != "file_descriptor":
        # A descriptor taken for an argument. `{PATH}>file` would even assign to PATH.
        return bool(re.search(rb"(?:(?<!\S)\d+|\})\Z", source[max(0, node.start_byte - 20) : node.start_byte]))
    return node.type == "file_descriptor" and not text_of(node).isdecimal()


def _ends_as_in_bash(source: bytes, node: Node) -> bool:
    pieces = {child.type: child for child in node.children}
    start, body, end = (pieces.get(f"heredoc_{name}") for name in ("start", "body", "end"))
    if not (start and body and end and (name := re.fullmatch(rb"""\\?(['"]?)([\w.-]+)\1""", start.text or b""))):
        return False
    if not re.match(rb"\d*<<", node.text or b""):  # in `-o<<END` the grammar swallows the option
        return False
    line_end = source.find(b"\n", start.end_byte)
    closing = re.compile((b"^\t*" if "<<-" in pieces else b"^") + re.escape(name[2]) + b"$", re.MULTILINE)
    found = closing.search(source, line_end + 1)
    return bool(found and found.end() == end.end_byte and not source[line_end : body.start_byte].strip())


def _between(left: Node, right: Node) -> bytes:
    holder = left
    while holder.parent and holder.end_byte < right.start_byte:
        holder = holder.parent
    text = (holder.text or b"")[left.end_byte - holder.start_byte : right.start_byte - holder.start_byte]
    return text if left.end_byte <= right.start_byte else b" "


def _substitutions(node: Node) -> list[Node]:
    if node.type in _SUBSTITUTIONS:
        return [node]
    return [found for child in node.named_children for found in _substitutions(child)]
