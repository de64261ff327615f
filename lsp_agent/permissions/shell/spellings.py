"""Spells a command in the ways that rules are matched against."""

from msgspec.structs import replace

from lsp_agent.permissions.shell.classify import is_harmless_setting
from lsp_agent.permissions.shell.git_commands import subcommand
from lsp_agent.permissions.shell.script import Part


def spellings_to_allow(part: Part) -> set[str]:
    """Returns what an `allow` rule is matched against."""
    plain = replace(part, assignments=[word for word in part.assignments if not is_harmless_setting(word)])
    as_typed = " ".join(word.source or word.text for word in (*plain.assignments, *plain.words))
    return {str(part), str(plain), as_typed}


def spellings_to_deny(part: Part) -> set[str]:
    """Returns more for a `deny` or `ask` rule, which sees through settings, folders, quotes and git's own options."""
    arguments = subcommand(part.words[1:])[1] if part.program == "git" else part.words[1:]
    plain = {" ".join([part.program, *texts]) for texts in (part.arguments, [word.text for word in arguments])}
    return spellings_to_allow(part) | plain
