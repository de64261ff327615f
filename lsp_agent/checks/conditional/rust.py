"""Finds the Rust code that a `cfg` attribute leaves out of this build."""

import os
import platform
import re
import sys
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

from lsp_agent.index.grammars import parse_source, source_of

if TYPE_CHECKING:
    from tree_sitter import Node

CONDITION = re.compile(r"\[\s*cfg\s*\(")
_ATTRIBUTE = re.compile(rb"#!?\[\s*cfg\s*\(([^\]]*)\)\s*\]")
_TOKEN = re.compile(r'\w+\s*=\s*"[^"]*"|\w+\s*\(|\w+|\)')
_FAMILY = "windows" if os.name == "nt" else "unix"
_TARGET = {
    "target_family": _FAMILY,
    "target_os": {"darwin": "macos", "win32": "windows"}.get(sys.platform, sys.platform),
    "target_arch": {"arm64": "aarch64", "amd64": "x86_64"}.get(machine := platform.machine().lower(), machine),
    "target_endian": sys.byteorder,
    "target_pointer_width": "64" if sys.maxsize > 1 << 32 else "32",
}
# Cargo builds with and without `test`. The others are not known here.
_MAY_BE_ON = re.compile(r"test|debug_assertions|proc_macro|clippy|true|(target_\w+|panic)=.*")


def skipped_rows(text: str, options: Collection[str]) -> list[range]:
    """Returns the rows that are left out. `options` are those that cargo turned on, such as `feature="std"`."""
    source = source_of(text)
    root, skipped = parse_source("rust", source).root_node, []
    for found in _ATTRIBUTE.finditer(source):
        sign = root.descendant_for_byte_range(found.start(), found.start() + 1)
        tokens = iter(_TOKEN.findall(found[1].decode("utf-8", "replace")))
        if sign and sign.type == "#" and (holds := _holds(next(tokens, ""), tokens, options)) is not None:
            nodes = _else_branches(sign) if holds else _subject(sign)
            skipped += [range(node.start_point.row, node.end_point.row + 1) for node in nodes]
    return skipped


def _holds(token: str, rest: Iterator[str], options: Collection[str]) -> bool | None:
    """Evaluates the predicate that starts with `token`. None means that it may go either way."""
    token = "".join(token.split())
    if token.endswith("("):
        values = [_holds(each, rest, options) for each in iter(lambda: next(rest, ")"), ")")]
        deciding = token == "any("
        result = deciding if deciding in values else None if None in values else not deciding
        return not result if token == "not(" and result is not None else result
    key, _, value = token.partition("=")
    if key in _TARGET:
        return value.strip('"') == _TARGET[key]
    return None if _MAY_BE_ON.fullmatch(token) else token == _FAMILY or token in options


def _subject(sign: "Node") -> list["Node"]:
    """Returns what the attribute that starts at `sign` applies to."""
    attribute = sign.parent
    assert attribute and attribute.parent
    if attribute.type == "token_tree":  # in a macro, such as `cfg_if!`
        return [node for node in _following(sign) if node.child_count and node.children[0].type == "{"][:1]
    if attribute.type == "inner_attribute_item" or attribute.parent.type in ("match_arm", "field_initializer"):
        return [attribute.parent]
    return next(([node] for node in _following(attribute) if node.type != "attribute_item" and not node.is_extra), [])


def _else_branches(sign: "Node") -> Iterator["Node"]:
    """Yields the later branches of a `cfg_if!`, after the one whose attribute starts at `sign`."""
    later = list(_following(sign))[2:]
    if sign.parent and sign.parent.type == "token_tree" and later and later[0].text == b"else":
        yield from (node for node in later if node.is_named)


def _following(node: "Node") -> Iterator["Node"]:
    while node.next_sibling:
        yield (node := node.next_sibling)
