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
    """A model's pattern, for `matching_rows`."""
    import regex

    try:
        return regex.compile(pattern, regex.M | regex.I * ignore_case | regex.S * multiline)
    except regex.error as error:
        raise Refusal(f"The pattern is not a valid regular expression: {error}. Escape what is literal.") from error
