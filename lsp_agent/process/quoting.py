"""Quotes text for the shells that `shlex` does not cover."""

import re
from collections.abc import Iterable
from pathlib import Path

_PLAIN_TO_CMD = re.compile(r"[\w#$*+./:?@\\-]+", re.ASCII)


def quote_for_powershell(text: str) -> str:
    """Returns a PowerShell string that holds exactly `text`. PowerShell takes curly quotes for straight ones."""
    return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", text) + "'"


def quote_for_cmd(word: str) -> str:
    """Quotes an argument so that cmd.exe passes it on whole. The caller must keep any `%` from being expanded."""
    if _PLAIN_TO_CMD.fullmatch(word):
        return word
    # To cmd.exe a doubled quote closes and opens again, so what follows it is still quoted.
    return '"' + re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""') + '"'


def join_for_batch_file(words: Iterable[str]) -> str:
    """Returns arguments as they are written in a batch file."""
    return " ".join(map(quote_for_cmd, words)).replace("%", "%%")


def write_batch_file(path: Path, line: str) -> dict[str, str]:
    """Writes a batch file that runs `line`, and returns the variables that it needs.

    cmd.exe reads the file in the console's code page, so the variables hold what is not ASCII.
    """
    variables: dict[str, str] = {}

    def as_variable(text: re.Match[str]) -> str:
        variables[name := f"LSP_AGENT_TEXT_{len(variables)}"] = text[0]
        return f"%{name}%"

    path.write_text("@" + re.sub(r"[^\x00-\x7f]+", as_variable, line) + "\n", "ascii")
    return variables
