"""A unified diff in colour, with the words that changed picked out."""

import re
from itertools import groupby

from rich.text import Text

from lsp_agent.text.diffs.diff import word_diff
from lsp_agent.text.terminal import escape_controls

_HUNK_HEAD = re.compile(r"@@ -\d+,(\d+) \+\d+,(\d+) @@")


def coloured_diff(diff: str) -> Text:
    """Draws a unified diff, with a heading for each file."""
    result = Text()
    lines = iter(escape_controls(diff).split("\n")[:-1])
    for line in lines:
        if head := _HUNK_HEAD.match(line):
            result.append(f"{line}\n", "cyan")
            body: list[str] = []
            left = int(head[1]) + int(head[2])  # counted, since a removed line can look like a file's header
            while left > 0 and (line := next(lines, "")):
                body.append(line)
                left -= {" ": 2, "\\": 0}.get(line[0], 1)
            _add_body(result, body)
        elif line.startswith("--- "):
            old, new = line.removeprefix("--- "), next(lines).removeprefix("+++ ")
            kind = " (new)" if old == "/dev/null" else " (deleted)" if new == "/dev/null" else ""
            result.append(f"\n{(old if new == '/dev/null' else new)[2:]}{kind}\n", "bold")
        else:
            result.append(f"{line}\n", "dim")
    return result


def _add_body(result: Text, body: list[str]) -> None:
    for changed, group in groupby(body, lambda line: line[0] in "+-"):
        lines = list(group)
        if not changed:
            result.append("".join(f"{line}\n" for line in lines))
            continue
        old, new = ("".join(f"{line[1:]}\n" for line in lines if line[0] == sign) for sign in "-+")
        segments = word_diff(old, new)
        for sign, kind, colour in (("-", "removed", "red"), ("+", "added", "green")):
            side = Text()
            for which, words in segments:
                if which in ("same", kind):
                    side.append(words, "reverse" if which == kind and old and new else "")
            for line in side.split("\n") if side else ():
                result.append_text(Text.assemble(sign, line, "\n", style=colour))
