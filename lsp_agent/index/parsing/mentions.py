"""Where a name stands in one file's code, as opposed to its comments and strings."""

import re
import string
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Node

_LETTERS = (string.ascii_letters + string.digits + "_$").encode() + bytes(range(128, 256))
_ONLY_WORDS = bytes(byte if byte in _LETTERS else 32 for byte in range(256))
_LETTER = rb"[\w$\x80-\xff]"
WORD = re.compile(_LETTER + b"+")
_NOT_CODE = re.compile(rb""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|//.*|/\*.*?\*/""", re.DOTALL)
_FORMATS = re.compile(
    rb"(?:e?print|write)(?:ln)?|format\w*|\w*assert\w*|panic|todo|unreachable|unimplemented|anyhow|bail|ensure|trace|debug|info|warn|error"
)
_LONGEST_LINE = 200


class Mention(NamedTuple):
    """A place where a name stands."""

    offset: int
    row: int


def words(source: bytes) -> set[bytes]:
    """Collects every word, in code or not. A file that lacks a name need not be parsed to look for it."""
    return set(source.translate(_ONLY_WORDS).split())


def mentions(name: str, source: bytes, root: "Node") -> Iterator[Mention]:
    """Yields each place where `name` stands in code."""
    word = name.encode("utf-8", "replace")
    row = counted = 0
    for match in re.finditer(re.escape(word) + b"(?!%s)" % _LETTER, source):
        start, end = match.span()
        if not (start and source[start - 1] in _LETTERS) and is_code(source, root, start, end):
            row, counted = row + source.count(b"\n", counted, start), start
            yield Mention(start, row)


def is_code(source: bytes, root: "Node", start: int, end: int) -> bool:
    """Tells whether the word at these offsets names something."""
    node = root.descendant_for_byte_range(start, end)
    if node is None:
        return False
    if "identifier" in node.type or node.type in ("primitive_type", "destructor_name", "operator_name"):
        return True
    if node.type in ("class_specifier", "struct_specifier"):  # a macro that was hidden from the parser
        return True
    if node.type == "preproc_arg":  # the C grammars leave a macro's body unparsed
        hidden = _NOT_CODE.finditer(source, node.start_byte, node.end_byte)
        return not any(part.start() <= start < part.end() for part in hidden)
    if node.type == "string_content":
        return _is_annotation(node) if root.type == "module" else _is_placeholder(node, source, start, end)
    return False


def _is_annotation(content: "Node") -> bool:
    """Whether a string is a Python annotation, as in `def f(x: "Later")`."""
    quoted = content.parent
    holder = quoted.parent if quoted else None
    while holder and holder.type == "binary_operator":
        holder = holder.parent
    if holder is None or holder.type != "type":
        return False
    generic = holder.parent.parent if holder.parent and holder.parent.type == "type_parameter" else None
    return not (generic and generic.children[0].text in (b"Literal", b"Annotated"))


def _is_placeholder(content: "Node", source: bytes, start: int, end: int) -> bool:
    """Whether a word in a string is a Rust format argument, as in `println!("{name}")`."""
    before = source[max(content.start_byte, start - 9) : start]
    if (len(before) - len(before.rstrip(b"{"))) % 2 == 0 or source[end : end + 1] not in (b"}", b":"):
        return False
    arguments = content.parent.parent if content.parent else None
    bang = arguments.prev_sibling if arguments and arguments.type == "token_tree" else None
    macro = bang.prev_sibling if bang and bang.type == "!" else None
    return bool(macro and _FORMATS.fullmatch(source[macro.start_byte : macro.end_byte].rpartition(b":")[2]))


def line_at(source: bytes, offset: int) -> str:
    """Returns the line, or in a minified file the part of it around `offset`."""
    low, high = max(offset - _LONGEST_LINE // 2, 0), offset + _LONGEST_LINE
    start = source.rfind(b"\n", low, offset) + 1 or low
    end = source.find(b"\n", offset, high)
    line = source[start : high if end < 0 else end].decode("utf-8", "ignore").strip()
    if start > 0 and source[start - 1] != ord("\n"):
        line = f"…{line}"
    return f"{line}…" if end < 0 and high < len(source) else line
