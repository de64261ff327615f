"""Simplifies a fix for a small model, which has no tools, writes slowly, and copies code badly."""

import re
from collections.abc import Collection, Sequence
from functools import partial

from msgspec.structs import replace

from lsp_agent.agent.region import Region
from lsp_agent.agent.task import Task
from lsp_agent.checks.checker import Checker
from lsp_agent.checks.diagnostics import Diagnostic
from lsp_agent.text.diffs.diff import changes_between
from lsp_agent.text.lines import ending, indent_of, split_lines
from lsp_agent.workspace.model_edits import vetted

_CHOOSE = "Which fix is right? Reply with only its number. If none is, write the corrected line in one fenced block."
_CORRECT = "Write the corrected {} in one fenced block, and nothing else."
_LEAST_LIKENESS = 50  # of 100
# "2", or "The right fix is 2", but not "Line 2", "Neither 1 nor 2", "return 1" or "1 is wrong".
_NUMBER = re.compile(
    r"\W*(?:(?:the|my|right|correct|best|possible|answer|fix|option|choice|number|is|be|it|i|would|choose|pick)\W+)*"
    r"([1-9])\b(?!\W* (?:is not|isn't|is wrong|is incorrect)\b)",
    re.IGNORECASE,
)
# After an explanation: "So the answer is 2."
_CLOSING_NUMBER = re.compile(r"\b(?:answer|(?:right|correct) (?:fix|option|choice)) is\W+([1-9])\W*\Z", re.IGNORECASE)


async def simplified(task: Task, facts: str, errors: Sequence[Diagnostic], checker: Checker) -> Task:
    """Rewrites a fix so that the model picks among the server's fixes, or else writes only the faulty lines."""
    assert task.quick
    region, rows = task.quick, {error.row for error in errors}
    choices = await checker.service.suggestions(region.path, region.text, rows)
    listed = "\n".join(f"{number}. {_written(region.text, text)}" for number, text in enumerate(choices, 1))
    if choices:
        instruction = f"Possible fixes:\n{listed}\n\n{_CHOOSE}"
    else:
        instruction = _CORRECT.format("lines" if len(rows) > 1 else "line")
    # Told that it failed, such a model writes an essay.
    reading = partial(_meant, region, rows, choices)
    return replace(task, prompt=f"{facts}\n\n{instruction}", reading=reading, for_small_model=None, most_repairs=0)


def _written(old: str, new: str) -> str:
    changes = changes_between(split_lines(old), split_lines(new))
    return " and ".join(f"`{line.strip()}`" for change in changes for line in change.new if line.strip())


def _meant(region: Region, rows: Collection[int], choices: Sequence[str], reply: str) -> str | None:
    number = _NUMBER.match(reply) or _CLOSING_NUMBER.search(reply)
    if number and int(number[1]) <= len(choices) and not reply.startswith("```"):
        return choices[int(number[1]) - 1]
    if (block := region.block_in(reply)) is None:
        return None
    text = region.replaced_by(block.text)
    if not _is_confined(region, rows, text):
        text = _with_nearest_lines(region, rows, block.text)
    return vetted(region.path, region.text, text)


def _is_confined(region: Region, rows: Collection[int], text: str) -> bool:
    """Whether it keeps every sound line of the region, and puts nothing before or after it."""
    margin = len(indent_of("".join(region.lines[:1])))
    for change in changes_between(split_lines(region.text), split_lines(text)):
        spills = len(change.new) > len(change.old) and (
            change.start <= region.rows.start
            or any(line.strip() and len(indent_of(line)) <= margin for line in change.new)
        )
        drops_some = 0 < len(change.new) < len(change.old)
        if spills or drops_some or any(row not in rows for row in range(change.start, change.end)):
            return False
    return True


def _with_nearest_lines(region: Region, rows: Collection[int], block: str) -> str:
    """Each faulty line gets the written one that is most like it, and no written line serves twice."""
    from rapidfuzz import fuzz

    lines = split_lines(region.text)
    sound = {line.strip() for row, line in enumerate(region.lines, region.rows.start) if row not in rows}
    written = [line.strip() for line in split_lines(block) if line.strip() not in sound]
    faulty = [row for row in region.rows if row in rows]
    likeness = {(row, line): fuzz.ratio(lines[row].strip(), line) for row in faulty for line in written}
    for row, line in sorted(likeness, key=likeness.__getitem__, reverse=True):
        if likeness[row, line] >= _LEAST_LIKENESS and row in faulty and line in written:
            lines[row] = indent_of(lines[row]) + line + ending(lines[row])
            faulty.remove(row)
            written.remove(line)
    return "".join(lines)
