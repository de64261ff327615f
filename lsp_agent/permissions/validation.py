"""Refuses a rule that could never match, since its author would rely on it in vain."""

import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from lsp_agent import storage
from lsp_agent.errors import UsageError
from lsp_agent.permissions.rules import MCP_PREFIX, Rule, names_tool, parse_rule
from lsp_agent.settings.load import Configuration
from lsp_agent.settings.other_agents.imports import IGNORE_FILE
from lsp_agent.text.lines import well_formed

_PATH_TOOLS = ("read", "edit", "write", "applypatch", "notebookedit", "grep", "glob")
# Each is a mistake in a rule's pattern, and its remedy.
_MISTAKES = ((r"\)\s*,?\s*[A-Z]\w*\(", "Give each rule by itself."),)
_PATH_MISTAKES = (
    (r"^!", "A path cannot be negated. Name the paths that are meant."),
    (r"""^(["']).*\1$""", "Take out the quotes."),
    (r"^(?:\$\w+|\$\{\w+\}|%\w+%)[/\\]", "Variables are not expanded. Write the path, or `~` for the home folder."),
    (r"(?<!\\)\\[\w.]|\\\*\*$", "Write paths with `/`."),
    (r":\*$", "`:*` is for commands. Write the folder alone."),
    (r"^(?:file_path|path|file):", "Write the path alone."),
    (r"^[^/~{\[][^{\[]*?(?:\||,\s*[.*]|(?:\*|\.\w+),)|^\.\w+,", "Give each path a rule of its own, or write {a,b}."),
)
_COMMAND_MISTAKES = (
    (r"^[\w-]+(?: [\w-]+)?:\* \S", "`:*` works only at the end. Write a space and `*`."),
    (r":\*\s*[,|]|^[\w -]+ \*\s*,|\{[\w-]+(?:,[\w-]+)+\}[: ]\*$", "Give each command a rule of its own."),
    (r":\*\*$|^:\*$", "Write a command and `:*`, as in Bash(git push:*)."),
    (r"^\^|^(?:git|gh|docker|kubectl) [a-z-]+\.\*$", "A pattern is no regular expression. Its only wildcard is `*`."),
    (r"^command:(?!\*$)", "Write the command alone."),
    (r"^[a-z][\w-]+:[\w-]", "Put a space after the program, as in Bash(git push:*)."),
    (r"""^(["'])[^"'/\\]* [^"']*\1$|^(["'])[^"']* [^"']*\*\2$""", "Take out the quotes."),
    (r"""^[^"']*\S(?:  |\t)[^"']*(?<!\\)\*$""", "Put one space between its words."),
)
_ALLOWED_COMMAND_MISTAKES = (
    (r"""^(?=.*(?<!\\)\*)[^"']* (?:&&|\|\|?) """, "Each command of a list or pipeline needs a rule of its own."),
)
_HOST_MISTAKES = ((r"/", "Write the host alone, as in WebFetch(example.com)."),)


def validate_rules(configuration: Configuration, tools: Collection[str], roots: Sequence[Path]) -> None:
    """Raises `UsageError` for the first wrong rule. Another program's are only reported, by `doctor` and `trust`."""
    settings = configuration.settings
    if (storage.home("config") / "tools").is_dir() or (roots[0] / ".lsp-agent/tools").is_dir():
        tools = ()  # the user's own are not loaded yet
    for key, rules in (("allow", settings.allow), ("ask", settings.ask), ("deny", settings.deny)):
        imported = {rule for file in configuration.imported for rule in (file.always | file.once_trusted).get(key, ())}
        for rule in rules:
            if rule not in imported:
                validate_rule(rule, allows=key == "allow", tools=tools, roots=roots)


def validate_rule(text: str, *, allows: bool = False, tools: Collection[str] = (), roots: Sequence[Path] = ()) -> None:
    """Raises `UsageError`, with a remedy, if a rule is malformed or cannot match. `tools` are all that there are."""
    if "\0" in text:
        raise UsageError(f"The rule {text!r} holds a null character. Take it out.")
    if (shown := well_formed(text)) != text:
        raise UsageError(f"The rule {shown} is not UTF-8. Write `*` for each letter outside ASCII.")
    rule = parse_rule(text)
    if remedy := _tool_remedy(rule, tools) or _pattern_remedy(rule, allows, roots):
        raise UsageError(f"The rule {rule} cannot match anything. {remedy}")


def _tool_remedy(rule: Rule, tools: Collection[str]) -> str:
    if re.match(r"f[\d_*]", rule.tool):  # a saved function, which may not be saved yet
        return ""
    if str(rule) == "Tests":  # not a tool: it is about the tests that a verdict runs
        return ""
    if not tools or rule.tool.casefold().startswith(MCP_PREFIX) or any(names_tool(rule.tool, tool) for tool in tools):
        return ""
    import difflib

    nearest = difflib.get_close_matches(rule.tool, tools, n=1)
    advice = f"Did you mean {nearest[0]}?" if nearest else "`lsp-agent tools` lists them; a command goes in Bash(...)."
    return f"There is no tool {rule.tool}. {advice}"


def _pattern_remedy(rule: Rule, allows: bool, roots: Sequence[Path]) -> str:
    pattern, tool = rule.pattern or "*", rule.tool.casefold()
    mistakes: list[tuple[str, str]] = list(_MISTAKES) if pattern.find(")") < pattern.find("(") else []
    if tool in _PATH_TOOLS and not pattern.startswith(IGNORE_FILE):
        mistakes += _PATH_MISTAKES
        if os.name == "nt":
            pattern = pattern.replace("\\", "/")
        top = re.match(r"/([^/*?\[{]+)", pattern)
        if top and not os.path.lexists(top[0]) and any(os.path.lexists(root / top[1]) for root in roots):
            return f"A leading `/` makes a path absolute. Write {rule.tool}(.{pattern}) for the one in the workspace."
    elif rule.is_for_commands:
        mistakes += _COMMAND_MISTAKES + (_ALLOWED_COMMAND_MISTAKES if allows else ())
    elif tool == "webfetch" and allows:
        mistakes += _HOST_MISTAKES
    return next((remedy for mistake, remedy in mistakes if re.search(mistake, pattern)), "")
