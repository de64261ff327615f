"""A rule is `Tool` or `Tool(pattern)`. In a pattern `*` stands for any text, and a backslash takes that away."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from pathlib import Path

from lsp_agent.errors import UsageError
from lsp_agent.text.lines import well_formed

MCP_PREFIX = "mcp__"
_RULE = re.compile(r"([\w*.:/-]+)(?:\((.*\S.*)\))?", re.DOTALL)


@dataclass(frozen=True)
class Rule:
    tool: str
    pattern: str | None

    def __str__(self) -> str:
        return self.tool if self.pattern is None else f"{self.tool}({self.pattern})"

    @property
    def covers_all(self) -> bool:
        return self.pattern in (None, "*")

    @property
    def is_exact(self) -> bool:
        return len(self._pieces) == 1

    def matches(self, text: str) -> bool:
        """`pytest *` also covers a bare `pytest`."""
        pieces = self._pieces
        if _joins(pieces, text):
            return True
        return not pieces[-1] and len(pieces) > 1 and pieces[-2].endswith(" ") and _joins(pieces, text + " ")

    def matches_path(self, path: Path, roots: Sequence[Path], *, any_case: bool = False) -> bool:
        """A pattern covers a folder's contents. With no slash it is a name at any depth, as in .gitignore."""
        from wcmatch import glob

        flags = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.FORCEUNIX | (glob.IGNORECASE if any_case else 0)
        patterns = _path_patterns(self.pattern or "*", tuple(roots), os.path.expanduser("~"))
        try:
            return glob.globmatch(path.as_posix(), patterns, flags=flags)
        except Exception as error:  # wcmatch has no public class for too many braces
            raise UsageError(f"The rule {self} cannot be used: {error}. Simplify it, or use `*`.") from error

    @cached_property
    def _pieces(self) -> list[str]:
        """The literal text between the wildcards."""
        pieces = [""]
        for token in re.findall(r"\\[\\*]|\*|[^\\*]+|\\", self.pattern or "*"):
            if token == "*":
                pieces.append("")
            else:
                pieces[-1] += token[-1] if token[0] == "\\" else token
        return pieces


def validate(rule: str) -> None:
    if "\0" in rule:
        raise UsageError(f"The rule {rule!r} holds a null character. Take it out.")
    if (shown := well_formed(rule)) != rule:  # as a deny rule, it would silently match nothing
        raise UsageError(f"The rule {shown} is not UTF-8. Write `*` for that letter.")
    parse_rule(rule)


@lru_cache(maxsize=1024)
def parse_rule(text: str) -> Rule:
    if not (found := _RULE.fullmatch(text.strip())):
        raise UsageError(f"`{text}` is not a rule. Write Tool or Tool(pattern), such as Bash(pytest *).")
    return Rule(found[1], found[2])


def rules_for(rules: Sequence[str], *tools: str) -> list[Rule]:
    parsed = map(parse_rule, rules)
    return [rule for rule in parsed if any(names_tool(rule.tool, tool) for tool in tools)]


def names_tool(pattern: str, tool: str) -> bool:
    """`mcp__SERVER` is short for `mcp__SERVER__*`."""
    pattern, tool = pattern.casefold(), tool.casefold()
    is_server = pattern.startswith(MCP_PREFIX) and pattern.count("__") == 1
    return fnmatchcase(tool, pattern) or (is_server and tool.startswith(f"{pattern}__"))


def exact_rule(tool: str, subject: str) -> str:
    if tool.startswith(MCP_PREFIX):
        return tool  # its subject is all of its arguments, which would hardly come again
    return str(Rule(tool, re.sub(r"[\\*]", r"\\\g<0>", subject) if subject.strip() else None))


def exact_path_rule(tool: str, path: Path) -> str:
    return str(Rule(tool, _escaped(path.as_posix())))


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


def _escaped(name: str) -> str:
    return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", name)


@lru_cache(maxsize=1024)
def _path_patterns(pattern: str, roots: tuple[Path, ...], home: str) -> list[str]:
    anywhere = "/" not in pattern.rstrip("/") and pattern not in ("~", "~/", ".", "./", "..", "../")
    if pattern == "~" or pattern.startswith("~/"):
        pattern = _escaped(Path(home).as_posix()) + pattern[1:]
    patterns = []
    for root in roots or (Path("/"),):
        whole = Path(_escaped(root.as_posix()), "**" * anywhere, pattern).as_posix().removesuffix("/**")
        # The part before any wildcard may lead through a symlink, as /tmp does on macOS.
        plain = re.split(r"/(?=[^/]*[\\*?\[{])", whole, maxsplit=1)[0]
        real = _escaped(Path(os.path.realpath(plain or "/")).as_posix().rstrip("/")) + whole[len(plain) :]
        inside = whole.startswith(root.as_posix() + "/") and ".." not in pattern  # a project's own links prove nothing
        patterns += [whole] if inside else [whole, real]
    return [each + below for each in patterns for below in ("", "/**") if each + below]
