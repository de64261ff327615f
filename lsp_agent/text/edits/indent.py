"""Gives text that a model wrote with the wrong indentation the indentation of the file."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from lsp_agent.text.diffs.diff import changes_between
from lsp_agent.text.lines import indent_of

_TAB = 4
_SAMPLE = 2000


def reindent(new: Sequence[str], old: Sequence[str], file: Sequence[str], start: int) -> list[str]:
    """Indents `new` to replace `old`, which matches `file` at `start` but for indentation and trailing space.

    Lines have no endings. One that `new` keeps from `old` stays exactly as the file has it.
    """
    shift = _Shift(new, old, file, start)
    result: list[str] = []
    done = 0
    for change in changes_between([line.rstrip() for line in old], [line.rstrip() for line in new]):
        result += file[start + done : start + change.start]
        for offset in range(len(change.new)):
            result.append(shift(new[len(result)], near=min(change.start + offset, change.end - 1)))
        done = change.end
    result += file[start + done : start + len(old)]
    return result


class _Shift:
    """Maps the model's indentation to the file's, from the lines that both have."""

    def __init__(self, new: Sequence[str], old: Sequence[str], file: Sequence[str], start: int) -> None:
        self.known = [(row, _depth(line), indent_of(file[start + row])) for row, line in enumerate(old) if line.strip()]
        self.model_step = _step(old) or _step(new) or _step(["x", *old]) or _TAB
        around = file[max(start - _SAMPLE, 0) : start + _SAMPLE]
        indents = [indent for _, _, indent in self.known if indent] or list(filter(None, map(indent_of, around)))
        self.tabs = _mostly_tabs(indents or new)
        self.file_step = _TAB if self.tabs else _step(around) or self.model_step
        depths = {depth for _, depth, _ in self.known}
        if len(depths) > 1 and len({_depth(indent) - depth for _, depth, indent in self.known}) == 1:
            self.file_step = self.model_step  # the block is only shifted
        self.was_right = any(depths) and all(indent == indent_of(old[row]) for row, _, indent in self.known)

    def __call__(self, line: str, near: int) -> str:
        if not line.strip() or not self.known or self.was_right:
            return line
        depth = _depth(line)
        _, known_depth, indent = min(self.known, key=lambda known: (known[1] != depth, abs(known[0] - near)))
        if depth != known_depth:
            levels, alignment = divmod(depth - known_depth, self.model_step)
            columns = max(_depth(indent) + levels * self.file_step + alignment, 0)
            indent = "\t" * (columns // _TAB) + " " * (columns % _TAB) if self.tabs else " " * columns
        return indent + line.lstrip(" \t")


def _depth(line: str) -> int:
    return len(indent_of(line).expandtabs(_TAB))


def _mostly_tabs(lines: Sequence[str]) -> bool:
    return sum(line.startswith("\t") for line in lines) > sum(line.startswith(" ") for line in lines)


def _step(lines: Sequence[str]) -> int | None:
    """The commonest number of columns by which one level is indented."""
    depths = [_depth(line) for line in lines if line.strip()]
    steps = Counter(b - a for a, b in pairwise(depths) if 2 <= b - a <= _TAB)
    return steps.most_common(1)[0][0] if steps else None
