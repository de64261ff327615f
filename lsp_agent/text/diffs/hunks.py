"""Groups a file's changes into the hunks that a person reviews."""

import re
from collections.abc import Iterable, Sequence

from lsp_agent.text.diffs.diff import Change, grouped
from lsp_agent.text.lines import indent_of

_DEFINITION = re.compile(
    r"\s*(?:(?:async|export|default|pub(?:\(\w+\))?|public|protected|private|static|local|unsafe)\s+)*"
    r"(?:def|class|fn|func|function|impl|struct|interface|trait|enum)\b[ *<]"
    r"|\s*(?:@\w|#\[)"  # its decorator or attribute
    r"|\s*+(?!(?:if|else|for|foreach|while|switch|catch|do|try|match|return)\b)[\w<>\[\]*&:, ]+\(.*\)[^=;(]*\{\s*$"
)
_LONGEST_HEAD = 300


def hunks_of(lines: Sequence[str], changes: Iterable[Change]) -> list[list[Change]]:
    """Groups changes that would share context lines in a diff, unless they are in different definitions."""
    hunks: list[list[Change]] = []
    for first, *rest in grouped(changes):
        hunks.append([first])
        for change in rest:
            if _definition_starts_between(lines, hunks[-1][-1], change):
                hunks.append([])
            hunks[-1].append(change)
    return hunks


def _definition_starts_between(lines: Sequence[str], earlier: Change, later: Change) -> bool:
    """Whether the earlier change is in one definition, and another starts after a blank line that both keep."""
    own = [line for line in (*earlier.old, *earlier.new) if line.strip()]
    if not own:
        return False
    depth = max(len(indent_of(line)) for line in own)
    last = later.start if later.old else later.start - 1  # lines that are only added come before that row
    for row in range(earlier.end + 1, last + 1):
        line = lines[row]
        starts_one = len(line) < _LONGEST_HEAD and not lines[row - 1].strip() and _DEFINITION.match(line)
        if starts_one and (len(indent_of(line)) < depth or _DEFINITION.match(own[0][:_LONGEST_HEAD])):
            return True
    return False
