"""Follows a command line's syntax tree to its simple commands. A node that is not listed here is a doubt."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace
from tree_sitter import Node, Parser

from lsp_agent.index.grammars import grammar
from lsp_agent.permissions.shell import blind_spots
from lsp_agent.permissions.shell.blind_spots import text_of
from lsp_agent.permissions.shell.script import Part, Redirect, Script
from lsp_agent.permissions.shell.words import NotUnderstood, Word, expand, with_file_names
from lsp_agent.permissions.shell.wrappers import destination, unwrap

Places = frozenset[str | None]  # the folders that the shell may be in
_SEQUENCES = ("program", "compound_statement", "do_group", "subshell", "command_substitution", "process_substitution")
_BRANCHES = ("if_statement", "elif_clause", "else_clause", "while_statement")
_COMMANDS = ("command", "declaration_command", "unset_command", "test_command")
_ASSIGNMENTS = ("variable_assignment", "variable_assignments")
_REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")
_MOST_STEPS = 5_000


class _After(NamedTuple):
    success: Places
    failure: Places


@cache
def _parser() -> Parser:
    return Parser(grammar("bash"))


def parse(line: str, cwd: str) -> Script:
    """Returns the commands, redirects and unreadable parts in a bash line that starts in `cwd`."""
    walker = _Walker()
    try:
        walker.line(line, frozenset({cwd}))
    except (RecursionError, NotUnderstood):
        walker.script.unreadable.append("a command this long or this deeply nested")
    return walker.script


class _Walker:
    def __init__(self) -> None:
        self.script = Script()
        self._parts = self.script.parts
        self._variables = {"HOME": Word(os.path.expanduser("~"))}
        self._upstream: Part | None = None
        self._steps = 0
        self._depth = 0  # over 1 in a line that is an argument of another

    def line(self, line: str, here: Places) -> None:
        source = line.encode("utf-8", "replace")
        root = _parser().parse(source).root_node
        self.script.unreadable += blind_spots.misreadings(source, root)
        self._depth += 1
        try:
            self._statement(root, here)
        finally:
            self._depth -= 1

    def _statement(self, node: Node, here: Places, redirects: Sequence[Node] = ()) -> _After:
        """Follows one statement.

        The grammar hangs a redirect on a whole list or pipeline. It belongs to the last command.
        """
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise NotUnderstood
        kind, children = node.type, [child for child in node.named_children if child.type != "comment"]
        if kind == "redirected_statement" and children[0].type not in _REDIRECTS:
            return self._statement(children[0], here, [*children[1:], *redirects])
        if kind in _COMMANDS or kind in _ASSIGNMENTS or kind == "redirected_statement":
            return self._command(node, here, redirects)
        if kind == "negated_command":
            return _After(*reversed(self._statement(children[0], here, redirects)))
        if kind == "list" and len(children) == 2:
            first = self._statement(children[0], here)
            if any(child.type == "&&" for child in node.children):
                second = self._statement(children[1], first.success or here, redirects)
                return _After(second.success, first.failure | second.failure)
            second = self._statement(children[1], first.failure or here, redirects)
            return _After(first.success | second.success, second.failure)
        if kind == "pipeline":
            for child in children:
                self._statement(child, here, redirects if child == children[-1] else ())
                quiet = [each for each in child.children if text_of(each) != "2>/dev/null"]
                simple = child.type == "command" or [each.type for each in quiet] == ["command"]
                self._upstream = self._parts[-1] if simple and self._parts else None
            self._upstream = None
            return _After(here, here)
        self._upstream = None
        for place in here:
            if self._redirect(redirects, place)[0]:
                self.script.unreadable.append(text_of(node))
        after = self._compound(node, children, here)
        return _After(after, after)

    def _compound(self, node: Node, children: list[Node], here: Places) -> Places:
        kind, after = node.type, here
        if kind == "for_statement" and node.children[0].type == "for":
            after = self._loop(node, here)
        elif kind in _SEQUENCES + _BRANCHES and not text_of(node).startswith("(("):
            for child in children:
                success, failure = self._statement(child, after)
                optional = kind in _BRANCHES or (child.next_sibling and child.next_sibling.type == "&")
                after = success | failure | (after if optional else frozenset())
                after = after if len(after) <= 8 else frozenset({None})
        elif kind in _REDIRECTS:  # as in $(< file)
            for place in here:
                self._redirect([node], place)
        else:
            self.script.unreadable.append(text_of(node))
            self._search(node, here)
        if kind in ("for_statement", "while_statement") and after != here:
            self.script.unreadable.append("a loop that changes folder")
        return here if kind == "subshell" else after

    def _search(self, node: Node, here: Places) -> None:
        """Finds the commands inside something that is not understood, since they may have to be refused."""
        for child in node.named_children:
            if child.type in (*_COMMANDS, *_SEQUENCES, "list", "pipeline", "redirected_statement"):
                self._statement(child, here)
            else:
                self._search(child, here)

    def _loop(self, node: Node, here: Places) -> Places:
        variable, body = node.child_by_field_name("variable"), node.child_by_field_name("body")
        assert variable and body
        name, listed, after = text_of(variable), node.children_by_field_name("value"), here
        for place in here:
            values = with_file_names(self._words(listed, place), place)
            unknown = Word(f"${name}", known=False)
            self._parts.append(Part([], place, [Word(f"{name}=", f"{name}=")]))
            # A second look at each value sees what an earlier round may have assigned.
            for value in [*values, values[-1]] if 0 < len(values) <= 200 else [unknown, unknown]:
                self._variables[name] = value
                after = after.union(*self._statement(body, frozenset({place})))
            self._variables[name] = unknown
        return after

    def _command(self, node: Node, here: Places, redirects: Sequence[Node]) -> _After:
        children = [node] if node.type == "variable_assignment" else blind_spots.flattened(node)
        redirects = [*(child for child in children if child.type in _REDIRECTS), *redirects]
        settings = [child for child in children if child.type == "variable_assignment"]
        named = [child for child in children if child.type not in (*_REDIRECTS, "variable_assignment", "comment")]
        piped = len(here) == 1 and not any("<" in text_of(redirect) for redirect in redirects)
        upstream, self._upstream = self._upstream if piped else None, None
        success: set[str | None] = set()
        failure: set[str | None] = set()
        for place in here:
            later, fed = self._redirect(redirects, place)
            assignments = [word for setting in settings for word in self._words([setting], place)]
            part = Part(self._words([*named, *later], place), place, assignments, upstream)
            self._unwrap(part, fed)
            self._parts.append(part)
            if node.type != "command":
                for name, _, value in (word.text.partition("=") for word in assignments):
                    self._variables[name.rstrip("+")] = Word(value, known=False)
            target = destination(part, self._variables["HOME"])
            success.add(target)
            failure.add(target if target and not redirects and os.access(target + "/.", os.X_OK) else place)
        after = frozenset(success | failure)
        for redirect in redirects:
            for statement in blind_spots.after_heredoc(redirect):
                after = after.union(*self._statement(statement, after | here))
                success, failure = set(after), set(after)
        return _After(frozenset(success), frozenset(failure))

    def _unwrap(self, part: Part, fed: str | None) -> None:
        if (line := unwrap(part, fed)) is not None:
            outer, self._parts, variables = self._parts, part.inner, self._variables
            self._variables = {
                name: Word(word.text, known=name == "HOME" and word.known) for name, word in variables.items()
            }
            self.line(line, frozenset({part.cwd}))
            self._parts, self._variables = outer, variables
        else:
            for inner in part.inner:
                self._unwrap(inner, fed)

    def _redirect(self, nodes: Sequence[Node], place: str | None) -> tuple[list[Node], str | None]:
        """Returns the arguments that the grammar put inside the redirects, and any text that they feed in."""
        arguments: list[Node] = []
        fed = None
        for node in nodes:
            operator = next((child.type for child in node.children if not child.is_named), "")
            if node.type == "heredoc_redirect":
                fed, expands = blind_spots.heredoc(node)
                if expands:
                    self._doubt(fed, place)
                arguments += node.children_by_field_name("argument")
                arguments += self._redirect([each for each in node.children if each.type in _REDIRECTS], place)[0]
                continue
            groups = blind_spots.touching([child for child in node.named_children if child.type != "file_descriptor"])
            closes = operator in (">&-", "<&-")
            arguments += [child for group in groups[0 if closes else 1 :] for child in group]
            for target in self._words(groups[0], place) if groups and not closes else ():
                if node.type == "herestring_redirect":
                    fed = target.text
                elif not (operator.endswith("&") and target.known and re.fullmatch(r"\d+|-", target.text)):
                    self.script.redirects.append(Redirect(target, place, writes=">" in operator))
        return arguments, fed

    def _words(self, nodes: Sequence[Node], place: str | None) -> list[Word]:
        words = []
        for group in blind_spots.touching(nodes):
            source = "".join(map(text_of, group))
            template, substitutions = blind_spots.without_substitutions(group)
            outputs = [self._output(substitution, place) for substitution in substitutions]
            variables = {"PWD": Word(place or "$PWD", known=place is not None), **self._variables}
            try:
                end = group[-1].end_byte if self._depth == 1 else None
                words += [replace(word, end=end) for word in expand(source, template, outputs, variables)]
            except NotUnderstood:
                self._doubt(source, place)
                words.append(Word(source, source, known=False, splits=True))
        return words

    def _output(self, node: Node, place: str | None) -> Word:
        self._statement(node, frozenset({place}))
        source = text_of(node)
        if node.type == "process_substitution":
            return Word("/dev/stdin")
        if place and source in ("$(pwd)", "`pwd`"):
            return Word(place)
        if re.fullmatch(r"\$\(git (?:merge-base(?: \w[\w/.~^-]*)+|rev-parse(?: --short)? HEAD[~^\d]*)\)", source):
            return Word("0000000", known=True)  # a commit's id is neither an option nor a path
        return Word(source, known=False)

    def _doubt(self, text: str, place: str | None) -> None:
        self.script.unreadable.append(text)
        for backticked, bracketed in re.findall(r"`([^`]*)`|\$\(([^()]*)\)", text):
            with suppress(NotUnderstood):
                self.line(backticked or bracketed, frozenset({place}))
