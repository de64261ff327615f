"""Small things that tools of several families need."""

import re
import sys
from typing import TYPE_CHECKING

import msgspec

from lsp_agent.errors import Refusal

if TYPE_CHECKING:
    from regex import Pattern

SHELL = "PowerShell" if sys.platform == "win32" else "Bash"
SLASH_COMMAND = re.compile(r"/([\w-]+(?::[\w-]+)*)(?:\s+(.*))?", re.DOTALL)  # its name and its argument


class NoArguments(msgspec.Struct):
    pass


def regular_expression(pattern: str, *, ignore_case: bool = False, multiline: bool = False) -> "Pattern[str]":
    """Compiles a pattern that a model wrote. Raises `Refusal` if it is not valid."""
    import regex

    flags = regex.MULTILINE
    if ignore_case:
        flags |= regex.IGNORECASE
    if multiline:
        flags |= regex.DOTALL
    try:
        return regex.compile(pattern, flags)
    except regex.error as error:
        raise Refusal(f"The pattern is not a valid regular expression: {error}. Escape what is literal.") from error
