"""Gives the recipe lines that a model adds to a Makefile the tab that make requires."""

import re

from lsp_agent.text.lines import bare, split_lines

_NAME = re.compile(r"(?i:(?:gnu|bsd)?makefile(?:\.(?!md$|txt$|rst$|pl$).+)?|.+\.(?:mk|make))")
_CONDITIONAL = re.compile(r"\s*(?:ifn?eq|ifn?def|else|endif)\b|\s*#|\s*$")
_STATEMENT = re.compile(
    r"\s*(?:(?:export|override)\s+)?[^\s:=]+(?:\s+(?::{0,3}|[+?!])=|(?::{1,3}|[+?!])=)"  # `A=1 cmd` is a command
    r"|\s*(?:-?include|define|vpath)\s|\s*\$\((?:error|warning|info|eval)\s|\s*[\w./%-]+::?(?:\s|$)"
)
_RULE = re.compile(r"[^\t#:=][^#:=]*::?(?![:=])[^=]*(?:[;#].*)?")


def is_makefile(name: str) -> bool:
    """Tells by a file's name whether make reads it."""
    return _NAME.fullmatch(name) is not None


def with_recipe_tabs(old: str, new: str) -> str:
    """Returns `new`, with a tab for the spaces that start a recipe line which `old` does not have."""
    if ".RECIPEPREFIX" in new:
        return new
    known, lines = set(map(bare, split_lines(old))), split_lines(new)
    in_rule = in_define = continues = False
    for row, line in enumerate(map(bare, lines)):
        if continues or line.startswith("\t") or _CONDITIONAL.match(line):
            pass
        elif in_define or re.match(r"\s*(?:(?:export|override)\s+)?define\s", line):
            in_rule, in_define = False, not line.lstrip().startswith("endef")
        elif in_rule and line.startswith(" ") and line not in known and not _STATEMENT.match(line):
            lines[row] = "\t" + lines[row].lstrip(" \t")
        else:
            in_rule = _RULE.fullmatch(re.sub(r"\$\([^()]*\)|\$\{[^{}]*\}", "x", line)) is not None
        continues = line.endswith("\\")
    return "".join(lines)
