"""Finds the Rust code that a `cfg` attribute leaves out of this build."""

import re
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

from lsp_agent.checks.project.launch import Launch
from lsp_agent.index.grammars import parse_source, source_of
from lsp_agent.process.children import run

if TYPE_CHECKING:
    from tree_sitter import Node

CONDITION = re.compile(r"\[\s*cfg\s*\(")
_ATTRIBUTE = re.compile(rb"#!?\[\s*cfg\s*\(([^\]]*)\)\s*\]")
_TOKEN = re.compile(r'\w+\s*=\s*"[^"]*"|\w+\s*\(|\w+|\)')
_EITHER_WAY = ("test", "proc_macro", "clippy", "true")  # cargo builds with and without `test`


async def options_of_target(launch: Launch) -> frozenset[str]:
    """Returns the options that rustc turns on for this machine, such as `unix` and `target_os="linux"`."""
    beside = launch.program.with_stem("rustc")
    command = [beside if beside.exists() else "rustc", "--print", "cfg"]
    done = await run(command, cwd=launch.folder, env=launch.variables())
    return frozenset(done.stdout.decode().split())


def skipped_rows(text: str, options: Collection[str]) -> list[range]:
    """Returns the rows that are left out. `options` are those that are on, such as `feature="std"`."""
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
    return None if token in _EITHER_WAY else token in options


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
