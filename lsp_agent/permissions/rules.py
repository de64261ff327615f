"""Parses and matches rules. A rule is `Tool` or `Tool(pattern)`, where `*` is any text and `\\*` is a star."""

import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from pathlib import Path

import msgspec

from lsp_agent.errors import UsageError
from lsp_agent.permissions.path_patterns import absolute_globs, escape_glob, path_matcher

MCP_PREFIX = "mcp__"
COMMAND_TOOLS = ("Bash", "PowerShell", "exec_command", "write_stdin", "Monitor")
_NO_BREAK_SPACE = "\xa0"  # it comes along when a rule is copied from a web page
_RULE = re.compile(r"([\w*.:/-]+)(?:\((.*\S.*)\))?", re.DOTALL)


class Rule(msgspec.Struct, frozen=True, dict=True):
    """A parsed rule. Whether it allows, asks or denies depends on the list that it came from."""

    tool: str
    pattern: str | None

    def __str__(self) -> str:
        return self.tool if self.pattern is None else f"{self.tool}({self.pattern})"

    @property
    def covers_all(self) -> bool:
        """Whether it covers every call of its tool."""
        return self.pattern in (None, "*")

    @property
    def is_exact(self) -> bool:
        """Whether its pattern has no wildcard."""
        return len(self._pieces) == 1

    @property
    def is_for_commands(self) -> bool:
        """Whether its pattern is a command line."""
        return any(names_tool(self.tool, tool) for tool in COMMAND_TOOLS)

    def matches(self, text: str) -> bool:
        """Whether the pattern covers `text`. `pytest *` also covers a bare `pytest`, and so does `pytest:*`."""
        pieces, text = self._pieces, text.replace(_NO_BREAK_SPACE, " ")
        if _joins(pieces, text):
            return True
        if len(pieces) == 1 or pieces[-1]:
            return False
        if pieces[-2].endswith(":") and self.is_for_commands:  # Claude Code's way to write a prefix
            pieces = [*pieces[:-2], pieces[-2][:-1].rstrip() + " ", ""]
        return pieces[-2].endswith(" ") and _joins(pieces, text + " ")

    def matches_host(self, host: str) -> bool:
        """Whether the pattern covers HOST or HOST:PORT. It may start with `domain:`, as Claude Code writes it."""
        rule = Rule(self.tool, self.pattern and self.pattern.lower().removeprefix("domain:").strip())
        return rule.matches(host) or rule.matches(re.sub(r":\d+$", "", host))

    def matches_path(self, path: Path, roots: Sequence[Path], *, any_case: bool = False) -> bool:
        """Whether the pattern covers `path`, or a folder that it is in."""
        try:
            return path_matcher(self.pattern or "*", tuple(roots), any_case=any_case)(path.as_posix())
        except ValueError as error:
            raise UsageError(f"The rule {self} cannot be used: {error}") from error

    @cached_property
    def _pieces(self) -> list[str]:
        """The literal text between the wildcards."""
        pieces = [""]
        for token in re.findall(r"\\[\\*]|\*|[^\\*]+|\\", (self.pattern or "*").replace(_NO_BREAK_SPACE, " ")):
            if token == "*":
                pieces.append("")
            else:
                pieces[-1] += token[-1] if token[0] == "\\" else token
        return pieces


@lru_cache(maxsize=4096)
def parse_rule(text: str) -> Rule:
    """Parses `Tool` or `Tool(pattern)`. Raises `UsageError`."""
    if not (found := _RULE.fullmatch(text.strip())):
        raise UsageError(f"`{text}` is not a rule. Write Tool or Tool(pattern), such as Bash(pytest *).")
    return Rule(found[1], found[2] and found[2].strip(" "))


def rules_for(rules: Sequence[str], *tools: str) -> list[Rule]:
    """Returns the rules that are about any of `tools`."""
    parsed = map(parse_rule, rules)
    return [rule for rule in parsed if any(names_tool(rule.tool, tool) for tool in tools)]


@lru_cache(maxsize=4096)
def names_tool(pattern: str, tool: str) -> bool:
    """Whether a rule's tool name covers `tool`. `mcp__SERVER` is short for `mcp__SERVER__*`."""
    pattern, tool = pattern.casefold(), tool.casefold()
    is_server = pattern.startswith(MCP_PREFIX) and pattern.count("__") == 1
    return fnmatchcase(tool, pattern) or (is_server and tool.startswith(f"{pattern}__"))


def exact_rule(tool: str, subject: str) -> str:
    """Returns the rule that covers this subject and no other."""
    if tool.startswith(MCP_PREFIX):
        return tool  # its subject is all of its arguments, which would hardly come again
    return str(Rule(tool, _escaped(subject) if subject.strip() else None))


def prefix_rule(tool: str, prefix: str) -> str:
    """Returns the rule that covers a command with any further arguments."""
    return str(Rule(tool, f"{_escaped(prefix)} *"))


def exact_path_rule(tool: str, path: Path) -> str:
    """Returns the rule that covers this path, and what is under it."""
    return str(Rule(tool, escape_glob(path.as_posix())))


def covering_both(rules: Iterable[str], source: Path, copy: Path) -> Iterator[str]:
    """Extends `deny` or `ask` rules, so that one which covers a file of `source` covers it in its `copy` too."""
    top, other = (escape_glob(folder.as_posix()) for folder in (source, copy))
    for text in rules:
        yield text
        rule = parse_rule(text)
        if rule.pattern and not rule.covers_all and not (rule.is_for_commands and "*" not in rule.tool):
            for glob in absolute_globs(rule.pattern, (source,)):
                if glob.startswith(f"{top}/") and not glob.endswith("/**"):
                    yield str(Rule(rule.tool, glob))
                    yield str(Rule(rule.tool, other + glob.removeprefix(top)))


def _escaped(text: str) -> str:
    return re.sub(r"[\\*]", r"\\\g<0>", text)


def _joins(pieces: list[str], text: str) -> bool:
    """Whether `text` is the pieces with anything between them. Unlike a regular expression, it never backtracks."""
    if len(pieces) == 1:
        return text == pieces[0]
    position = len(pieces[0])
    for piece in pieces[1:-1]:
        if (position := text.find(piece, position)) < 0:
            return False
        position += len(piece)
    return text.startswith(pieces[0]) and text[position:].endswith(pieces[-1])
